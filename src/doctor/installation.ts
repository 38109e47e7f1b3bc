// Checks the release's own objects: the webhooks' registration and pods, the certificate, the leader and the CRDs.
import type { X509Certificate } from 'node:crypto';
import type { KubeClient } from '../kube/client.ts';
import { storedVersion } from '../kube/discovery.ts';
import { isLeaseHeld } from '../kube/lease-holder.ts';
import { containerSettings, type Release } from '../kube/release.ts';
import { each, fields, integer, text, texts, type Fields } from '../model/json.ts';
import { KINDS, type Kind } from '../model/kinds.ts';
import { SYNC_KIND } from '../model/sync.ts';
import { counted } from '../model/text.ts';
import type { Clock } from '../runtime/clock.ts';
import { certificatesIn, expiryOf } from '../webhook/certificates/key-pair.ts';
import { STARTING_CONDITION } from '../webhook/registration.ts';
import { commandLine, defineCheck, someOf, type Result } from './result.ts';

const WEBHOOKS = defineCheck('webhooks');
const CERTIFICATE = defineCheck('certificate');
const LEADER = defineCheck('leader');
const CRDS = defineCheck('crds');

/** The webhook and cert-manager both renew when a third of the lifetime is left, so by a sixth a renewal is overdue. */
const OVERDUE_SHARE = 1 / 6;
const LONGEST_NOTICE_MS = 30 * 86_400_000;

/** The entries of each webhook configuration. Undefined where the configuration does not exist. */
export type Registration = Record<'validating' | 'mutating', readonly Fields[] | undefined>;
/** By kind, the apiVersion in which it is stored. Kinds that are not served are left out. */
export type ServedKinds = ReadonlyMap<Kind, string>;

const UPSTREAM_KINDS: Kind[] = Object.values(KINDS).filter(({ version }) => !version);

export async function readRegistration(client: KubeClient, { fullname: name }: Release): Promise<Registration> {
  const [validating, mutating] = await Promise.all(
    ['validating', 'mutating'].map(async (type) => {
      const plural = `${type}webhookconfigurations`;
      const found = await client.get({ apiVersion: 'admissionregistration.k8s.io/v1', plural, name });
      return found && each(fields(found).webhooks, (entry) => entry);
    }),
  );
  return { validating, mutating };
}

export async function readServedKinds(client: KubeClient): Promise<ServedKinds> {
  const versions = await Promise.all(UPSTREAM_KINDS.map((kind) => storedVersion(client, kind)));
  return new Map(UPSTREAM_KINDS.flatMap((kind, index) => (versions[index] ? [[kind, versions[index]]] : [])));
}

function helmUpgrade({ name, namespace }: Release, ...flags: string[]): string {
  return commandLine('helm', 'upgrade', name, 'charts/lbwarden', '--namespace', namespace, '--reuse-values', ...flags);
}

export function setValue(release: Release | undefined, pair: string): string[] {
  return release ? [helmUpgrade(release, '--set', pair)] : [];
}

function inspectPods({ namespace, fullname }: Release, component: string): string[] {
  const deployment = `deployment/${fullname}-${component}`;
  return ['describe', 'logs'].map((verb) => commandLine('kubectl', '-n', namespace, verb, deployment));
}

export function checkWebhooks(release: Release, { validating, mutating }: Registration): Result {
  if (!validating?.length || !mutating?.length) {
    const missing = [...(validating?.length ? [] : ['validating']), ...(mutating?.length ? [] : ['mutating'])];
    const message = `The ${missing.join(' and ')} webhooks of ${release.fullname} are not registered`;
    return WEBHOOKS.failed(message, 'upgrade the release, which registers them again', helmUpgrade(release));
  }
  const findOut = ["find the cause in the pods' events and log", ...inspectPods(release, 'webhook')] as const;
  const ready = integer(fields(release.webhook?.status).readyReplicas) ?? 0;
  const wanted = integer(fields(release.webhook?.spec).replicas) ?? 0;
  if (ready === 0) return WEBHOOKS.failed('No webhook pod is ready', ...findOut);
  const entries = [...validating, ...mutating];
  const isOff = (entry: Fields): boolean => each(entry.matchConditions, (it) => it.name).includes(STARTING_CONDITION);
  const off = entries.filter(isOff).map(({ name }) => String(name));
  if (off.length > 0) {
    return WEBHOOKS.failed(`No pod has switched on ${someOf(off)} yet, so nothing is sent there`, ...findOut);
  }
  const message = `${counted(entries.length, 'webhook')} registered, with ${ready} of ${counted(wanted, 'pod')} ready`;
  return ready < wanted ? WEBHOOKS.warning(message, ...findOut) : WEBHOOKS.passed(message);
}

function certificateSecretOf({ webhook }: Release): string | undefined {
  const flag = '--certificate-secret=';
  const own = containerSettings(webhook).args.findLast((arg) => arg.startsWith(flag));
  const { volumes } = fields(fields(fields(webhook?.spec).template).spec);
  const mounted = each(volumes, (it) => it).find(({ name }) => name === 'tls');
  return own?.slice(flag.length) ?? text(fields(mounted?.secret).secretName);
}

const decode = (base64: unknown): X509Certificate[] =>
  certificatesIn(Buffer.from(text(base64) ?? '', 'base64').toString());

