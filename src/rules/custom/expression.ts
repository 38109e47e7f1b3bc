// Compiles the CEL of a custom rule. Only loading a policy imports this file, and with it the two libraries.
import { Environment, type ASTNode } from '@marcbachmann/cel-js';
import { RE2JS } from 're2js';
import { cidrContains, cidrFamily } from '../../model/cidr.ts';
import { nearest, quote } from '../wording.ts';
import { celErrorText, type CustomRule, type Expression } from './rule.ts';
import {
  BackendValue,
  BudgetExceeded,
  FIELDS,
  ListenerValue,
  LoadBalancerValue,
  SourceValue,
  type Budget,
} from './variables.ts';

/** The instructions of a compiled pattern. Matching takes at worst this many steps for each character. */
const MAX_PATTERN_SIZE = 2000;
/** Matching seldom runs more than a few instructions for each character, so the worst case is charged at a discount. */
const INSTRUCTIONS_PER_UNIT = 4;
/** Starting an expression takes about as long as this many steps. */
const CALL_COST = 5;
/** Creating an error takes about as long as this many steps. */
const ERROR_COST = 500;
/** Parsing two CIDR blocks takes about as long as this many steps. */
const CIDR_COST = 30;
/** Scanning this many characters of a string takes about one step. */
const CHARACTERS_PER_UNIT = 16;
/** With an argument that an object's author chooses, these take more than linear time or memory. */
const NEED_LITERALS = new Set(['matches', 'lastIndexOf', 'join', 'duration', 'timestamp']);
const ACCESS = new Set(['.', '.?', '[]', '[?]']);
const LIKE_CIDR = /^\s*\d+\.[\d.]+\/\d+\s*$/;
/** The fields that have only a few values. */
const VALUES = new Map([
  ['LoadBalancer.cloud', ['ibm', 'aws']],
  ['Listener.protocol', ['tcp', 'udp', 'sctp', 'http', 'https']],
]);
const WORD_OPERATOR = /\s(?:and|or)\s|\bnot\s/i;
const EXCEEDED = new BudgetExceeded();

/** The part of the library's interpreter through which every node is evaluated. */
interface Evaluator {
  run: (node: ASTNode, scope: unknown) => unknown;
  tryEval: (node: ASTNode, scope: unknown) => unknown;
}
type Evaluable = ASTNode & { evaluate: (evaluator: Evaluator, node: ASTNode, scope: unknown) => unknown };
interface Checker {
  check: (node: ASTNode, scope: unknown) => { name: string };
  getType: (name: string) => unknown;
}

/** Evaluation is synchronous, so one variable can hold the budget of the expression that is running. */
let budget: Budget = { left: 0 };
/** Nodes whose value is only looked into or compared with a literal, which costs the same at any size. */
const notScanned = new WeakSet<ASTNode>();

function spend(units: number): void {
  if ((budget.left -= units) < 0) throw EXCEEDED;
}

function sizeOf(value: unknown): number {
  if (typeof value === 'string') return value.length / CHARACTERS_PER_UNIT;
  if (typeof value !== 'object' || value === null) return 0;
  if (Array.isArray(value) || value instanceof Uint8Array) return value.length;
  return value instanceof Map ? value.size : 0;
}

/**
 * The library has no cost limit. This charges each step, and the size of each value, which pays in advance for the
 * operator that takes that value.
 */
function meter(evaluator: Evaluator): void {
  evaluator.run = (node, scope) => {
    const value = (node as Evaluable).evaluate(evaluator, node, scope);
    const size = sizeOf(value);
    spend(size < 8 || notScanned.has(node) ? 1 : Math.ceil(size));
    return value;
  };
  evaluator.tryEval = (node, scope) => {
    try {
      return evaluator.run(node, scope);
    } catch (error) {
      spend(ERROR_COST);
      return error;
    }
  };
}

