// Which parts of an object's exposure depend on a `${VARIABLE}` that is yet to be filled in.
import { hasPlaceholder } from '../model/placeholders.ts';
import type { ExposedListener, ExposedLoadBalancer } from './exposure.ts';

type Exposed = ExposedLoadBalancer | ExposedListener;

/** Fields that decide which load balancers there are, and who builds them. */
const DECISIVE =
  /(managed-by|lbwarden\.dev\/sync|create-infra)\]$|spec\.(topology|type|loadBalancerClass|network)$|(loadBalancers(\[\d+\](\.type|\.provision)?)?|LoadBalancer|loadBalancerType)$/;

/** For each field of the exposure, the paths of the object that it comes from. */
const ORIGINS = {
  public: /(\.public|\.provision\.type|\.scheme|ip-type\])$/,
  subnets: /subnets(\[\d+\](\.(id|name|isPublic|reference.*|provision.*))?|\])?$/i,
  securityGroups: /\.(securityGroups|additionalSecurityGroups)|security-group\]$/,
  listeners: /\.(additionalListeners|ports)(\[\d+\])?$/,
  sourceRanges: /SourceRanges|source-ranges\]$|allowedCIDRBlocks|ingressRules|[sS]ecurityGroups$/,
  protocol: /\.protocol$/,
  selector: /\]\.selector|node-selector\]$/,
  backends: /\]\.selector|(node-selector|zone)\]$|\.defaultPoolName$/,
};
const LOAD_BALANCER_FIELDS = ['name', 'public', 'subnets', 'securityGroups', 'listeners'] as const;
const LISTENER_FIELDS = ['port', 'protocol', 'api', 'selector', 'sourceRanges', 'backends'] as const;

/** The path of the list item or block that holds a load balancer's own fields. Undefined for one that all share. */
const LOAD_BALANCER_PATH = /^.*?(\.loadBalancers\[\d+\]|[cC]ontrolPlaneLoadBalancer)/;
const LISTENER_PATH = /^.*?\.(additionalListeners|ports)\[\d+\]/;

/**
 * Takes the paths of an object's placeholders. Returns a function that gives, for one of its load balancers or
 * listeners, the names of the fields whose values are not yet known.
 */
export function unresolvedFields(placeholders: readonly string[]): (exposed: Exposed) => readonly string[] {
  if (placeholders.some((path) => DECISIVE.test(path))) {
    return (exposed) => ('port' in exposed ? LISTENER_FIELDS : LOAD_BALANCER_FIELDS);
  }
  // Each entry is the path of the listener or load balancer that is affected, or '' for all, and a field's name.
  const affected = new Set<string>();
  for (const path of placeholders) {
    const owner = (LISTENER_PATH.exec(path) ?? LOAD_BALANCER_PATH.exec(path))?.[0] ?? '';
    for (const [field, origin] of Object.entries(ORIGINS)) {
      if (origin.test(path)) affected.add(`${field === 'listeners' ? loadBalancerPath(path) : owner} ${field}`);
    }
  }
  return (exposed) => {
    const owners = ['', loadBalancerPath(exposed.field), exposed.field];
    const fields: readonly string[] = 'port' in exposed ? LISTENER_FIELDS : LOAD_BALANCER_FIELDS;
    const unresolved = fields.filter((field) => owners.some((owner) => affected.has(`${owner} ${field}`)));
    return 'name' in exposed && hasPlaceholder(exposed.name) ? [...unresolved, 'name'] : unresolved;
  };
}

function loadBalancerPath(path: string): string {
  return LOAD_BALANCER_PATH.exec(path)?.[0] ?? '';
}
