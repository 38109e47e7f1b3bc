// Runs the seeds that its parent sends, as the virtual clock takes over a whole process.
import { runSeed } from './run-seed.js';

process.on('message', async (seed) => process.send(await runSeed(seed)));
process.send('ready');
