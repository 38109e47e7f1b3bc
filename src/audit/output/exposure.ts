// The formats of `lbwarden exposure`.
import { keyText } from '../../model/object.ts';
import { counted, printable } from '../../model/text.ts';
import type { ExposureReport } from '../exposure/report.ts';
import { admittedText, observedText, type Observed } from '../exposure/observed.ts';
import { isPublic, observedOf, type Row } from '../exposure/rows.ts';
import { clientsText, portText } from '../exposure/sources.ts';
import { groupBy } from '../group-by.ts';
import { clusterText } from '../report.ts';
import { jsonText, remarksOf } from './json.ts';
import type { Text } from './write.ts';

export const EXPOSURE_FORMATS = { text: renderTable, json: renderJson, csv: renderCsv };

/** A longer cell shifts the rest of its own line, so that it does not widen every other. */
const MAX_COLUMN_WIDTH = 64;
/** The table names this many backends of a listener. JSON and CSV name all. */
const MAX_BACKENDS = 3;

/** Each column's heading and the function that gives its cell. */
type Columns<Cell> = Record<string, (row: Row) => Cell>;

const backendNames = ({ listener }: Row): string[] => listener.backends.map(({ name }) => name);

function backendsText(row: Row): string {
  const { backends, selects, observed } = row.listener;
  if (backends.length > 0) return namesText(row);
  return selects.startsWith('no ') || observed?.stray ? selects : `${selects} (none found)`;
}

function namesText({ listener: { backends } }: Row): string {
  if (backends.length === 0) return 'none found';
  const names = backends.slice(0, MAX_BACKENDS).map(({ name }) => name);
  return names.join(', ') + (backends.length > names.length ? ` and ${backends.length - names.length} more` : '');
}

/** In a change, a cell that differs also shows its old text. */
function withOld(cell: (row: Row) => string): (row: Row) => string {
  return (row) => {
    const text = cell(row);
    const old = row.before ? cell(row.before) : text;
    return old === text ? text : `${text} (was ${old})`;
  };
}

function accessText({ loadBalancer, listener }: Row): string {
  const word = (isPublic: boolean): string => (isPublic ? 'public' : 'private');
  const actual = listener.observed?.public ?? loadBalancer.public;
  return actual === loadBalancer.public ? word(actual) : `${word(actual)} (spec: ${word(loadBalancer.public)})`;
}

/** A listener that a change adds has no observation. */
function ofCloud(text: (observed: Observed) => string): (row: Row) => string {
  return (row) => {
    const observed = observedOf(row);
    return observed ? text(observed) : '-';
  };
}

function tableColumns({ isChange, withCloud, rows }: ExposureReport): Columns<string> {
  const showsSelection = rows.some(({ listener, before }) => before && before.listener.selects !== listener.selects);
  return {
    ...(isChange && { CHANGE: ({ change = '' }) => change }),
    NAMESPACE: ({ source }) => source.resource.namespace,
    SOURCE: ({ source: { resource } }) => `${resource.kind}/${resource.name}`,
    'LOAD BALANCER': ({ loadBalancer }) => loadBalancer.name,
    ACCESS: withOld(accessText),
    PORT: withOld(({ listener }) => portText(listener)),
    FROM: withOld(({ loadBalancer, listener }) => clientsText(loadBalancer, listener)),
    ...(withCloud && { 'CLOUD ADMITS': ofCloud(admittedText), 'CLOUD STATE': ofCloud(observedText) }),
    ...(showsSelection && { SELECTS: withOld(({ listener }) => listener.selects) }),
    BACKENDS: showsSelection ? withOld(namesText) : withOld(backendsText),
    // Rows of two overlays would otherwise look alike.
    ...(hasRepeatedSource(rows) && { FILE: ({ source }) => source.file ?? '' }),
  };
}

function hasRepeatedSource(rows: Row[]): boolean {
  const sources = [...new Set(rows.map(({ source }) => source))];
  return new Set(sources.map(({ resource }) => keyText(resource))).size < sources.length;
}

function* renderTable(report: ExposureReport): Text {
  const { rows, cluster, scope } = report;
  if (cluster) yield `${printable(`Listeners of ${scope}: ${clusterText(cluster)}`)}\n\n`;
  if (rows.length > 0) {
    const columns = tableColumns(report);
    const cells = Object.values(columns);
    const widths = Object.entries(columns).map(([heading, cell], index) => {
      if (index === cells.length - 1) return 0;
      const widest = rows.reduce((most, row) => Math.max(most, cell(row).length), heading.length);
      return Math.min(widest, MAX_COLUMN_WIDTH);
    });
    const line = (texts: string[]): string =>
      `${printable(texts.map((text, index) => text.padEnd(widths[index] ?? 0)).join('  '))}\n`;
    yield line(Object.keys(columns));
    for (const row of rows) yield line(cells.map((cell) => cell(row)));
    yield '\n';
  }
  const { length } = report.problems;
  yield `${totalsText(report)}${length > 0 ? ` The list is incomplete: ${counted(length, 'problem')}.` : ''}\n`;
}

