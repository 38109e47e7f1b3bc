// Sends broken objects through the API server as dry runs. A denial proves the registration, the path and the certificate.
import { ApiError, type KubeClient } from '../kube/client.ts';
import { Inventory } from '../model/inventory.ts';
import { each, fields, texts } from '../model/json.ts';
import { KINDS, type Kind } from '../model/kinds.ts';
import type { KubeObject } from '../model/object.ts';
import { evaluate, type Finding } from '../rules/evaluate.ts';
import { DEFAULT_POLICY, type Policy } from '../rules/policy.ts';
import { matchesAny } from '../rules/scope.ts';
import type { Registration, ServedKinds } from './installation.ts';
import { defineCheck, type Result } from './result.ts';

const DRY_RUN = defineCheck('dry-run');
const NAME = 'lbwarden-doctor';
const providerID = 'not-a-provider-id';

/**
 * The schema is checked before any webhook, so each spec has what upstream's CRDs require. Where their versions differ
 * it has the fields of all, as the API server drops those that it does not know.
 */
const VPC_MACHINE = { providerID, zone: 'us-south-1', image: { name: NAME } };
const BY_NAME = { name: NAME, type: 'Reference', reference: { name: NAME } };
const POWERVS_MACHINE = { providerID, serviceInstanceID: '', network: BY_NAME, image: BY_NAME };
const AWS_MACHINE = { providerID, instanceType: 'm5.large' };
const { group } = KINDS.IBMVPCMachine;
const MACHINE = {
  providerID,
  clusterName: NAME,
  bootstrap: { dataSecretName: NAME },
  infrastructureRef: { apiGroup: group, apiVersion: `${group}/v1beta2`, kind: 'IBMVPCMachine', name: NAME },
};
const route = (service: string, host: string): object => ({
  service,
  servicePublishingStrategy: { type: 'Route', route: { hostname: `${host}.${NAME}.example.com` } },
});
const HOSTED_CLUSTER = {
  platform: { type: 'IBMCloud' },
  release: { image: 'registry.example.com/ocp-release:4.21.0-x86_64' },
  pullSecret: { name: NAME },
  etcd: { managementType: 'Managed', managed: { storage: { type: 'PersistentVolume' } } },
  networking: {},
  services: [
    { service: 'APIServer', servicePublishingStrategy: { type: 'Route' } },
    route('Konnectivity', 'tunnel'),
    route('Ignition', 'ignition'),
    route('OAuthServer', 'oauth'),
  ],
};
const SERVICE = {
  type: 'LoadBalancer',
  loadBalancerClass: 'lbwarden.dev/ibm-vpc',
  ports: [{ port: 9, protocol: 'SCTP' }],
};

/** One list for each webhook that a create reaches. The first kind of a list that is served stands for the list. */
export const PROBES: [Kind, object][][] = [
  [[KINDS.Service, SERVICE]],
  [
    [KINDS.IBMVPCMachine, VPC_MACHINE],
    [KINDS.IBMPowerVSMachine, POWERVS_MACHINE],
    [KINDS.AWSMachine, AWS_MACHINE],
  ],
  [[KINDS.Machine, MACHINE]],
  [[KINDS.HostedCluster, HOSTED_CLUSTER]],
];

export interface DryRunSettings {
  /** The caller's. Another is taken if the webhooks leave this one out. */
  namespace: string;
  served: ServedKinds;
  registration: Registration | undefined;
  /** Undefined where the release's policy is not known. */
  policy: Policy | undefined;
  now: number;
}

export async function checkDryRuns(client: KubeClient, settings: DryRunSettings): Promise<Result[]> {
  const namespace = checkedNamespace(settings);
  const probes = PROBES.flatMap((choices) =>
    choices
      .flatMap(([kind, spec]) => {
        const apiVersion = kind.version ?? settings.served.get(kind);
        const metadata = { namespace, name: NAME };
        return apiVersion ? [{ plural: kind.plural, object: { apiVersion, kind: kind.kind, metadata, spec } }] : [];
      })
      .slice(0, 1),
  );
  const results = probes.map(({ plural, object }) => DRY_RUN.run(() => send(client, plural, object, settings)));
  return (await Promise.all(results)).flat();
}

