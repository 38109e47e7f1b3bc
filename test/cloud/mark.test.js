import t from 'tap';
import { generatedName } from '../../src/desired/default-network.ts';
import { syncName } from '../../src/model/sync.ts';
import { isMark, markOf, sourcePrefix } from '../../src/model/mark.ts';

const key = { kind: 'Service', namespace: 'shop', name: 'front' };

t.test("marks and names in users' clouds never change", async (t) => {
  t.equal(markOf(sourcePrefix('prod', key), 'main'), 'lbwarden-3a311c73-af00936386ad86ca28cc0e98-747354f8');
  t.equal(generatedName(key, { installation: 'prod' }), 'lbwarden-shop-front-af00936386');
});

t.test('every part of the identity counts, and none can run into the next', async (t) => {
  const prefixes = [
    sourcePrefix('prod', key),
    sourcePrefix('test', key),
    sourcePrefix('prod', { ...key, kind: 'AWSCluster' }),
    sourcePrefix('prod', { ...key, namespace: 'shopf', name: 'ront' }),
  ];
  t.equal(new Set(prefixes).size, prefixes.length);
  t.ok(prefixes.every((prefix) => isMark(markOf(prefix, 'x'))));
  t.notOk(isMark('lbwarden-shop'));
});

t.test('the longest names still give valid and distinct ones', async (t) => {
  const long = (end) => ({ kind: 'HostedControlPlane', namespace: 'n'.repeat(63), name: `${'a.'.repeat(126)}${end}` });
  t.match(generatedName(long('x'), { installation: 'prod' }), /^[a-z][-a-z0-9]{61}[a-z0-9]$/);
  t.not(generatedName(long('x'), { installation: 'prod' }), generatedName(long('y'), { installation: 'prod' }));
  t.equal(syncName(long('x')).length, 253);
  t.not(syncName(long('x')), syncName(long('y')));
});
