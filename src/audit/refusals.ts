// Says why a part of a file cannot be evaluated.
import { fields, isFields, type Fields } from '../model/json.ts';
import { findKind, KINDS } from '../model/kinds.ts';
import { GENERATING_KINDS, isGeneratingKind } from './kinds.ts';
import type { ManifestError } from './manifest/limits.ts';
import type { SourceText } from './manifest/source-text.ts';
import type { Mapping } from './manifest/yaml-values.ts';
import type { Problem } from './report.ts';

const TEMPLATE = /(?<!\$)\{\{|\{%/;
const OUR_GROUPS = /^(?:(?:infrastructure\.)?cluster\.x-k8s\.io|hypershift\.openshift\.io)\//;
const BY_LOWER_CASE = new Map([...Object.keys(KINDS), ...GENERATING_KINDS].map((kind) => [kind.toLowerCase(), kind]));

/** The parser stops at or soon after these, and its own words do not point to them. */
const LIKELY_CAUSES: [RegExp, string][] = [
  [TEMPLATE, 'if this is a template, audit its rendered output'],
  [/^```/m, 'remove the Markdown fence'],
  [/\u00a0/, 'replace the no-break spaces here with plain ones'],
  [/^[ \t]*\/[/*]/m, 'JSON has no comments'],
];
/** A few lines. */
const NEARBY = 200;

interface Refusal {
  field: string;
  message: string;
}

export function unparsable(source: SourceText, { message, offset }: ManifestError): Problem {
  const nearby = source.text.slice(Math.max(offset - NEARBY, 0), offset + NEARBY);
  const advice = LIKELY_CAUSES.filter(([sign]) => sign.test(nearby)).map(([, words]) => words);
  return {
    file: source.name,
    ...source.position(offset),
    helmSource: source.helmSourceAt(offset),
    message: [`cannot be parsed: ${message}`, ...advice].join('; '),
  };
}

/** Why kubectl would refuse what is plainly meant as an object of ours, which would otherwise pass for clean. */
export function refusalOf(object: Mapping): Refusal | undefined {
  const { apiVersion, kind, metadata } = object;
  if (typeof apiVersion !== 'string' || apiVersion === '') {
    const ours = typeof kind === 'string' && Object.hasOwn(KINDS, kind) && metadata !== undefined;
    return ours ? { field: 'kind', message: `this ${kind} has no apiVersion` } : undefined;
  }
  if (typeof kind !== 'string' || kind === '') {
    const ours = OUR_GROUPS.test(apiVersion) || (apiVersion === 'v1' && metadata !== undefined);
    return ours ? { field: 'apiVersion', message: 'this object has no kind' } : undefined;
  }
  if (!findKind(apiVersion, kind)) return isGeneratingKind(object) ? badLabel(object) : misspelt(apiVersion, kind);
  for (const key in object) {
    if (key.startsWith('\u00a0')) return { field: key, message: 'this line is indented with no-break spaces' };
  }
  if (!isFields(metadata) || !(metadata.name ?? metadata.generateName)) {
    return { field: 'metadata', message: `this ${kind} has no metadata.name` };
  }
  const field = notText(metadata);
  return field === undefined ? undefined : notAString(field);
}

/** An unquoted `yes` or `017` is not the text that its author meant, and the API server refuses it as a label. */
function badLabel({ spec }: Mapping): Refusal | undefined {
  const key = fields(spec).machineTemplate ? 'machineTemplate' : 'template';
  const field = notText(fields(fields(fields(spec)[key]).metadata));
  return field === undefined ? undefined : notAString(`spec.${key}.${field}`);
}

const notAString = (field: string): Refusal => ({
  field,
  message: `${field} is not a string; put the value in quotes`,
});

function misspelt(apiVersion: string, kind: string): Refusal | undefined {
  const meant = BY_LOWER_CASE.get(kind.toLowerCase());
  if (meant === undefined || !(findKind(apiVersion, meant) ?? isGeneratingKind({ apiVersion, kind: meant })))
    return undefined;
  return { field: 'kind', message: `there is no kind ${kind}; write ${meant}` };
}

function notText(metadata: Fields): string | undefined {
  const isText = (value: unknown): boolean => typeof (value ?? '') === 'string';
  if (!isText(metadata.name)) return 'metadata.name';
  if (!isText(metadata.namespace)) return 'metadata.namespace';
  for (const name of ['labels', 'annotations']) {
    const map = metadata[name];
    if (!isFields(map)) continue;
    for (const key in map) if (!isText(map[key])) return `metadata.${name}[${key}]`;
  }
  return undefined;
}
