// Applies the inline patches of a ClusterClass to one Template, as Cluster API's topology controller does.
import { fields, scalarText, text, texts, type Fields } from '../../model/json.ts';
import { quote } from '../../rules/wording.ts';
import { editAt, pointerSteps } from '../json-patch.ts';
import { ManifestError } from '../manifest/limits.ts';
import type { FailedPatch } from '../manifest/manifest.ts';
import { Anchors, yamlValue } from '../manifest/yaml-values.ts';
import { itemsOf, nearestPart, part, replaceValue, UNKNOWN, update, withEntries, type Traced } from '../traced.ts';
import { referenceTo } from './definitions.ts';
import { variableValue, type VariableScope } from './variables.ts';

export interface Patched {
  template: Traced;
  /** Whether any patch selects the Template. */
  changed: boolean;
  /** An external patch may add or change any field. */
  external: boolean;
  failures: FailedPatch[];
  /** What could not be rendered, and why. */
  unknowns: { at: Traced; message: string }[];
}

const GO_TEMPLATE = '{{';
const LIST_STEP = /^(?:\d+|-)$/;

function isExternal(patch: Traced): boolean {
  const { generateExtension, generatePatchesExtension } = fields(part(patch, 'external').value);
  return Boolean(generateExtension ?? generatePatchesExtension) && enabled(patch) !== false;
}

/** Undefined if only a Go template can tell. */
function enabled(patch: Traced): boolean | undefined {
  const condition = scalarText(part(patch, 'enabledIf').value);
  if (condition.includes(GO_TEMPLATE) || condition.includes('${')) return undefined;
  return condition === '' || condition.trim() === 'true';
}

function selects(selector: Fields, template: Fields, { group }: VariableScope): boolean {
  if (selector.kind !== template.kind || selector.apiVersion !== template.apiVersion) return false;
  const { infrastructureCluster, controlPlane, machineDeploymentClass } = fields(selector.matchResources);
  if (group?.builtin !== 'machineDeployment') return (group ? controlPlane : infrastructureCluster) === true;
  const name = scalarText(part(group.topology, 'class').value);
  return texts(fields(machineDeploymentClass).names).some(
    (it) =>
      it === name ||
      (it.startsWith('*') && name.endsWith(it.slice(1))) ||
      (it.endsWith('*') && name.startsWith(it.slice(0, -1))),
  );
}

/** `apiVersion` is that of the class's reference. Cluster API reads the Template in that version. */
export function applyClassPatches(template: Traced, apiVersion: unknown, scope: VariableScope): Patched {
  const patches = itemsOf(part(scope.clusterClass, 'spec', 'patches'));
  const lastExternal = patches.findLastIndex(isExternal);
  const result: Patched = { template, changed: false, external: lastExternal >= 0, failures: [], unknowns: [] };
  const type = { ...fields(template.value), ...(text(apiVersion) && { apiVersion }) };
  const className = quote(referenceTo(scope.clusterClass).name);
  for (const [index, patch] of patches.entries()) {
    const name = `patch ${quote(scalarText(part(patch, 'name').value))} of ClusterClass ${className}`;
    if (isExternal(patch)) {
      result.unknowns.push({ at: patch, message: `${name} is external, so only what inline patches write is checked` });
    }
    const isEnabled = enabled(patch);
    if (isEnabled === false) continue;
    const writer = { text: name, final: index > lastExternal };
    const operations = itemsOf(part(patch, 'definitions'))
      .filter((definition) => selects(fields(part(definition, 'selector').value), type, scope))
      .flatMap((definition) => itemsOf(part(definition, 'jsonPatches')));
    for (const operation of operations) {
      result.changed = true;
      if (isEnabled) apply({ ...operation, writer }, result, scope);
      else applyConditionally({ ...operation, writer }, result);
    }
  }
  return result;
}

const pathOf = (operation: Traced): string[] => pointerSteps(part(operation, 'path').value);

function leaveUnknown(operation: Traced, result: Patched, why: string): void {
  const path = scalarText(part(operation, 'path').value);
  result.unknowns.push({ at: operation, message: `${operation.writer?.text ?? ''} ${why}, so ${path} is not checked` });
}

/** An operation that may or may not run makes its field unknown, and a list too if it would shift the items. */
function applyConditionally(operation: Traced, result: Patched): void {
  leaveUnknown(operation, result, 'has a Go template in enabledIf');
  const path = pathOf(operation);
  const shifts = part(operation, 'op').value !== 'replace' && /^\d+$/.test(path.at(-1) ?? '');
  const unknown = replaceValue(operation, UNKNOWN);
  const op = path.at(-1) === '-' ? 'add' : 'replace';
  result.template = edit(result.template, op, shifts ? path.slice(0, -1) : path, unknown) ?? result.template;
}

function apply(operation: Traced, result: Patched, scope: VariableScope): void {
  const fail = (why: string): void => {
    const field = operation.place.path
      .join('.')
      .replace(/\.(\d+)/g, '[$1]')
      .replace(/^.*?(?=spec\.)/, '');
    result.failures.push({ at: operation, field, message: `The ${operation.writer?.text ?? ''} ${why}` });
  };
  const op = scalarText(part(operation, 'op').value);
  const { variable, template } = fields(part(operation, 'valueFrom').value);
  let value: Traced | undefined = part(operation, 'value');
  if (op !== 'remove' && text(variable)) {
    value = variableValue(scalarText(variable), scope, operation);
    if (!value) fail(`reads the variable ${quote(scalarText(variable))}, which is not set and has no default`);
    else if (value.value === UNKNOWN) leaveUnknown(operation, result, 'reads a variable that the files do not set');
  } else if (op !== 'remove' && text(template)) {
    value = replaceValue(part(operation, 'valueFrom', 'template'), constantIn(scalarText(template)));
    if (value.value === UNKNOWN) leaveUnknown(operation, result, 'uses a Go template');
  }
  value ??= replaceValue(operation, UNKNOWN);
  const patched = edit(result.template, op, pathOf(operation), { ...value, writer: value.writer ?? operation.writer });
  if (patched) result.template = patched;
  else fail(`cannot ${op} ${scalarText(part(operation, 'path').value)}, as the Template has no such list or item`);
}

/** A template without actions is plain YAML. */
function constantIn(template: string): unknown {
  try {
    return template.includes(GO_TEMPLATE) ? UNKNOWN : yamlValue(template, new Anchors(template.length));
  } catch (error) {
    if (error instanceof ManifestError) return UNKNOWN;
    throw error;
  }
}

/** The providers' webhooks add mappings that the file lacks, so only a missing list or item is certain to fail. */
function edit(template: Traced, op: string, path: string[], value: Traced): Traced | undefined {
  const edited = editAt(template, op, path, value);
  if (edited) return edited;
  const missing = path.findIndex((_, index) => !nearestPart(template, path.slice(0, index + 1)).exact);
  if (missing < 0 || path.slice(missing).some((step) => LIST_STEP.test(step))) return undefined;
  if (op === 'remove') return template;
  const created = (old: Traced): Traced => update(withEntries(old, []), path.slice(missing + 1), () => value);
  return update(template, path.slice(0, missing + 1), created);
}
