import { attempt, run } from '../../src/sandbox/run.ts';

/** The mode of each rule under a fixture's policy file, and what the command `cli` then finds in its manifests. */
export async function policyMeaning(cli, folder) {
  const flags = ['--policy=policy.yaml', '--output=json'];
  const rules = JSON.parse(await run(process.execPath, [cli, 'rules', ...flags], { cwd: folder }));
  const audit = await attempt(process.execPath, [cli, 'audit', 'manifests.yaml', ...flags], { cwd: folder });
  const { findings, skipped = [] } = JSON.parse(audit.stdout);
  const modes = {};
  for (const { id, mode } of rules) (modes[mode] ??= []).push(id);
  return {
    modes,
    findings: [...findings, ...skipped].map(({ kind, namespace, name, rule, field, severity, reason }) => ({
      object: `${kind} ${namespace}/${name}`,
      rule,
      field,
      result: reason ? `skipped: ${reason}` : severity,
    })),
  };
}
