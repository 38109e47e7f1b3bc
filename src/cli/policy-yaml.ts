import { loadAll, YAMLException } from 'js-yaml';
import { Locator } from '../audit/manifest/locate.ts';
import { SourceText } from '../audit/manifest/source-text.ts';
import { parsePolicy } from '../rules/parse-policy.ts';
import type { Policy } from '../rules/policy.ts';

/** Enough to mend a file by. A file that is no policy at all would otherwise fill the screen. */
const MAX_PROBLEMS_SHOWN = 20;
/** Each alias is checked again wherever it stands, so their number bounds the work. */
const MAX_ALIASES = 10_000;
const REQUIRE_KEY = /^[\s-]*require:/;
/** YAML takes an unquoted `!` for a tag. It drops one that a space follows, which would reverse the rule. */
const UNQUOTED_NEGATION = /^(?:[ -]*|[^#\n]*[{,] *)require:\s+!(?!!str\s)/m;
const QUOTE_IT = 'put the whole expression in double quotes';

function refuseUnquotedNegation({ name, text }: SourceText): void {
  const found = text.includes('customRules') ? UNQUOTED_NEGATION.exec(text) : null;
  if (!found) return;
  const line = text.slice(0, found.index + found[0].length).split('\n').length;
  throw new Error(`${name}:${line}: YAML reads a leading "!" as a tag; ${QUOTE_IT}`);
}

function parseYaml(source: SourceText): unknown {
  const { name, text } = source;
  refuseUnquotedNegation(source);
  try {
    const documents = loadAll(text, { maxAliases: MAX_ALIASES }).filter((document) => document !== null);
    if (documents.length > 1) throw new Error(`${name}: a policy is one YAML document, and this file has more`);
    return documents[0];
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const index = error.mark?.line ?? 0;
    const hint = REQUIRE_KEY.test(text.split('\n')[index] ?? '') ? `; if it is valid CEL, ${QUOTE_IT}` : '';
    throw new Error(`${name}:${index + 1}: ${error.reason}${hint}`, { cause: error });
  }
}

/** Throws an Error with a line for each fault, in the form `file:line: message`. */
export function policyFromYaml(file: string, bytes: Uint8Array): Policy {
  const source = new SourceText(file, bytes);
  const parsed = parsePolicy(parseYaml(source));
  if (!Array.isArray(parsed)) return parsed;
  const locator = new Locator();
  const lines = parsed.slice(0, MAX_PROBLEMS_SHOWN).map(({ path, message }) => {
    const { line } = locator.position({ source, place: { start: 0, end: source.text.length, path } }, '');
    return { line, text: `${file}:${line}: ${message}` };
  });
  throw new Error(
    lines
      .sort((a, b) => a.line - b.line)
      .map(({ text }) => text)
      .join('\n'),
  );
}
