// Decides which load balancers are provably a source's own.
import type { Summary } from '../../cloud/load-balancer.ts';
import { markOf } from '../../model/mark.ts';
import { getAll, type SurveyInput } from './surveyed.ts';

/** By slot. */
export type Ours = Map<string, Summary>;

/** Ids that we remember save a search, but it is the mark that proves. */
export async function findOurs(input: SurveyInput): Promise<Ours> {
  const { description, driver, ledger, prefix } = input;
  const hints = [...(ledger.loadBalancers ?? []), ...description.loadBalancers].map(({ id }) => id);
  const hinted = await getAll(driver, hints);
  const ours = assign(input, hinted);
  if (!input.thorough && description.loadBalancers.every(({ slot }) => ours.has(slot))) return ours;
  const searched = await driver.findMarked(prefix, input.notBefore);
  return assign(input, [...new Map([...hinted, ...searched].map((summary) => [summary.id, summary])).values()]);
}

function assign({ description, ledger, prefix }: SurveyInput, candidates: Summary[]): Ours {
  const remembered = ledger.loadBalancers ?? [];
  // An IBM cluster's slots are its load balancers' names, so one that has left the spec still shows its own.
  const slots = new Set([
    ...[...description.loadBalancers, ...remembered].map(({ slot }) => slot),
    ...(description.otherSlots ?? []),
    ...candidates.map(({ name }) => name),
  ]);
  const ours: Ours = new Map();
  for (const slot of slots) {
    const mark = markOf(prefix, slot);
    const marked = candidates.filter(({ marks }) => marks.includes(mark));
    const id = remembered.find((entry) => entry.slot === slot)?.id;
    const name = description.loadBalancers.find((wanted) => wanted.slot === slot)?.name ?? slot;
    // Somebody may have attached our security group, and with it the mark, to a load balancer of their own.
    const only = id === undefined && marked.length === 1 ? marked[0] : undefined;
    const summary = marked.find((it) => it.id === id) ?? marked.find((it) => it.name === name) ?? only;
    if (summary) ours.set(slot, summary);
  }
  return ours;
}
