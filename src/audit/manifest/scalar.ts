export type Scalar = string | number | boolean | null;

const spellings = (value: Scalar, words: string): [string, Scalar][] => words.split(' ').map((word) => [word, value]);

const WORDS = new Map([
  ...spellings(true, 'y Y yes Yes YES on On ON true True TRUE'),
  ...spellings(false, 'n N no No NO off Off OFF false False FALSE'),
  ...spellings(null, '~ null Null NULL'),
  ['', null],
]);
const LONGEST_WORD = 'false'.length;

const OCTAL = /^0[0-7]+$/;
const PREFIXED = /^0(?:x[\da-f]+|o[0-7]+|b[01]+)$/i;
const DECIMAL = /^(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;

/**
 * The value of an unquoted scalar in kubectl's dialect of YAML 1.1, which is go-yaml's: `no` is false and `017` is 15,
 * but `1:30` and `2001-01-01` are strings.
 */
export function plainScalar(text: string): Scalar {
  const first = text.charCodeAt(0);
  // From `+` to `9`: signs, the point and digits.
  if (first >= 0x2b && first <= 0x39) return numberIn(text) ?? text;
  if (text.length > LONGEST_WORD) return text;
  const word = WORDS.get(text);
  return word === undefined ? text : word;
}

function numberIn(text: string): number | undefined {
  const digits = text.replace(/^[-+]|_/g, '');
  let size = NaN;
  if (OCTAL.test(digits)) size = parseInt(digits, 8);
  else if (DECIMAL.test(digits) || PREFIXED.test(digits)) size = Number(digits);
  if (!Number.isFinite(size)) return undefined;
  return text.startsWith('-') ? 0 - size : size;
}
