// A sandbox with what the agent's tests ask of it again and again.
import { isDeepStrictEqual } from 'node:util';
import { eventually } from '../../support/eventually.js';
import { sandbox } from '../../support/sandbox.js';
import { upstream } from '../../support/upstream.js';
import { ibmCloud } from './ibm-cloud.js';

export const syncOf = ({ kind, metadata }) => ({
  apiVersion: 'lbwarden.dev/v1alpha1',
  kind: 'LoadBalancerSync',
  metadata: { namespace: metadata.namespace, name: `${kind.toLowerCase()}-${metadata.name}` },
});

export const conditionOf = (conditions, type) => conditions?.find((condition) => condition.type === type);

export async function world(t, { values, ...options } = {}) {
  const box = await sandbox(t, {
    simulator: { lockMs: 100, schemaFile: upstream('reference/ibm-vpc-api.schema.json') },
    ...options,
    values: { ...values, agent: { replicas: 1, resyncSeconds: 1, ...values?.agent } },
  });
  const { api } = box;
  const sync = (source) => api.get(syncOf(source));
  const passes = async () => {
    const lines = (await box.agents()[0].metrics()).match(/^lbwarden_reconciles_total.* \d+$/gm) ?? [];
    return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  };

  return {
    ...box,
    cloud: ibmCloud(box),
    sync,

    /** A test in a namespace of its own, whose sources are taken away afterwards so that they stay out of later counts. */
    test(name, body) {
      return t.test(name, { timeout: 300_000 }, async (t) => {
        const namespace = `t${Math.random().toString(36).slice(2, 10)}`;
        await api.createNamespace(namespace);
        const made = [];
        const create = async (...objects) => {
          for (const object of objects) made.push(await api.create(object));
          return objects[0];
        };
        try {
          await body(t, namespace, create);
        } finally {
          const faults = { conflict: 0, throttle: 0, serverError: 0, lostReply: 0 };
          await box.simulator('PATCH', '/sim/settings', { rates: faults, holdNewLoadBalancers: false });
          for (const object of made) {
            await api
              .patch(object, { metadata: { annotations: { 'lbwarden.dev/released': 'true' }, finalizers: null } })
              .catch(() => {});
            await api.delete(object);
          }
        }
      });
    },

    /** Waits until a condition of the source's LoadBalancerSync has this reason, and gives that condition. */
    reaches: (source, type, reason) =>
      eventually(
        async () => {
          const found = conditionOf((await sync(source))?.status?.conditions, type);
          if (found?.reason !== reason) throw new Error(JSON.stringify(found));
          return found;
        },
        { what: `${source.metadata.name} to be ${type} with reason ${reason}` },
      ),

    /** Waits until `read` gives `expected`, and records that as an assertion. */
    async becomes(t, read, expected, what) {
      await eventually(
        async () => {
          const found = await read();
          if (!isDeepStrictEqual(found, expected)) throw new Error(JSON.stringify(found));
          return true;
        },
        { what: `${what}: ${JSON.stringify(expected)}` },
      );
      t.pass(what);
    },

    /** Waits for more passes than the sources there are would make in two resyncs: time enough for a wrong write. */
    async rest() {
      const sources = (await api.request('GET', '/apis/lbwarden.dev/v1alpha1/loadbalancersyncs')).body.items.length;
      const [before, began] = [await passes(), Date.now()];
      await eventually(async () => Date.now() - began > 1500 && (await passes()) >= before + 2 * sources, {
        what: 'two resyncs',
      });
    },

    async events({ metadata: { namespace, name } }) {
      const all = await api.list({ apiVersion: 'v1', kind: 'Event', metadata: { namespace } });
      return all.filter(({ involvedObject }) => involvedObject.name === name);
    },

    /** How many writes of any kind the API server has had for these resources. */
    async kubernetesWrites() {
      const { body } = await api.request('GET', '/metrics');
      const writes = body.match(/^apiserver_request_total\{.*verb="(POST|PUT|PATCH|DELETE|APPLY)".*$/gm);
      const ours = writes.filter((line) =>
        /resource="(ibm|aws|loadbalancersyncs|events|services|hosted|networkpolicies)/.test(line),
      );
      return ours.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
    },

    restartAgent: () => box.agents()[0].daemon.restart('SIGTERM'),

    /** Ends the agent as a crash would, and spares the test the wait for its Lease to run out. */
    async crashAgent(whileDown) {
      const { daemon } = box.agents()[0];
      await daemon.stop('SIGKILL');
      await whileDown?.();
      const leases = await api.list({
        apiVersion: 'coordination.k8s.io/v1',
        kind: 'Lease',
        metadata: { namespace: 'lbwarden-system' },
      });
      for (const { metadata } of leases)
        await api.delete({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata });
      await daemon.start();
    },
  };
}
