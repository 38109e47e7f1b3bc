import { fileURLToPath } from 'node:url';

/** Bundled, this module is directly in dist/. The tests load it from src/sandbox/. */
const ROOT = new URL(import.meta.url.endsWith('.ts') ? '../../' : '../', import.meta.url);

export const CHART = fileURLToPath(new URL('charts/lbwarden', ROOT));
export const CLI = fileURLToPath(new URL('dist/lbwarden.js', ROOT));
