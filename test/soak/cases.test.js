import t from 'tap';
import { allowTime } from '../support/control-plane.js';
import { CASES } from './cases/index.js';
import { runSeeds } from './virtual/run-seeds.js';

allowTime(t);
const names = Object.keys(CASES);
const results = await runSeeds(names);
for (const [index, name] of names.entries()) t.equal(results[index].failure, undefined, name);
