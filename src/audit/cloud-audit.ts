// The part of an audit that `--cloud` adds.
import { desiredState } from '../desired/sources.ts';
import type { Resource } from '../model/read.ts';
import { evaluateCloud } from '../rules/cloud/evaluate.ts';
import { cloudViewOf, type Observations } from '../rules/cloud/view.ts';
import type { Context, Finding } from '../rules/finding.ts';
import type { Policy } from '../rules/policy.ts';
import { builtState, unobservedText } from './exposure/sources.ts';
import { noteOn } from './report.ts';

export class CloudAudit {
  readonly #unobserved: Resource[] = [];
  readonly #withoutGeneration: Resource[] = [];

  constructor(
    private readonly observations: Observations,
    private readonly policy: Policy,
  ) {}

  findingsOf(resource: Resource, context: Context): Finding[] {
    const { inventory, now, settings } = context;
    const withoutBackends = { inventory, now, settings, withoutBackends: true };
    const state = builtState(resource, withoutBackends);
    if (!state) return [];
    // The findings of a hosted cluster are reported once, on its HostedControlPlane if the input has that.
    const controlPlane =
      resource.kind === 'HostedCluster' && resource.type === 'hosted' && inventory.controlPlaneOf(resource);
    if (controlPlane && desiredState(controlPlane, withoutBackends)?.built) return [];
    const view = cloudViewOf(resource, state, this.observations);
    if (view.status === 'unobserved') this.#unobserved.push(resource);
    if (view.status === 'current' && resource.uid === '') this.#withoutGeneration.push(resource);
    return evaluateCloud({ resource, context, state, view }, this.policy);
  }

  /** What the findings so far do not say. */
  notes(): string[] {
    return [
      ...noteOn(this.#unobserved, unobservedText),
      ...noteOn(
        this.#withoutGeneration,
        (names) => `${names}: not exported from the cluster, so only the ports show whether the observation is current`,
      ),
    ];
  }
}
