// Bundles the CLI into dist/. Each command is a chunk of its own, so that it loads only the code it needs.
import { chmodSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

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
  logLevel: 'warning',
});
chmodSync('dist/lbwarden.js', 0o755);
