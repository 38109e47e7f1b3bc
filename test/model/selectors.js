import fc from 'fast-check';

const text = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 4 }).map((parts) => parts.join(''));
const often = (usual, odd) => fc.oneof({ arbitrary: usual, weight: 5 }, odd);
const PIECES = [
  'a',
  'Z',
  '0',
  '-',
  '_',
  '.',
  '/',
  ' ',
  'é',
  '\n',
  'x.io/',
  'a'.repeat(31),
  'a'.repeat(62),
  'b.'.repeat(126),
];

const key = often(fc.constantFrom('a', 'b', 'x.io/a'), text(...PIECES));
const value = often(fc.constantFrom('', '1', '2'), text(...PIECES));
const expression = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.record({
      key,
      operator: fc.constantFrom('In', 'NotIn'),
      values: fc.array(value, { minLength: 1, maxLength: 2 }),
    }),
  },
  { weight: 2, arbitrary: fc.record({ key, operator: fc.constantFrom('Exists', 'DoesNotExist') }) },
  fc.record({
    key,
    operator: fc.constantFrom('In', 'NotIn', 'Exists', 'DoesNotExist', 'in', 'Gt', '=', ''),
    values: fc.array(value, { maxLength: 1 }),
  }),
);

/** About half are valid. The rest sit close to the limits of the syntax. */
export const anySelector = fc.record(
  { matchLabels: fc.dictionary(key, value, { maxKeys: 2 }), matchExpressions: fc.array(expression, { maxLength: 3 }) },
  { requiredKeys: [] },
);
