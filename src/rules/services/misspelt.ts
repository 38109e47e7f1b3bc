// A misspelt key is ignored. For the keys that limit who can connect, that would expose the load balancer.
import { distance } from 'fastest-levenshtein';
import { annotationField, IBM_SERVICE_PREFIX, SOURCE_RANGES } from '../../model/names.ts';
import type { Hosted, Service } from '../../model/read.ts';
import { isManaged } from '../hypershift/entries.ts';
import type { RuleDefinition, Subject } from '../rule.ts';
import { likelyMeant } from '../wording.ts';
import { EXPECTATIONS, KNOWN_KEYS } from './values.ts';

/** The annotations that limit exposure, each with the words that show that it was meant. */
const LIMITING = new Map([
  ['ip-type', /ip[-_.]?type/i],
  ['vpc-security-group', /security[-_.]?group/i],
  ['vpc-subnets', /subnet/i],
]);
const LIMITING_KEYS = [...LIMITING.keys()].map((option) => IBM_SERVICE_PREFIX + option);
const OPTIONS = [...EXPECTATIONS.keys()];
/** Enough for a missing `beta.` and a typo. Other controllers' keys for source ranges are much further away. */
const MAX_RANGES_DISTANCE = 8;
/** The longest key that Kubernetes accepts. */
const MAX_KEY = 317;

/** The whole key of the limiting annotation that `key` is a near miss of. Undefined for any other key. */
export function exposureKeyMeant(key: string): string | undefined {
  if (KNOWN_KEYS.has(key) || key === SOURCE_RANGES || key.length > MAX_KEY) return undefined;
  // A chart for several clouds also carries other controllers' keys for subnets and security groups.
  const forUs = /ibm|lbwarden|cloud-provider/i.test(key) || !key.includes('/');
  if (/source-?range/i.test(key)) {
    return forUs || distance(key, SOURCE_RANGES) <= MAX_RANGES_DISTANCE ? SOURCE_RANGES : undefined;
  }
  if (!forUs) return undefined;
  const nearest = likelyMeant(key.replace(/^.*(provider-|\/)/i, ''), OPTIONS);
  for (const [option, words] of LIMITING) if (option === nearest || words.test(key)) return IBM_SERVICE_PREFIX + option;
  return undefined;
}

/** Whether the setting that `key` stands for is made correctly as well. */
function isAlsoSet(resource: Service | Hosted, key: string): boolean {
  if (key !== SOURCE_RANGES) return Boolean(resource.annotations[key]);
  return (resource.type === 'service' ? resource.sourceRanges : resource.apiServer.allowedCidrs).length > 0;
}

function fixFor(resource: Service | Hosted, key: string, meant: string): string {
  if (meant === SOURCE_RANGES) {
    return `use ${resource.type === 'service' ? 'spec.loadBalancerSourceRanges' : 'allowedCIDRBlocks'}`;
  }
  return `did you mean "${key.startsWith(IBM_SERVICE_PREFIX) ? meant.slice(IBM_SERVICE_PREFIX.length) : meant}"?`;
}

export const MISSPELT_RULE: RuleDefinition<Subject<Service | Hosted>> = {
  id: 'exposure-key-misspelt',
  severity: 'error',
  kinds: ['Service', 'HostedCluster', 'HostedControlPlane'],
  unsafe: true,
  summary:
    'A load balancer that lbwarden builds has a near miss of `ip-type`, `vpc-security-group`, `vpc-subnets` or the source ranges annotation.',
  reason:
    'Ignoring the key would expose more than was meant, and a public load balancer cannot be made private. The key set as a label counts too. If the right key is also set, it only warns.',
  fix: 'correct the key',
  check({ resource, context }, report) {
    if (resource.type === 'service' ? !resource.ours : !isManaged(resource, context.inventory)) return;
    for (const key in resource.annotations) {
      const meant = exposureKeyMeant(key);
      if (!meant) continue;
      const onlyWarn = !resource.annotations[key] || isAlsoSet(resource, meant);
      const message = onlyWarn ? 'Unknown annotation' : 'Unknown key would leave the load balancer open';
      report(annotationField(key), message, { id: `${key} ${message}`, fix: fixFor(resource, key, meant), onlyWarn });
    }
    for (const key of LIMITING_KEYS) {
      if (!resource.labels[key] || resource.annotations[key]) continue;
      report(`metadata.labels[${key}]`, 'This key has no effect as a label', {
        id: key,
        fix: 'move it to metadata.annotations',
      });
    }
  },
};
