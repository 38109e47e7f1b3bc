import { CLUSTER_NAME } from '../../model/names.ts';
import { cloudOf, parseProviderId, powerVsRegion, type Cloud, type ProviderId } from '../../model/provider-id.ts';
import type { ClusterNode, InfraMachine, Machine } from '../../model/read.ts';
import { keyOf } from '../context-keys.ts';
import type { FaultDetails, RuleDefinition, Subject } from '../rule.ts';
import { mention, quote } from '../wording.ts';

type WithProviderId = InfraMachine | Machine | ClusterNode;

export const MACHINE_KINDS = ['IBMPowerVSMachine', 'IBMVPCMachine', 'AWSMachine', 'Machine'] as const;
export const MACHINE_TEMPLATE_KINDS = [
  'IBMPowerVSMachineTemplate',
  'IBMVPCMachineTemplate',
  'AWSMachineTemplate',
] as const;

const FORMS: Record<Cloud, string> = {
  powervs: 'ibmpowervs://<region>/<zone>/<workspace>/<instance>',
  vpc: 'ibm://<account>///<cluster>/<instance>',
  aws: 'aws:///<zone>/<instance>',
};
/** All that the AWS provider asks of an ID before it takes the last segment for the instance. */
const AWS_PARSES = /^[^:]+:\/\/.*[^/]$/s;
const GUID = /^[-0-9a-f]{32,36}$/i;

function fieldOf(resource: WithProviderId): string {
  return resource.type === 'infra-machine' ? `${resource.at}.providerID` : 'spec.providerID';
}

/** Cluster API only copies the infrastructure machine's ID. Denying the copy would stall it and correct nothing. */
function origin({ resource, context }: Subject<WithProviderId>): FaultDetails {
  const id = resource.providerId ?? '';
  if (resource.type !== 'machine') return { id };
  const copied = context.inventory.infraMachineOf(resource)?.providerId === id;
  return { id, onlyWarn: copied, restsOn: [{ ...resource.infrastructureRef, namespace: resource.namespace }] };
}

function suspicion(id: ProviderId, resource: WithProviderId): string | undefined {
  if (id.form === 'powervs-v2') {
    if (!id.workspace) return 'The workspace segment of the provider ID is empty';
    if (id.region !== powerVsRegion(id.zone))
      return `The provider ID's zone ${quote(id.zone)} is not in its region ${quote(id.region)}`;
    if (!GUID.test(id.workspace) || !GUID.test(id.instance))
      return "The provider ID's workspace or instance is not a GUID";
  }
  if (resource.type !== 'infra-machine') return undefined;
  if (id.form === 'fargate') return 'A Fargate provider ID does not name an EC2 instance';
  if (id.form === 'vpc-v2' && id.cluster !== (resource.clusterName ?? id.cluster)) {
    return `The provider ID names another cluster, ${quote(id.cluster)}`;
  }
  if (id.form === 'aws' && id.instance !== (resource.instanceId ?? id.instance))
    return "The provider ID's instance differs from spec.instanceID";
  return undefined;
}

/** The AWS provider adds the zone to an older ID, which changes no instance. */
function isSameInstance(first: string, second: string): boolean {
  const [a, b] = [parseProviderId(first), parseProviderId(second)];
  return first === second || (a.form === 'aws' && b.form === 'aws' && a.instance === b.instance);
}

