// Which machines a listener of an IBM cluster gets. The agent and the audit's report both ask here.
import type { Listener } from './ibm-entry.ts';
import type { Inventory } from './inventory.ts';
import type { InfraMachine } from './read.ts';
import { matches, selectorText } from './selector.ts';

/**
 * `listener` is undefined for the API listener that the provider adds. No selector means the control plane, but a VPC
 * machine that lists its own pools joins those alone. Deleting machines are left out.
 */
export function selectedMachines(
  listener: Listener | undefined,
  machines: readonly InfraMachine[],
  inventory: Inventory,
): InfraMachine[] {
  const selector = listener?.selector;
  const isSelected = (machine: InfraMachine): boolean =>
    selector && (selector.requirements.length > 0 || selector.problems.length > 0)
      ? matches(selector, machine.labels)
      : machine.memberships.length === 0 && inventory.isControlPlane(machine);
  return machines.filter((machine) => !machine.deleting && isSelected(machine));
}

export function selectionText(listener: Listener | undefined): string {
  const selector = selectorText(listener?.selector);
  return selector ? `machines with ${selector}` : 'control plane machines';
}