/** A macro takes precedence over the library's function, which would use JavaScript's backtracking engine. */
function linearMatches(subject: ASTNode, argument: ASTNode | undefined): object {
  if (argument?.op !== 'value' || typeof argument.args !== 'string') {
    throw new Error('the argument of matches() must be a string literal');
  }
  const pattern = RE2JS.compile(argument.args);
  if (pattern.programSize() > MAX_PATTERN_SIZE) throw new Error('the regular expression is too large');
  const costOfCharacter = pattern.programSize() / INSTRUCTIONS_PER_UNIT;
  return {
    async: false,
    typeCheck(checker: Checker, _macro: unknown, scope: unknown): unknown {
      const { name } = checker.check(subject, scope);
      if (name !== 'string' && name !== 'dyn') throw new Error(`matches() takes a string, not ${name}`);
      return checker.getType('bool');
    },
    evaluate(evaluator: Evaluator, _macro: unknown, scope: unknown): boolean {
      const text = evaluator.run(subject, scope);
      if (typeof text !== 'string') throw new Error('matches() takes a string');
      spend(Math.ceil(text.length * costOfCharacter));
      return pattern.test(text);
    },
  };
}

function meteredCidrContains(outer: string, inner: string): boolean {
  spend(CIDR_COST);
  return cidrContains(outer, inner);
}

function createEnvironment(target: CustomRule['for']): Environment {
  type Call = { receiver: ASTNode; args: [ASTNode, ASTNode?] };
  const environment = new Environment({ enableOptionalTypes: true })
    .registerType('Source', { ctor: SourceValue, fields: FIELDS.Source })
    .registerType('Backend', { ctor: BackendValue, fields: FIELDS.Backend })
    .registerType('Listener', { ctor: ListenerValue, fields: FIELDS.Listener })
    .registerType('LoadBalancer', { ctor: LoadBalancerValue, fields: FIELDS.LoadBalancer })
    .registerVariable('source', 'Source')
    .registerVariable('loadBalancer', 'LoadBalancer')
    // The parser finds a macro by name alone. The receiver's type only keeps its signature from clashing.
    .registerFunction('Source.matches(ast): bool', ({ receiver, args }: Call) => linearMatches(receiver, args[0]))
    .registerFunction('matches(ast, ast): bool', ({ args }: Call) => linearMatches(args[0], args[1]))
    .registerFunction('cidrContains(string, string): bool', meteredCidrContains, { async: false });
  if (target === 'listener') environment.registerVariable('listener', 'Listener');
  // Only a macro is handed the interpreter.
  environment.registerFunction('meter(ast): bool', () => ({
    typeCheck: (checker: Checker) => checker.getType('bool'),
    evaluate: (evaluator: Evaluator) => (meter(evaluator), true),
  }));
  environment.evaluate('meter(0)');
  return environment;
}

const environments: Partial<Record<CustomRule['for'], Environment>> = {};

function* nodesOf(value: unknown): Generator<ASTNode> {
  if (Array.isArray(value)) for (const item of value) yield* nodesOf(item);
  else if (typeof value === 'object' && value !== null && 'op' in value) {
    yield value as ASTNode;
    yield* nodesOf((value as ASTNode).args);
  }
}

/** Empty for a node that the type checker has not reached. */
function typeOf(node: ASTNode): string {
  return (node as { checkedType?: { name: string } }).checkedType?.name ?? '';
}

function checkCall(node: ASTNode): void {
  if (node.op !== 'call' && node.op !== 'rcall') return;
  const name = node.args[0];
  const last = (node.op === 'call' ? node.args[1] : node.args[2]).at(-1);
  if (name === 'meter') throw new Error('there is no function meter()');
  if (NEED_LITERALS.has(name) && last && last.op !== 'value') {
    throw new Error(`the argument of ${name}() must be a literal`);
  }
}