export const PROVIDER_ID_RULES: RuleDefinition<Subject<WithProviderId>>[] = [
  {
    id: 'provider-id-malformed',
    severity: 'error',
    summary: 'A provider ID fits no form of its cloud.',
    reason:
      'Cluster API finds the Node by the exact string, and on AWS an unreadable ID blocks even deletion. On a Node it only warns.',
    fix: 'leave it unset, so that the provider sets it',
    check(subject, report) {
      const { resource } = subject;
      if (!resource.providerId) return;
      const id = parseProviderId(resource.providerId);
      const cloud = resource.type === 'node' ? cloudOf(id) : resource.cloud;
      if (!cloud || (id.form !== 'malformed' && cloudOf(id) === cloud)) return;
      const details = origin(subject);
      details.onlyWarn ||= cloud === 'aws' && AWS_PARSES.test(resource.providerId);
      if (resource.type === 'node') details.fix = "check the kubelet's --provider-id";
      report(fieldOf(resource), `Invalid provider ID: the form is ${FORMS[cloud]}`, details);
    },
  },
  {
    id: 'provider-id-format',
    severity: 'error',
    summary: 'An IBM provider ID is not in the format that `--provider-id-format` asks for.',
    reason:
      'From v0.10 the provider writes only v2, and rewrites a v1 ID that the Node then keeps. IDs of IKS and ROKS workers always pass. On a Node it only warns.',
    fix: "align the provider's --provider-id-fmt with lbwarden's --provider-id-format",
    check(subject, report) {
      const { resource, context } = subject;
      if (!resource.providerId || context.providerIdFormat === 'any') return;
      const [, format] = parseProviderId(resource.providerId).form.split('-');
      if (format === undefined || format === context.providerIdFormat) return;
      const fix =
        resource.type === 'node'
          ? "check the kubelet's --provider-id"
          : `run the provider with --provider-id-fmt=${context.providerIdFormat}`;
      report(
        fieldOf(resource),
        `The provider ID has format ${format}, but this installation requires ${context.providerIdFormat}`,
        {
          ...origin(subject),
          fix,
        },
      );
    },
  },
  {
    id: 'provider-id-suspect',
    severity: 'warning',
    summary: 'A provider ID has the right form, but its parts do not fit.',
    reason:
      'The cloud controller manager builds the ID of the Node from its own settings, so the two will differ. Older releases could write an empty workspace.',
    fix: "check that it equals the Node's spec.providerID",
    check({ resource }, report) {
      const message = resource.providerId && suspicion(parseProviderId(resource.providerId), resource);
      const reads = [`metadata.labels[${CLUSTER_NAME}]`, 'spec.instanceID'];
      if (message) report(fieldOf(resource), message, { id: resource.providerId ?? '', reads });
    },
  },
  {
    id: 'provider-id-in-template',
    severity: 'warning',
    kinds: MACHINE_TEMPLATE_KINDS,
    summary: 'A machine Template sets a provider ID.',
    reason: 'Every copy starts with the same ID until the provider overwrites it.',
    fix: 'remove it',
    check({ resource }, report) {
      if (resource.providerId)
        report(fieldOf(resource), 'Every machine made from this template would start with the same provider ID');
    },
  },
  {
    id: 'provider-id-changed',
    severity: 'warning',
    when: 'update',
    kinds: MACHINE_KINDS,
    summary: 'An update replaces a provider ID.',
    reason:
      "An upgraded provider does this by itself, so it passes. But a Node's ID can never change, and the Node is left unmatched.",
    fix: 'replace the machine if it has a Node',
    check({ resource }, report, before) {
      const old = before?.resource.providerId;
      if (!old || !resource.providerId || isSameInstance(old, resource.providerId)) return;
      report(fieldOf(resource), "The provider ID changed, but a Node's cannot, so the two will no longer match", {
        onlyWarn: true,
      });
    },
  },
  {
    id: 'provider-id-duplicate',
    severity: 'error',
    when: 'audit',
    kinds: MACHINE_KINDS,
    summary: 'Two machines have the same provider ID.',
    reason: 'Both claim one Node, and deleting either drains it.',
    fix: 'find out which one owns the instance before deleting either',
    check({ resource, context }, report) {
      const twin = resource.type !== 'node' && resource.providerId ? context.inventory.twinOf(resource) : undefined;
      if (!twin) return;
      const message = `${mention(twin, resource, 'Another machine')} has the same provider ID`;
      report('spec.providerID', message, { restsOn: [keyOf(twin)] });
    },
  },
];
