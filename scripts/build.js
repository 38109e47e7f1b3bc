// Bundles the CLI into dist/. Each command is a chunk of its own, so that it loads only the code it needs.
//
//   --image      leaves out the sandbox, and lists Node.js in the SBOM
//   --sourcemap  writes source maps, for the coverage report
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';
import { bundledLibraries, licenceNotices, sbom } from './bundled-libraries.js';

const { image, sourcemap } = parseArgs({
  options: { image: { type: 'boolean' }, sourcemap: { type: 'boolean' } },
}).values;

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
 * js-yaml's parser state is an object literal that begins with a spread, for which V8 in Node 20 makes a new hidden
 * class on each call. Setting one of its properties first avoids that; docs/internals/performance.md has the gain.
 */
const yamlWithoutLeadingSpread = {
  name: 'yaml-without-leading-spread',
  setup({ onLoad }) {
    onLoad({ filter: /js-yaml\.mjs$/ }, ({ path }) => {
      // The Kubernetes client has an older js-yaml of its own.
      if (path.includes('client-node')) return undefined;
      const source = readFileSync(path, 'utf8');
      const contents = source.replace(/const state = \{(?=\s*\.\.\.DEFAULT_PARSER_OPTIONS)/, '$& filename: "",');
      if (contents === source) throw new Error("js-yaml's parser has changed: measure whether this is still needed");
      return { contents };
    });
  },
};

/** The sandbox needs the chart, Kubernetes' programs and a writable folder, and the image has none of them. */
const withoutSandbox = {
  name: 'without-sandbox',
  setup({ onLoad }) {
    onLoad({ filter: /src.cli.commands.sandbox\.ts$/ }, () => ({
      contents: "export { define } from '../sandbox-unavailable.ts';",
    }));
  },
};

rmSync('dist', { recursive: true, force: true });
const { metafile } = await build({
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
  plugins: [withoutGeneratedClient, yamlWithoutLeadingSpread, ...(image ? [withoutSandbox] : [])],
  // The bundle does not name its maps, or Node would load them in every process that records coverage.
  sourcemap: sourcemap && 'external',
  metafile: true,
  logLevel: 'warning',
});
chmodSync('dist/lbwarden.js', 0o755);

const libraries = bundledLibraries(metafile);
writeFileSync('dist/sbom.cdx.json', sbom(libraries, { nodeVersion: image && process.versions.node }));
writeFileSync('dist/THIRD-PARTY-NOTICES.txt', licenceNotices(libraries));
