const FIGURE = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });

/** Prints a Markdown heading and table. Numbers get three significant digits. */
export function printTable(title, header, rows) {
  const line = (cells) =>
    `| ${cells.map((cell) => (typeof cell === 'number' ? FIGURE.format(cell) : cell)).join(' | ')} |`;
  console.log([`### ${title}`, '', line(header), line(header.map(() => '---')), ...rows.map(line), ''].join('\n'));
}