function totalsText({ rows, isChange }: ExposureReport): string {
  if (rows.length === 0) return isChange ? 'No listener is opened, closed or changed.' : 'No listeners.';
  const groups = groupBy(rows, (row) => row.change ?? (isPublic(row) ? 'public' : 'private'));
  const counts = Array.from(groups, ([name, { length }]) => `${length} ${name}`);
  return `${counted(rows.length, 'listener')}: ${counts.join(', ')}.`;
}

function renderJson(report: ExposureReport): Text {
  return jsonText(
    { cluster: report.cluster, listeners: jsonRows(report.rows), ...remarksOf(report) },
    { linePerItem: true },
  );
}

function* jsonRows(rows: Row[]): Generator<object> {
  for (const row of rows) {
    const { source, loadBalancer, listener, change, before } = row;
    const { kind, namespace, name } = source.resource;
    yield {
      change,
      kind,
      namespace,
      name,
      loadBalancer: loadBalancer.name,
      public: loadBalancer.public,
      port: listener.port,
      lastPort: listener.lastPort,
      protocol: listener.protocol,
      sourceRanges: listener.sourceRanges,
      securityGroups: loadBalancer.securityGroups.length > 0 ? loadBalancer.securityGroups : undefined,
      backends: backendNames(row),
      selects: listener.selects,
      file: source.file,
      observed: observedOf(row),
      before: before && {
        public: before.loadBalancer.public,
        lastPort: before.listener.lastPort,
        sourceRanges: before.listener.sourceRanges,
        securityGroups: before.loadBalancer.securityGroups,
        backends: backendNames(before),
        selects: before.listener.selects,
      },
    };
  }
}

type CsvValue = string | number | boolean | string[] | undefined;

function csvColumns({ isChange, withCloud }: ExposureReport): Columns<CsvValue> {
  return {
    ...(isChange && { change: ({ change }) => change }),
    kind: ({ source }) => source.resource.kind,
    namespace: ({ source }) => source.resource.namespace,
    name: ({ source }) => source.resource.name,
    loadBalancer: ({ loadBalancer }) => loadBalancer.name,
    public: ({ loadBalancer }) => loadBalancer.public,
    port: ({ listener }) => listener.port || undefined,
    protocol: ({ listener }) => listener.protocol,
    sourceRanges: ({ listener }) => listener.sourceRanges,
    backends: backendNames,
    selects: ({ listener }) => listener.selects,
    securityGroups: ({ loadBalancer }) => loadBalancer.securityGroups,
    file: ({ source }) => source.file,
    lastPort: ({ listener }) => listener.lastPort,
    ...(withCloud && {
      observation: (row) => observedOf(row)?.status,
      observedState: (row) => observedOf(row)?.state,
      observedPublic: (row) => observedOf(row)?.public,
      observedSourceRanges: (row) => ofCloud(admittedText)(row).split(', '),
      stray: (row) => observedOf(row)?.stray,
      serving: (row) => observedOf(row)?.serving,
      healthyMembers: (row) => observedOf(row)?.healthyMembers,
    }),
    ...(isChange && {
      publicBefore: ({ before }) => before?.loadBalancer.public,
      sourceRangesBefore: ({ before }) => before?.listener.sourceRanges,
      backendsBefore: ({ before }) => before && backendNames(before),
      selectsBefore: ({ before }) => before?.listener.selects,
      securityGroupsBefore: ({ before }) => before?.loadBalancer.securityGroups,
      lastPortBefore: ({ before }) => before?.listener.lastPort,
    }),
  };
}

function* renderCsv(report: ExposureReport): Text {
  const columns = csvColumns(report);
  const cells = Object.values(columns);
  yield `${Object.keys(columns).join(',')}\n`;
  for (const row of report.rows) yield `${cells.map((cell) => csvField(cell(row))).join(',')}\n`;
}

/** Most fields need neither quotes nor escapes. */
const PLAIN_FIELD = /^(?:\w[\w ./=-]*)?$/;
/** A spreadsheet runs a cell that starts like this as a formula. Where `;` is the separator, one may start after it. */
const FORMULA_START = /(?<=^|;)(?=[\s"]*[=+\-@\uFF1D\uFF0B\uFF0D\uFF20])/g;

function csvField(value: CsvValue): string {
  const text = Array.isArray(value) ? value.join(' ') : String(value ?? '');
  if (PLAIN_FIELD.test(text)) return text;
  return `"${printable(text).replace(FORMULA_START, "'").replaceAll('"', '""')}"`;
}
