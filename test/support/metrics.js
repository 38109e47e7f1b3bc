/** The samples of one metric in Prometheus' text format, as `{labels, value}`. */
export function samples(text, metric) {
  return Array.from(text.matchAll(new RegExp(`^${metric}(?:\\{(.*)\\})? (\\S+)$`, 'gm')), ([, labels = '', value]) => ({
    labels: Object.fromEntries(Array.from(labels.matchAll(/(\w+)="([^"]*)"/g), (pair) => pair.slice(1))),
    value: Number(value),
  }));
}
