// The Route strategy, which on IBMCloud means port 443 and no router.
import { effectiveEntries, entryOf, futureHostnames, PUBLISHED_SERVICES, ROUTE_PORT } from '../../model/hosted.ts';
import { CONFIG_OPERATOR } from '../../model/kinds.ts';
import { annotationField, HOSTED_CLUSTER, HOSTNAMES } from '../../model/names.ts';
import type { Workload } from '../../model/read.ts';
import { cidrFamily } from '../../model/cidr.ts';
import type { RuleDefinition, Subject } from '../rule.ts';
import { MANAGE_FIX, quote } from '../wording.ts';
import { optionField } from '../services/scope.ts';
import { hostnameField, isManaged, isRouted, strategyField, type HostedRule } from './entries.ts';

const LAST_MINOR_WITH_ROUTER = 18;
/** IBM's limit on the value of a policy rule. */
const MAX_SNI_HOSTNAME = 128;
/** As HyperShift's CRDs have it for a Route: dotted, and ending in letters. */
const HOSTNAME = /^(?:[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?\.)+[a-z]{2,}$/i;
const CIDRS_FIELD = 'spec.networking.apiServer.allowedCIDRBlocks';
const PORT_FLAGS = new Map([
  ['--konnectivity-port', 'Konnectivity'],
  ['--proxy-server-port', 'Konnectivity'],
  ['--oauth-port', 'OAuthServer'],
]);

export const ROUTE_RULES: HostedRule[] = [
  {
    id: 'route-on-old-release',
    severity: 'warning',
    summary: 'Route is used with an operator from 4.18 or older.',
    reason:
      'That operator still builds a router, and turns NodePort Services into ClusterIP. The version is read from the image tag, so an image given by digest passes.',
    fix: 'upgrade to a current 4.19 or later first',
    check({ resource }, report) {
      if (!resource.ibmCloud) return;
      const { image, field } = resource.operatorImage;
      const minor = Number(/:v?4\.(\d{1,3})\b/.exec(image.slice(image.lastIndexOf('/') + 1))?.[1]);
      if (!(minor <= LAST_MINOR_WITH_ROUTER) || !effectiveEntries(resource).some((it) => it.strategy === 'Route'))
        return;
      report(field, `With the Route strategy, release 4.${minor} creates a router and frees existing node ports`, {
        id: '',
      });
    },
  },
  {
    id: 'route-hostname-too-long',
    severity: 'error',
    unsafe: true,
    summary: `A control plane that lbwarden manages has a hostname of over ${MAX_SNI_HOSTNAME} characters.`,
    reason: 'A load balancer policy cannot match a longer name.',
    fix: 'shorten it',
    check({ resource, context }, report) {
      for (const entry of effectiveEntries(resource)) {
        if (entry.strategy !== 'Route' || (entry.hostname?.length ?? 0) <= MAX_SNI_HOSTNAME) continue;
        if (!isManaged(resource, context.inventory)) return;
        report(
          hostnameField(entry),
          `Too long: an IBM load balancer routes host names of at most ${MAX_SNI_HOSTNAME} characters`,
          {
            within: entry.service,
          },
        );
      }
    },
  },
  {
    id: 'future-hostname-invalid',
    severity: 'error',
    unsafe: true,
    summary: `The annotation \`${HOSTNAMES}\` is not a list of \`Service=hostname\` pairs, or the Route has another host name.`,
    reason:
      'The agent routes these names before the switch to Route. A Route with another name only warns, as its own name is then routed.',
    fix: 'write pairs such as APIServer=api.example.com,OAuthServer=oauth.example.com',
    check({ resource }, report) {
      if (!resource.ibmCloud || !(HOSTNAMES in resource.annotations)) return;
      const field = annotationField(HOSTNAMES);
      const seen = new Set<string>();
      for (const { service, hostname } of futureHostnames(resource)) {
        const entry = entryOf(resource, service);
        const name = hostname.toLowerCase();
        if (!PUBLISHED_SERVICES.has(service)) {
          report(field, `Unsupported service ${quote(service)}`, {
            fix: `use ${[...PUBLISHED_SERVICES.keys()].join(', ')}, each as Service=hostname`,
          });
        } else if (hostname.length > MAX_SNI_HOSTNAME || !HOSTNAME.test(hostname)) {
          report(field, `Invalid host name ${quote(hostname)} for ${service}`, {
            fix: `use a DNS name of at most ${MAX_SNI_HOSTNAME} characters`,
          });
        } else if (seen.has(service) || seen.has(name)) {
          report(field, `Duplicate value ${quote(seen.has(service) ? service : hostname)}`, {
            fix: 'give each service one host name of its own',
          });
        } else if (entry?.strategy === 'Route' && entry.hostname?.toLowerCase() !== name) {
          const fix = 'use the same name in both, or remove the annotation';
          report(field, `The Route of ${service} does not have the prepared host name ${quote(hostname)}`, {
            fix,
            onlyWarn: true,
          });
        }
        seen.add(service).add(name);
      }
    },
  },
  {
    id: 'allowed-cidrs-not-enforced',
    severity: 'warning',
    summary: '`allowedCIDRBlocks` is set under Route, where nothing enforces it.',
    reason:
      "The operator applies it only to LoadBalancer Services. lbwarden's agent puts its IPv4 blocks into the load balancer's security group.",
    fix: `${MANAGE_FIX}, so that lbwarden enforces them`,
    check({ resource, context }, report) {
      const { allowedCidrs } = resource.apiServer;
      if (allowedCidrs.length === 0 || !resource.ibmCloud || !isRouted(resource, 'APIServer')) return;
      if (!isManaged(resource, context.inventory)) {
        // The annotation may be on a HostedCluster that is not in the inventory. If it is not, that object gets the warning.
        if (!(HOSTED_CLUSTER in resource.annotations))
          report(CIDRS_FIELD, 'HyperShift does not enforce these blocks with the Route strategy');
        return;
      }
      if (resource.options.securityGroups.length > 0) {
        const fix = "put the blocks in that group's rules";
        report(CIDRS_FIELD, 'These blocks are not enforced when vpc-security-group is set', { fix });
      }
      allowedCidrs.forEach((cidr, index) => {
        if (cidrFamily(cidr) === 4) return;
        report(`${CIDRS_FIELD}[${index}]`, `${quote(cidr)} is not an IPv4 CIDR block, so it admits no client`, {
          fix: 'use a block such as 192.0.2.0/24',
        });
      });
    },
  },
  {
    id: 'route-visibility-changed',
    severity: 'warning',
    when: 'update',
    summary: 'An update changes `ip-type` on a control plane that lbwarden manages.',
    reason:
      'A load balancer is public or private from its creation on. The change works only if it does not exist yet.',
    fix: 'restore it if the load balancer exists',
    check({ resource, context }, report, before) {
      if (!before || before.resource.options.public === resource.options.public) return;
      if (!isManaged(before.resource, context.inventory) || !isManaged(resource, context.inventory)) return;
      report(
        optionField('ip-type'),
        `An existing load balancer cannot become ${resource.options.public ? 'public' : 'private'}`,
      );
    },
  },
  {
    id: 'route-api-not-served',
    severity: 'error',
    when: 'audit',
    summary: 'An entry uses Route, and the management cluster does not serve `route.openshift.io`.',
    reason: 'The operator then marks the configuration invalid, also for a retired entry, although no router is used.',
    fix: 'install the Route CRD',
    check({ resource, context }, report) {
      const entry = context.routesServed === false && resource.entries?.find(({ strategy }) => strategy === 'Route');
      if (entry) report(strategyField(entry, 'type'), 'The management cluster does not serve route.openshift.io');
    },
  },
  {
    id: 'route-endpoint-port',
    severity: 'error',
    when: 'audit',
    kinds: ['HostedControlPlane'],
    summary: `Under Route, the published API endpoint or OAuth URL does not use port ${ROUTE_PORT}.`,
    reason:
      'Clients are sent to a port on which the load balancer does not listen. Status is not checked while `InfrastructureReady` is false.',
    fix: "check the control plane operator's version and log",
    check({ resource }, report) {
      const { endpoint, oauthCallbackUrl = '', infrastructureReady } = resource.status;
      if (infrastructureReady === false || !resource.ibmCloud) return;
      const oauthPort = URL.canParse(oauthCallbackUrl) ? Number(new URL(oauthCallbackUrl).port) : 0;
      const published = [
        ['APIServer', 'status.controlPlaneEndpoint.port', endpoint.port],
        ['OAuthServer', 'status.oauthCallbackURLTemplate', oauthPort],
      ] as const;
      for (const [service, field, port] of published) {
        if (port && port !== ROUTE_PORT && isRouted(resource, service))
          report(field, `Port ${port} is published, but the Route strategy serves only ${ROUTE_PORT}`);
      }
    },
  },
];

export const WORKLOAD_RULES: RuleDefinition<Subject<Workload>>[] = [
  {
    id: 'route-client-port',
    severity: 'error',
    when: 'audit',
    kinds: ['Deployment', 'DaemonSet'],
    summary: `Under Route, the config operator or the konnectivity agent connects to a port other than ${ROUTE_PORT}.`,
    reason:
      'The load balancer does not listen there. The agent runs in the hosted cluster: audit an export of its DaemonSet together with the HostedCluster.',
    fix: "check the control plane operator's version and log",
    check({ resource, context: { inventory } }, report) {
      const { flags, name, namespace } = resource;
      const host = flags.find((flag) => flag.name === '--proxy-server-host')?.value ?? '';
      const hosted = name === CONFIG_OPERATOR ? inventory.controlPlaneIn(namespace) : inventory.hostedByTunnel(host);
      if (hosted?.status.infrastructureReady === false) return;
      for (const flag of flags) {
        const service = PORT_FLAGS.get(flag.name);
        if (!service || flag.value === String(ROUTE_PORT) || !isRouted(hosted, service)) continue;
        report(
          flag.field,
          `Flag ${flag.name} is ${quote(flag.value)}, but the Route strategy serves only ${ROUTE_PORT}`,
        );
      }
    },
  },
];
