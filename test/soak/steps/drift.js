// What people, and IBM itself, do to the cloud behind the agent's back.
import { poolBody } from '../../agent/support/ibm-cloud.js';
import { annotation, isCluster, TRUE_ADDRESS } from '../model/objects.js';

const STRAY_PORT = 9100;

/** A step on one load balancer of a source. `act` gets it with a pool and a listener of it, and says what it did. */
const onLoadBalancer = (act, by) => (world) => {
  const { random, recorder } = world;
  const all = recorder
    .cloud()
    .load_balancers.filter(({ id }) => recorder.owners.has(id) && (!by || recorder.owners.get(id).by === by));
  const loadBalancer = random.pick(all);
  if (!loadBalancer) return false;
  const write = (method, path, body) =>
    recorder.write('hand', method, `/load_balancers/${loadBalancer.id}${path}`, body);
  const done = act({
    ...world,
    loadBalancer,
    write,
    pool: random.pick(loadBalancer.pools),
    listener: random.pick(loadBalancer.listeners),
  });
  return done && `${loadBalancer.name} ${done}`;
};

/** Preferably one that a machine had, and that the agent has shown to have forgotten. */
function strangerAddress({ recorder, random, serial, loadBalancer }) {
  const { key } = recorder.owners.get(loadBalancer.id);
  const { addresses, remembered } = recorder.historyOf(key);
  const stillRemembered = recorder.sources().find((source) => source.key === key)?.sync?.spec.targets;
  const inUse = recorder.objects().map((it) => annotation(it, TRUE_ADDRESS));
  const free = [...addresses].filter(
    (it) => /[13579]$/.test(it) && remembered.has(it) && stillRemembered?.includes(it) === false && !inUse.includes(it),
  );
  return random.pick(free) ?? `172.16.0.${(serial() % 250) + 1}`;
}

export const DRIFT_STEPS = {
  'add a stray member': [
    3,
    onLoadBalancer((at) => {
      const address = strangerAddress(at);
      return (
        at.pool &&
        at.write('POST', `/pools/${at.pool.id}/members`, {
          port: at.pool.members[0]?.port ?? 6443,
          target: { address },
        }) &&
        `${at.pool.name} ${address}`
      );
    }),
  ],
  'remove a member': [
    2,
    onLoadBalancer(({ pool, write, random }) => {
      const member = random.pick(pool?.members ?? []);
      return member && write('DELETE', `/pools/${pool.id}/members/${member.id}`) && `${pool.name} ${member.target}`;
    }),
  ],
  'add a stray listener': [
    1,
    onLoadBalancer(
      ({ write, random }) =>
        write('POST', '/listeners', { port: STRAY_PORT + random.between(0, 1), protocol: 'tcp' })?.port,
    ),
  ],
  'add a stray pool': [
    1,
    onLoadBalancer(
      ({ write, recorder, loadBalancer }) =>
        !recorder.owners.get(loadBalancer.id).slot.endsWith('-lb') && write('POST', '/pools', poolBody('stray'))?.name,
    ),
  ],
  'delete a listener': [
    2,
    onLoadBalancer(({ write, listener }) => listener && write('DELETE', `/listeners/${listener.id}`) && listener.port),
  ],
  "take a listener's pool away": [
    1,
    onLoadBalancer(
      ({ write, listener }) =>
        listener && write('PATCH', `/listeners/${listener.id}`, { default_pool: null }) && listener.port,
    ),
  ],
  'point a listener at another pool': [
    1,
    onLoadBalancer(({ write, listener, pool, recorder, loadBalancer }) => {
      // The agent may not take a wanted pool away from a stray listener, so this step never gives it one.
      if (
        !listener ||
        !pool ||
        listener.port >= STRAY_PORT ||
        !write('PATCH', `/listeners/${listener.id}`, { default_pool: { id: pool.id } })
      )
        return false;
      recorder.historyOf(recorder.owners.get(loadBalancer.id).key).repointed = true;
      return `${listener.port} ${pool.name}`;
    }),
  ],
  'delete a pool': [1, onLoadBalancer(({ write, pool }) => pool && write('DELETE', `/pools/${pool.id}`) && pool.name)],
  'retune a monitor': [
    1,
    onLoadBalancer(
      ({ write, pool }) =>
        pool &&
        write('PATCH', `/pools/${pool.id}`, { health_monitor: { ...pool.health_monitor, delay: 44 } }) &&
        pool.name,
    ),
  ],
  'add or delete a rule': [
    1,
    onLoadBalancer(({ recorder, random, loadBalancer }) => {
      const { id, rules } = loadBalancer.security_groups.find(({ name }) => recorder.keyMarkedBy(name));
      const rule = random.chance(0.5) && random.pick(rules);
      const open = {
        direction: 'inbound',
        protocol: 'tcp',
        port_min: 22,
        port_max: 22,
        remote: { cidr_block: '0.0.0.0/0' },
      };
      return (
        (rule
          ? recorder.write('hand', 'DELETE', `/security_groups/${id}/rules/${rule.id}`)
          : recorder.write('hand', 'POST', `/security_groups/${id}/rules`, open)) && (rule ? 'deleted' : 'added')
      );
    }, 'agent'),
  ],
  'rename a load balancer': [
    1,
    onLoadBalancer(({ write, serial }) => write('PATCH', '', { name: `renamed-${serial()}` })?.name, 'agent'),
  ],
  'delete a load balancer': [1, onLoadBalancer(({ write }) => write('DELETE', '') && 'deleted', 'agent')],
  'stop a backend, or start it again': [
    3,
    onLoadBalancer(({ pool, random, recorder }) => {
      const member = random.pick(pool?.members ?? []);
      if (!member) return false;
      const stops = !recorder.backends.stopped.has(member.target);
      recorder.setStopped(member.target, stops);
      return `${member.target} ${stops ? 'stops' : 'starts'}`;
    }),
  ],
  'hold a load balancer in maintenance or failure': [
    2,
    onLoadBalancer(({ loadBalancer, random, recorder, held }) => {
      if (loadBalancer.provisioning_status !== 'active') return false;
      const state = random.pick(['maintenance_pending', 'maintenance_pending', 'migrate_pending', 'failed']);
      recorder.control((simulator) => simulator.setState(loadBalancer.id, state));
      held.add(loadBalancer.id);
      return state;
    }),
  ],
  'take a name that an owned cluster wants or may want': [
    1,
    ({ random, recorder, nameTakers }) => {
      const source = random.pick(recorder.sources().filter(({ mode, object }) => mode === 'own' && isCluster(object)));
      const name = source && `${source.object.metadata.name}-${random.pick(['a', 'b'])}`;
      const made =
        name &&
        recorder.write('hand', 'POST', '/load_balancers', {
          name,
          is_public: true,
          subnets: [{ id: 'sandbox-subnet-1' }],
        });
      if (made) nameTakers.add(made.id);
      return made?.name;
    },
  ],
  'revoke all tokens': [1, ({ recorder }) => (recorder.simulator.revokeTokens(), 'revoked')],
};