/** The type checker lets an unknown field pass in `has()` and after `.?`, where it would be absent for ever. */
function checkField(node: ASTNode): void {
  if (node.op !== '.' && node.op !== '.?') return;
  const [owner, field] = node.args;
  const type = typeOf(owner);
  if (!Object.hasOwn(FIELDS, type)) return;
  const known = Object.keys(FIELDS[type as keyof typeof FIELDS]);
  if (!known.includes(field)) {
    throw new Error(`unknown field ${quote(field)}; the nearest is "${nearest(field, known)}"`);
  }
}

const literalsIn = (node: ASTNode): unknown[] =>
  (node.op === 'list' ? node.args : [node]).flatMap((it) => (it.op === 'value' ? [it.args] : []));

/** A mistyped block contains nothing, so the rule would deny every object, or none. */
function checkCidrLiterals(nodes: readonly ASTNode[]): void {
  const calls = nodes.flatMap((it) => (it.op === 'call' && it.args[0] === 'cidrContains' ? [it.args[1]] : []));
  if (calls.length === 0) return;
  // A block may also reach the function from a list, through the variable of a macro.
  const lists = nodes.filter(({ op }) => op === 'list').map(literalsIn);
  const listed = lists.filter((list) => list.some((it) => LIKE_CIDR.test(String(it))));
  const blocks = [...calls.flat().flatMap(literalsIn), ...listed.flat()];
  const bad = blocks.find((it) => typeof it === 'string' && cidrFamily(it) !== 4);
  if (typeof bad === 'string') {
    throw new Error(`cidrContains() takes IPv4 CIDR blocks such as "192.0.2.0/24", not ${quote(bad)}`);
  }
}

/** A comparison with a value that the field never has would also deny every object, or none. */
function checkComparison(node: ASTNode): void {
  if (node.op !== '==' && node.op !== '!=' && node.op !== 'in') return;
  const access = node.args.find(({ op }) => op === '.');
  if (access?.op !== '.') return;
  const [owner, field] = access.args;
  const known = VALUES.get(`${typeOf(owner)}.${field}`);
  const bad = node.args.flatMap(literalsIn).find((it) => typeof it === 'string' && known?.includes(it) === false);
  if (known && typeof bad === 'string') throw new Error(`${field} is never ${quote(bad)}; use ${known.join(', ')}`);
}

function markNotScanned(node: ASTNode): void {
  if (ACCESS.has(node.op)) notScanned.add((node.args as [ASTNode])[0]);
  if (node.op === 'in' && typeOf(node.args[1]).startsWith('map')) notScanned.add(node.args[1]);
  if ((node.op === '==' || node.op === '!=') && node.args.some(({ op }) => op === 'value')) {
    for (const side of node.args) notScanned.add(side);
  }
}

function parse(text: string, target: CustomRule['for']): ReturnType<Environment['parse']> {
  try {
    return (environments[target] ??= createEnvironment(target)).parse(text);
  } catch (error) {
    if (!WORD_OPERATOR.test(text)) throw error;
    throw new Error(`${celErrorText(error)}; CEL writes and, or and not as &&, || and !`, { cause: error });
  }
}

/** Throws when the text is not a boolean expression over the rule's variables. */
export function compileExpression(text: string, target: CustomRule['for']): Expression {
  const program = parse(text, target);
  const { error, type } = program.check();
  const nodes = [...nodesOf(program.ast)];
  for (const node of nodes) {
    checkCall(node);
    checkField(node);
    checkComparison(node);
    markNotScanned(node);
  }
  checkCidrLiterals(nodes);
  if (error && celErrorText(error) === 'Unknown variable: listener') {
    throw new Error('the variable listener needs `for: listener`; this rule can read loadBalancer.listeners');
  }
  if (error) throw error;
  if (type !== 'bool') throw new Error(`the result must be a bool, not ${type ?? 'unknown'}`);
  return {
    text,
    readsBackends: text.includes('backends'),
    holds(variables, granted) {
      budget = granted;
      spend(CALL_COST);
      return program(variables) === true;
    },
  };
}