/** Whether the chain, leaf first, leads to a CA of the bundle through certificates that have not expired. */
function isTrusted([first, ...rest]: X509Certificate[], bundle: X509Certificate[], now: number): boolean {
  if (!first || expiryOf(first) <= now) return false;
  const signs = (ca: X509Certificate): boolean => ca.raw.equals(first.raw) || first.verify(ca.publicKey);
  if (bundle.some((ca) => expiryOf(ca) > now && signs(ca))) return true;
  return rest.slice(0, 1).some(signs) && isTrusted(rest, bundle, now);
}

export async function checkCertificate(
  client: KubeClient,
  release: Release,
  { validating = [], mutating = [] }: Registration,
  now: number,
): Promise<Result> {
  const { namespace, fullname } = release;
  const name = certificateSecretOf(release);
  if (!name) return CERTIFICATE.unchecked("The webhook's Deployment names no Secret with a certificate");
  const secret = await client.get({ apiVersion: 'v1', plural: 'secrets', namespace, name });
  const chain = decode(fields(fields(secret).data)['tls.crt']);
  const [leaf] = chain;
  const host = `${fullname}-webhook.${namespace}.svc`;
  const isSelfManaged = containerSettings(release.webhook).args.includes(`--certificate-secret=${name}`);
  const renew: [string, ...string[]] = isSelfManaged
    ? ['the webhook renews it by itself; find out why it has not', ...inspectPods(release, 'webhook')]
    : [`have a certificate for ${host} issued into Secret ${name}, and its CA put into the webhooks' caBundle`];
  const subject = `The certificate in Secret ${namespace}/${name}`;

  if (!leaf) return CERTIFICATE.failed(`Secret ${namespace}/${name} holds no certificate`, ...renew);
  const [from, to] = [Date.parse(leaf.validFrom), expiryOf(leaf)];
  const until = new Date(to).toISOString();
  if (to <= now) return CERTIFICATE.failed(`${subject} expired at ${until}`, ...renew);
  if (!leaf.checkHost(host, { subject: 'never' })) return CERTIFICATE.failed(`${subject} is not for ${host}`, ...renew);
  const entries = [...validating, ...mutating];
  if (entries.length === 0)
    return CERTIFICATE.unchecked(`${subject} is valid, but no webhook is registered to trust it`);
  const distrusting = entries.filter((it) => !isTrusted(chain, decode(fields(it.clientConfig).caBundle), now));
  if (distrusting.length > 0) {
    const names = someOf(distrusting.map((it) => String(it.name)));
    return CERTIFICATE.failed(`${subject} is not signed by a valid CA in the caBundle of ${names}`, ...renew);
  }
  const isDue = to - now < Math.min((to - from) * OVERDUE_SHARE, LONGEST_NOTICE_MS);
  return isDue
    ? CERTIFICATE.warning(`${subject} expires soon, at ${until}`, ...renew)
    : CERTIFICATE.passed(`${subject} is trusted by every webhook, and valid until ${until}`);
}

export async function checkLeader(client: KubeClient, release: Release, clock: Clock): Promise<Result> {
  const { namespace, fullname, agent } = release;
  if (!agent) return LEADER.failed('The release has no agent Deployment', 'upgrade the release', helmUpgrade(release));
  const name = `${fullname}-agent`;
  if (await isLeaseHeld(client, { namespace, name }, clock)) return LEADER.passed(`An agent holds the Lease ${name}`);
  const message = `No agent holds the Lease ${name}, so nothing is synced and no status is kept up to date`;
  return fields(agent.spec).replicas === 0
    ? LEADER.failed(
        message,
        'scale the agent up',
        commandLine('kubectl', '-n', namespace, 'scale', `deployment/${name}`, '--replicas=1'),
      )
    : LEADER.failed(message, "find the cause in the pods' events and log", ...inspectPods(release, 'agent'));
}

/** The versions in which a validating webhook asks for a kind. Undefined for a kind that none asks for. */
function registeredVersions(entries: readonly Fields[], { group, plural }: Kind): string[] | undefined {
  const rules = entries.flatMap((entry) => each(entry.rules, (rule) => rule));
  const ours = rules.filter((it) => texts(it.apiGroups).includes(group) && texts(it.resources).includes(plural));
  return ours.length > 0 ? ours.flatMap((it) => texts(it.apiVersions)).map((it) => `${group}/${it}`) : undefined;
}

/** The upstream CRDs are optional: a management cluster has those of the providers that it uses. */
export async function checkCrds(
  client: KubeClient,
  release: Release | undefined,
  served: ServedKinds,
  registration: Registration | undefined,
): Promise<Result[]> {
  const results: Result[] = [];
  if (!(await storedVersion(client, SYNC_KIND))) {
    const message = 'The CRD of LoadBalancerSync is not installed, so the agent can keep no status';
    results.push(CRDS.failed(message, 'install or upgrade the release', ...(release ? [helmUpgrade(release)] : [])));
  }
  const unknown = [...served].filter(
    ([kind, version]) => registeredVersions(registration?.validating ?? [], kind)?.includes(version) === false,
  );
  if (unknown.length > 0) {
    const kinds = someOf(unknown.map(([{ kind }, version]) => `${kind} in ${version}`));
    const message = `The cluster stores ${kinds}, which this release of lbwarden does not know`;
    results.push(CRDS.failed(message, 'upgrade lbwarden to a release that knows that version'));
  }
  if (results.length > 0) return results;
  const absent = UPSTREAM_KINDS.filter((kind) => !served.has(kind)).map(({ kind }) => kind);
  const rest = absent.length > 0 ? `; not installed, and not required: ${someOf(absent)}` : '';
  return [CRDS.passed(`LoadBalancerSync and ${counted(served.size, 'Cluster API and HyperShift kind')} served${rest}`)];
}
