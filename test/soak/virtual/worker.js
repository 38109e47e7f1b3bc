// Runs the seeds that its parent sends, so that a run uses every core.
import { runSeed } from './run-seed.js';

process.on('message', async (seed) => process.send(await runSeed(seed)));
process.send('ready');