function checkedNamespace({ namespace, registration }: DryRunSettings): string {
  const expressions = each(fields(registration?.validating?.[0]?.namespaceSelector).matchExpressions, (it) => it);
  const excluded = expressions.filter(({ operator }) => operator === 'NotIn').flatMap(({ values }) => texts(values));
  return [namespace, 'default', 'kube-public'].find((it) => !excluded.includes(it)) ?? namespace;
}

async function send(client: KubeClient, plural: string, object: KubeObject, settings: DryRunSettings): Promise<Result> {
  const { apiVersion, kind, metadata } = object;
  const subject = `A broken ${kind} in namespace ${metadata.namespace ?? ''}`;
  const findingsUnder = (policy: Policy): Finding[] => {
    const context = { inventory: new Inventory(), purpose: 'admission', providerIdFormat: 'any' } as const;
    return evaluate(object, undefined, { ...context, now: settings.now }, policy).filter(({ skipped }) => !skipped);
  };
  const broken = findingsUnder(DEFAULT_POLICY).filter(({ severity }) => severity === 'error');
  const ruleIn = (answer: string): string | undefined => broken.find(({ rule }) => answer.includes(`[${rule}]`))?.rule;

  let warnings: string;
  try {
    warnings = await client.dryRunCreate({ apiVersion, plural, namespace: metadata.namespace }, object);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return refusalResult(subject, error.message, ruleIn(error.message));
  }

  const { policy } = settings;
  const warned = ruleIn(warnings);
  if (warned) {
    const [why, fix] = policy?.warnOnly
      ? ['the release has warnOnly', "set the chart's warnOnly to false when the warnings are dealt with"]
      : ['the policy does not enforce that rule here', "enforce the rule in the chart's policy, unless this is meant"];
    return DRY_RUN.warning(`${subject} drew a warning by ${warned} and was let in, as ${why}`, fix);
  }
  const silence = `${subject} was let in without a warning`;
  if (!policy) return DRY_RUN.unchecked(`${silence}, but the release's policy, which may allow it, is not known`);
  // The caller's user name and groups are not known here, so a scope that names some may apply.
  const dependsOnUser = [...policy.exceptions, ...policy.overrides].some(
    ({ scope }) => (scope.user ?? scope.group) && broken.some(({ rule }) => matchesAny(scope.rule, rule)),
  );
  const isExpected = findingsUnder(policy).some(({ rule }) => broken.some((it) => it.rule === rule));
  if (!isExpected) return DRY_RUN.unchecked(`${silence}, as the policy says`, 'name another namespace with -n');
  if (dependsOnUser) {
    return DRY_RUN.unchecked(
      `${silence}, which the policy's scopes for users or groups may allow`,
      'run as another user',
    );
  }
  return DRY_RUN.failed(`${silence}, so the API server did not get an answer from the webhook`, UNREACHABLE);
}

const UNREACHABLE =
  "check that the webhooks are registered, that their pods are ready, and that no firewall or NetworkPolicy keeps the API server from the pods' port";

function refusalResult(subject: string, reason: string, rule: string | undefined): Result {
  if (rule) return DRY_RUN.passed(`${subject} was denied by ${rule}`);
  if (/failed calling webhook "[^"]*\.lbwarden\.dev"/.test(reason)) {
    return DRY_RUN.failed(
      `The API server cannot call the webhook, so valid writes are refused too: ${reason}`,
      UNREACHABLE,
    );
  }
  return DRY_RUN.unchecked(`${subject} was refused before lbwarden could answer: ${reason}`);
}
