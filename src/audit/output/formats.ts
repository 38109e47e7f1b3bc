// The formats of `lbwarden audit`. Only the chosen one is loaded.
import { printable } from '../../model/text.ts';
import type { ExposureSettings } from '../exposure/sources.ts';
import { problemText, type AuditSettings, type Report } from '../report.ts';
import { writeOutput, type Text } from './write.ts';

const RENDERERS = {
  text: async () => (await import('./text.ts')).renderText,
  json: async () => (await import('./json.ts')).renderJson,
  sarif: async () => (await import('./sarif.ts')).renderSarif,
  junit: async () => (await import('./junit.ts')).renderJunit,
  openreports: async () => (await import('./openreports.ts')).renderOpenReports,
  html: async () => (await import('./html.ts')).renderHtml,
} satisfies Record<string, () => Promise<(report: Report) => Text>>;

export type Format = keyof typeof RENDERERS;

export const FORMATS = Object.keys(RENDERERS) as Format[];

/** The `picture` setting that an audit needs for this format. */
export async function pictureFor(format: Format, context: ExposureSettings): Promise<AuditSettings['picture']> {
  return format === 'html' ? (await import('../picture.ts')).pictures(context) : undefined;
}

/** Writes the report to standard output, and its notes and problems to standard error. */
export async function printReport(report: Report, format: Format): Promise<void> {
  const render = await RENDERERS[format]();
  await writeOutput(render(report));
  printRemarks(report);
}

export function printRemarks({ notes, problems }: Pick<Report, 'notes' | 'problems'>): void {
  const lines = [...notes.map((note) => `note: ${note}`), ...problems.map(problemText)];
  for (const line of lines) console.error(`lbwarden: ${printable(line)}`);
}
