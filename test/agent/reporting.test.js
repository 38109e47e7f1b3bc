import t from 'tap';
import { planMembers } from '../../src/agent/plan/members.ts';
import { readyState } from '../../src/agent/status/conditions.ts';
import { transitions } from '../../src/agent/status/events.ts';

t.test('a note from the time of observing gets its Event once the source is managed, and only then', async (t) => {
  const note = { reason: 'MissingSecurityGroupRule', message: 'Traffic cannot pass' };
  const status = (mode) => ({ mode, conditions: [], notes: [note] });
  t.strictSame(transitions(status('observe'), status('manage')), [{ type: 'Warning', ...note }]);
  t.strictSame(transitions(status('manage'), status('manage')), []);
});

t.test('a pool that no node can fill is noted', async (t) => {
  const pool = {
    name: 'tcp-80',
    members: [],
    selected: [],
    memberPort: 30080,
    selects: 'nodes with a=b',
    keepsMembers: 'no nodes',
  };
  const input = {
    desired: { pools: [pool], listeners: [] },
    actual: { listeners: [] },
    backends: { all: [], tolerated: [] },
    removable: { targets: [] },
  };
  const notes = [];
  planMembers(input, { name: 'tcp-80', members: [] }, notes);
  t.strictSame(notes, [{ reason: 'NoMembers', message: 'Pool tcp-80 is empty: there are no nodes with a=b' }]);
});

t.test('a load balancer of the wrong sort never turns a source ready, nor one that was ready unready', async (t) => {
  const problem = { reason: 'InvalidSpec', message: 'Load balancer web is public' };
  const plans = [{ desired: {}, actual: { state: 'active' }, problem }];
  t.strictSame(readyState({}, plans, false), { status: 'False', ...problem });
  t.equal(readyState({}, plans, true).status, 'True');
});
