// Provider IDs. No URL parser: empty segments carry meaning, and Cluster API compares the exact string.

export type Cloud = 'powervs' | 'vpc' | 'aws';

export type ProviderId =
  | { form: 'powervs-v1' | 'vpc-v1'; cluster: string; machine: string }
  | { form: 'powervs-v2'; region: string; zone: string; workspace: string; instance: string }
  /** On a managed service (IKS, ROKS) the last segment is a worker id, which names no VPC instance. */
  | { form: 'vpc-v2' | 'managed'; account: string; cluster: string; instance: string }
  /** The zone is '' where an older provider left it out. */
  | { form: 'aws'; zone: string; instance: string }
  | { form: 'fargate' }
  | { form: 'malformed'; cloud: Cloud }
  /** Another provider's, or no ID at all. */
  | { form: 'foreign' };

const SCHEMES = new Map<string, Cloud>([
  ['ibmpowervs', 'powervs'],
  ['ibmvpc', 'vpc'],
  ['ibm', 'vpc'],
  ['aws', 'aws'],
]);
/** One more than any form has, so that a string of slashes is not split to its end. */
const MAX_SEGMENTS = 6;

function parsePowerVs(segments: string[]): ProviderId | undefined {
  const [first = '', second = '', workspace = '', instance = ''] = segments;
  if (!first || !second) return undefined;
  if (segments.length === 2) return { form: 'powervs-v1', cluster: first, machine: second };
  if (segments.length !== 4 || !instance) return undefined;
  return { form: 'powervs-v2', region: first, zone: second, workspace, instance };
}

function parseVpcV1(segments: string[]): ProviderId | undefined {
  const [cluster, machine] = segments;
  return segments.length === 2 && cluster && machine ? { form: 'vpc-v1', cluster, machine } : undefined;
}

function parseVpcV2(segments: string[]): ProviderId | undefined {
  const [account, region, zone, cluster, instance] = segments;
  if (segments.length !== 5 || !account || region || zone || !cluster || !instance) return undefined;
  return { form: instance.startsWith('kube-') ? 'managed' : 'vpc-v2', account, cluster, instance };
}

function parseAws(segments: string[]): ProviderId | undefined {
  const instance = segments.at(-1) ?? '';
  if (segments[0] !== '' || segments.length > 4) return undefined;
  if (instance.startsWith('fargate-')) return { form: 'fargate' };
  if (segments.length > 3 || !/^i-./.test(instance)) return undefined;
  return { form: 'aws', zone: segments.length === 3 ? (segments[1] ?? '') : '', instance };
}

export function parseProviderId(id: string): ProviderId {
  const colon = id.indexOf(':');
  const scheme = id.slice(0, Math.max(colon, 0));
  const cloud = SCHEMES.get(scheme.trim().toLowerCase());
  if (!cloud) return { form: 'foreign' };
  if (!SCHEMES.has(scheme) || !id.startsWith('//', colon + 1) || /\s/.test(id)) return { form: 'malformed', cloud };
  const vpc = scheme === 'ibm' ? parseVpcV2 : parseVpcV1;
  const parse = { powervs: parsePowerVs, vpc, aws: parseAws }[cloud];
  return parse(id.slice(colon + 3).split('/', MAX_SEGMENTS)) ?? { form: 'malformed', cloud };
}

/** The instance that a provider ID names. A v1 ID names none. */
export function instanceOf(providerId: string | undefined): string | undefined {
  const id = parseProviderId(providerId ?? '');
  return 'instance' in id ? id.instance : undefined;
}

export function cloudOf(id: ProviderId): Cloud | undefined {
  if (id.form === 'foreign') return undefined;
  if (id.form === 'malformed') return id.cloud;
  if (id.form === 'aws' || id.form === 'fargate') return 'aws';
  return id.form.startsWith('powervs') ? 'powervs' : 'vpc';
}

/** The PowerVS region of a zone: dal10 gives dal, eu-de-1 gives eu-de, and us-south stays. */
export function powerVsRegion(zone: string): string {
  return zone.replace(zone.includes('-') ? /-\d{1,9}$/ : /\d{1,9}$/, '');
}
