import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';
import { typeInputHashes } from './scripts/imports.js';

/** What each folder of src/ may import. `cli` may import all. */
const LAYERS = {
  model: [],
  runtime: [],
  telemetry: [],
  desired: ['model'],
  rules: ['model', 'desired'],
  kube: ['model', 'runtime', 'telemetry'],
  cloud: ['model', 'desired', 'runtime', 'telemetry'],
  webhook: ['model', 'desired', 'runtime', 'telemetry', 'rules', 'kube'],
  audit: ['model', 'desired', 'runtime', 'telemetry', 'rules', 'kube'],
  agent: ['model', 'desired', 'runtime', 'telemetry', 'rules', 'kube', 'cloud'],
  doctor: ['model', 'desired', 'runtime', 'rules', 'kube', 'cloud', 'agent', 'webhook'],
  // No `cloud` and no `desired`: the simulator has to be able to catch their mistakes.
  sandbox: ['model', 'runtime', 'telemetry', 'kube'],
};
const PURE = ['src/model/**', 'src/desired/**', 'src/rules/**', 'src/agent/plan/**'];

const PURE_SYNTAX = [
  { selector: 'ImportDeclaration[source.value=/^node:(fs|http|child_process|os)/]', message: 'No I/O here.' },
  { selector: 'MemberExpression[object.name="Date"][property.name="now"]', message: 'Take the time as input.' },
  { selector: 'NewExpression[callee.name="Date"][arguments.length=0]', message: 'Take the time as input.' },
];

/** The paths of an IBM cluster that differ between the provider's schemas. */
const SCHEMA_PATH =
  '/^(spec|status)?\\.(loadBalancers|vpcSubnets|vpcSecurityGroups|serviceInstance|workspace|provision|vpc\\.region|controlPlaneLoadBalancer\\w*|network\\.(loadBalancers|controlPlaneSubnets|securityGroups))\\b/';
const NO_SCHEMAS = [
  'MemberExpression[property.name="shape"]',
  'ObjectPattern > Property[key.name="shape"]',
  'Literal[value=/^(powervs-(flat|union)|vpc-(network|single))$/]',
  `Literal[value=${SCHEMA_PATH}]`,
  `TemplateElement[value.raw=${SCHEMA_PATH}]`,
].map((selector) => ({
  selector,
  message: "Schemas are known in src/model alone. Read the cluster's traits or paths.",
}));

const layerRules = Object.entries(LAYERS).map(([layer, allowed]) => {
  const others = ['cli', ...Object.keys(LAYERS)].filter((name) => name !== layer && !allowed.includes(name));
  const patterns = [
    { regex: `^(\\.\\./)+(${others.join('|')})/`, message: 'See docs/internals/architecture.md for the layers.' },
  ];
  return { files: [`src/${layer}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
});

/**
 * ESLint's cache looks at one file and its configuration, but a typed rule also depends on what the file imports.
 * With their hash in the configuration, a change there has the file linted again.
 */
const cacheKeys = typeInputHashes('src').map(({ file, hash }) => ({ files: [file], settings: { typeInputs: hash } }));

export default defineConfig(
  { ignores: ['dist', '.tap', '.sandbox', 'coverage'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: 'error', 'prefer-const': 'error' } },
  {
    files: ['src/**/*.ts'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      complexity: ['error', { max: 20, variant: 'modified' }],
      'max-depth': ['error', 3],
      'max-params': ['error', 4],
      'max-lines': ['error', 300],
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
    },
  },
  layerRules,
  cacheKeys,
  {
    files: ['src/**/*.ts'],
    ignores: ['src/model/**', 'src/sandbox/**'],
    rules: { 'no-restricted-syntax': ['error', ...NO_SCHEMAS] },
  },
  {
    files: PURE,
    rules: {
      'no-restricted-globals': ['error', 'process', 'fetch', 'setTimeout', 'setInterval', 'performance', 'console'],
      'no-restricted-syntax': ['error', ...PURE_SYNTAX],
    },
  },
  {
    files: PURE.filter((folder) => !folder.startsWith('src/model')),
    rules: { 'no-restricted-syntax': ['error', ...PURE_SYNTAX, ...NO_SCHEMAS] },
  },
);
