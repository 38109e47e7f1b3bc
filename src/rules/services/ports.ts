import { inRange, LISTENER_QUOTA, MAX_SERVICE_PORTS, rangeText, RESERVED_PORTS } from '../../model/limits.ts';
import { repeats } from '../lists.ts';
import { FEATURES_FIELD, isEvaluated, optionField, showsVpc, type ServiceRule } from './scope.ts';

export const PORT_RULES: ServiceRule[] = [
  {
    id: 'service-protocol-unsupported',
    severity: 'error',
    unsafe: true,
    summary: 'A port uses SCTP, or UDP without a network load balancer.',
    reason:
      'No IBM load balancer carries SCTP, and on VPC only an NLB carries UDP. UDP passes where nothing points to VPC.',
    fix: 'use TCP',
    check({ resource }, report) {
      if (!isEvaluated(resource)) return;
      const refusesUdp = !resource.options.nlb && showsVpc(resource);
      for (const { field, port, protocol } of resource.ports) {
        if (protocol === 'SCTP')
          report(`${field}.protocol`, 'IBM load balancers do not support SCTP', { id: `SCTP ${port}` });
        if (protocol !== 'UDP' || !refusesUdp) continue;
        const details = {
          fix: 'add nlb to the enable-features annotation',
          id: `UDP ${port}`,
          reads: [FEATURES_FIELD],
        };
        report(`${field}.protocol`, 'UDP needs a network load balancer', details);
      }
    },
  },
  {
    id: 'service-udp-health-missing',
    severity: 'error',
    unsafe: true,
    summary: 'A UDP port has no health check.',
    reason: 'The cloud cannot check UDP, and under `externalTrafficPolicy: Cluster` there is no health port to use.',
    fix: 'set a TCP port to check, or use externalTrafficPolicy: Local',
    check({ resource }, report) {
      const { options, local, ports } = resource;
      if (!isEvaluated(resource) || !options.nlb || local || options.health.udpPort !== undefined) return;
      if (!ports.some(({ protocol }) => protocol === 'UDP')) return;
      report(optionField('vpc-health-check-udp'), 'Required value: UDP ports cannot be health-checked', {
        reads: ['spec.externalTrafficPolicy'],
      });
    },
  },
  {
    id: 'service-port-clash',
    severity: 'error',
    unsafe: true,
    summary: 'A network load balancer has TCP and UDP on one port.',
    reason: "IBM's guides say that a port takes one listener, whatever its protocol. With no class it only warns.",
    fix: 'move one protocol to a second Service',
    check({ resource }, report) {
      if (!isEvaluated(resource) || !resource.options.nlb) return;
      for (const { field, port } of repeats(resource.ports, (it) => it.port)) {
        report(`${field}.port`, `A network load balancer cannot serve both TCP and UDP on port ${port}`, {
          onlyWarn: !resource.ours,
        });
      }
    },
  },
  {
    id: 'service-node-ports-disabled',
    severity: 'error',
    unsafe: true,
    summary: '`allocateLoadBalancerNodePorts` is false.',
    reason:
      "A VPC load balancer reaches pods only through node ports. With lbwarden's class it passes if every port has an explicit `nodePort`.",
    fix: 'remove this field',
    check({ resource }, report) {
      if (resource.allocatesNodePorts || !showsVpc(resource)) return;
      if (resource.ours && resource.ports.every(({ nodePort }) => nodePort !== undefined)) return;
      report('spec.allocateLoadBalancerNodePorts', 'A VPC load balancer reaches pods only through node ports');
    },
  },
  {
    id: 'service-port-quota',
    severity: 'warning',
    summary: 'A Service has more ports than the default quota of listeners.',
    reason: `IBM's default is ${LISTENER_QUOTA} listeners and pools per load balancer, and each port takes one of each.`,
    fix: 'split the Service, or ask IBM to raise the quota',
    check({ resource }, report) {
      if (resource.ports.length <= LISTENER_QUOTA || !isEvaluated(resource)) return;
      if (resource.ours && resource.ports.length > MAX_SERVICE_PORTS) return;
      report('spec.ports', `More ports than the default quota of ${LISTENER_QUOTA} listeners`);
    },
  },
  {
    id: 'service-port-limit',
    severity: 'error',
    unsafe: true,
    summary: `A Service of lbwarden's class has more than ${MAX_SERVICE_PORTS} ports.`,
    reason: `That is ten times IBM's default quota. The limit keeps one Service from using up the agent's memory and cloud calls.`,
    fix: 'split the Service',
    check({ resource: { ours, ports } }, report, before) {
      if (!ours || ports.length <= MAX_SERVICE_PORTS) return;
      const id = before && ports.length > before.resource.ports.length ? 'grown' : '';
      report('spec.ports', `Too many ports: ${ports.length}, and the limit is ${MAX_SERVICE_PORTS}`, { id });
    },
  },
  {
    id: 'service-port-reserved',
    severity: 'warning',
    summary: `A Service uses a port from ${rangeText(RESERVED_PORTS)}.`,
    reason: 'IBM has reserved these ports for managing the load balancer, though its newer guides no longer say so.',
    fix: 'use another port',
    check({ resource }, report) {
      for (const { field, port } of isEvaluated(resource) ? resource.ports : []) {
        if (inRange(port, RESERVED_PORTS))
          report(`${field}.port`, `Port ${port} is in the range that IBM reserves, ${rangeText(RESERVED_PORTS)}`);
      }
    },
  },
];
