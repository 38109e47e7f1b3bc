import t from 'tap';
import { allowTime } from '../support/control-plane.js';
import { runSeeds, seedsFrom } from './virtual/run-seeds.js';

const SEEDS = 25;
allowTime(t);

t.test('under faults the agent keeps its guarantees, comes to rest, and does what plan prints', async (t) => {
  allowTime(t);
  const [again, ...results] = await runSeeds([SEEDS, ...seedsFrom(1, SEEDS)]);
  const failures = results.filter(({ failure }) => failure).map(({ seed, failure }) => `--replay ${seed}: ${failure}`);
  t.strictSame(failures, []);
  t.ok(results.reduce((sum, { writes }) => sum + writes, 0) > 10 * SEEDS, 'the agent had work to do');
  t.ok(results.reduce((sum, { planned }) => sum + planned, 0) > SEEDS, 'and plan had changes to print');
  t.strictSame(again.lines, results.at(-1).lines, 'a seed replays exactly');
});
