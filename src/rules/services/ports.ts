import { inRange, LISTENER_QUOTA, rangeText, RESERVED_PORTS } from '../../model/limits.ts';
import { repeats } from '../lists.ts';
import { FEATURES_FIELD, isJudged, optionField, showsVpc, type ServiceRule } from './scope.ts';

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
      if (!isJudged(resource)) return;
      const refusesUdp = !resource.options.nlb && showsVpc(resource);
      for (const { field, port, protocol } of resource.ports) {
        if (protocol === 'SCTP')
          report(`${field}.protocol`, 'no IBM load balancer carries SCTP', { id: `SCTP ${port}` });
        if (protocol !== 'UDP' || !refusesUdp) continue;
        const details = { fix: 'add nlb to enable-features', id: `UDP ${port}`, reads: [FEATURES_FIELD] };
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
    fix: 'name a TCP port, or use externalTrafficPolicy: Local',
    check({ resource }, report) {
      const { options, local, ports } = resource;
      if (!isJudged(resource) || !options.nlb || local || options.health.udpPort !== undefined) return;
      if (!ports.some(({ protocol }) => protocol === 'UDP')) return;
      report(optionField('vpc-health-check-udp'), 'UDP needs it', { reads: ['spec.externalTrafficPolicy'] });
    },
  },
  {
    id: 'service-port-clash',
    severity: 'error',
    unsafe: true,
    summary: 'A network load balancer has TCP and UDP on one port.',
    reason: "IBM's guides say that a port takes one listener, whatever its protocol. With no class it only warns.",
    fix: 'use a second Service',
    check({ resource }, report) {
      if (!isJudged(resource) || !resource.options.nlb) return;
      for (const { field, port } of repeats(resource.ports, (it) => it.port)) {
        report(`${field}.port`, `${port} takes only one listener`, { onlyWarn: !resource.ours });
      }
    },
  },
  {
    id: 'service-node-ports-disabled',
    severity: 'error',
    unsafe: true,
    summary: '`allocateLoadBalancerNodePorts` is false.',
    reason:
      'A VPC load balancer reaches pods only through node ports. With our class, numbers of your own on every port will do.',
    fix: 'remove it',
    check({ resource }, report) {
      if (resource.allocatesNodePorts || !showsVpc(resource)) return;
      if (resource.ours && resource.ports.every(({ nodePort }) => nodePort !== undefined)) return;
      report('spec.allocateLoadBalancerNodePorts', 'the load balancer needs node ports');
    },
  },
  {
    id: 'service-port-quota',
    severity: 'warning',
    summary: 'A Service has more ports than the default quota of listeners.',
    reason: `IBM's default is ${LISTENER_QUOTA} listeners and pools a load balancer, and each port takes one of each.`,
    fix: 'split the Service, or have the quota raised',
    check({ resource }, report) {
      if (resource.ports.length <= LISTENER_QUOTA || !isJudged(resource)) return;
      report('spec.ports', `over the default quota of ${LISTENER_QUOTA} listeners`);
    },
  },
  {
    id: 'service-port-reserved',
    severity: 'warning',
    summary: `A Service uses a port from ${rangeText(RESERVED_PORTS)}.`,
    reason: 'IBM has reserved these ports for managing the load balancer, though its newer guides no longer say so.',
    fix: 'use another port',
    check({ resource }, report) {
      for (const { field, port } of isJudged(resource) ? resource.ports : []) {
        if (inRange(port, RESERVED_PORTS)) report(`${field}.port`, `IBM reserves ${port}`);
      }
    },
  },
];
