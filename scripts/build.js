// Bundles the CLI into dist/. Each command is a chunk of its own, so that it loads only the code it needs.
import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { build, transform } from 'esbuild';

/**
 * client-node's kubeconfig reader imports its whole generated API and node-fetch, for two methods that we never call.
 * They would cost every command 9 MiB.
 */
const withoutGeneratedClient = {
  name: 'without-generated-client',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^(node-fetch|\.\/gen\/index\.js)$/ }, ({ importer }) =>
      /client-node.dist.config\.js$/.test(importer) ? { path: 'unused', namespace: 'unused' } : undefined,
    );
    onLoad({ filter: /./, namespace: 'unused' }, () => ({
      contents: 'export let Headers, createConfiguration, ServerConfiguration;',
    }));
  },
};

/**
 * js-yaml builds its parser state with an object spread, for which V8 in Node 20 makes a new hidden class on each call.
 * Over a file of many documents, compiling the spread away saves a third of the time and of the memory.
 */
const yamlWithoutSpread = {
  name: 'yaml-without-spread',
  setup({ onLoad }) {
    onLoad({ filter: /js-yaml\.mjs$/ }, async ({ path }) => ({
      contents: (await transform(readFileSync(path), { supported: { 'object-rest-spread': false } })).code,
    }));
  },
};

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: { lbwarden: 'src/cli/main.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  platform: 'node',
  target: 'node20.19',
  format: 'esm',
  // V8 keeps the source of every loaded module, so whitespace costs memory. Names stay, for stack traces.
  minifyWhitespace: true,
  legalComments: 'linked',
  loader: { '.html': 'text', '.css': 'text' },
  // Bundled CommonJS libraries require Node's built-in modules.
  banner: { js: "import{createRequire as __cr}from'node:module';const require=__cr(import.meta.url);" },
  plugins: [withoutGeneratedClient, yamlWithoutSpread],
  logLevel: 'warning',
});
chmodSync('dist/lbwarden.js', 0o755);
