/** The value that a share of the values (0.99 for p99) do not exceed. */
export function percentile(values, share) {
  const sorted = Float64Array.from(values).sort();
  return sorted[Math.max(0, Math.ceil(sorted.length * share) - 1)];
}

export const median = (values) => percentile(values, 0.5);

/**
 * Measures each subject once a round, in turn, so that a slow spell of the machine hits all alike. `measure` returns
 * a record of numbers. The result has, for each subject, a record of their medians.
 */
export async function alternate(rounds, subjects, measure) {
  const samples = subjects.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, subject] of subjects.entries()) samples[index].push(await measure(subject));
  }
  return samples.map((records) =>
    Object.fromEntries(Object.keys(records[0]).map((key) => [key, median(records.map((record) => record[key]))])),
  );
}
