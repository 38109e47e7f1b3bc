import { Option, type Command } from 'commander';
import manifest from '../../../package.json' with { type: 'json' };
import { STANDARD_INPUT } from '../../audit/files.ts';
import { FORMATS, pictureFor, printReport, type Format } from '../../audit/output/formats.ts';
import { showProgress } from '../../audit/progress.ts';
import { exitStatus, type AuditSettings, type AuditResult, type Report } from '../../audit/report.ts';
import { addKubeOptions, type KubeOptions } from '../kube-options.ts';
import { loadPolicy } from '../policy-file.ts';
import { addRuleOptions, type RuleOptions } from '../rule-options.ts';

interface AuditOptions extends KubeOptions, RuleOptions {
  old?: string[];
  output: Format;
  failOn: Report['failOn'];
  namespace?: string;
  allNamespaces?: boolean;
}

const EXAMPLES = `
Exit status: 0 no error; 1 errors found; 2 something could not be judged.

Examples:
  lbwarden audit clusters/
  helm template ./chart | lbwarden audit -
  lbwarden audit clusters/ --old ../main/clusters/ -o sarif
  lbwarden audit -A -o html > report.html`;

export function define(command: Command): void {
  command
    .argument('[paths...]', 'files and folders, or - for standard input (default: the live cluster)')
    .option(
      '--old <path>',
      'judge the change from this file or folder, as admission would (repeatable)',
      (path, earlier: string[] | undefined) => [...(earlier ?? []), path],
    )
    .addOption(new Option('-o, --output <format>', 'output format').choices(FORMATS).default('text'))
    .addOption(
      new Option('--fail-on <severity>', 'the least severity that exits with 1')
        .choices(['error', 'warning'])
        .default('error'),
    )
    .option('-n, --namespace <name>', 'the live namespace to audit, or that of objects in files that name none')
    .option('-A, --all-namespaces', 'audit the whole live cluster')
    .addHelpText('after', EXAMPLES);
  addKubeOptions(addRuleOptions(command)).action(run);
}

async function run(paths: string[], options: AuditOptions): Promise<void> {
  const progress = showProgress(process.stderr);
  const settings: AuditSettings = {
    policy: await loadPolicy(options),
    providerIdFormat: options.providerIdFormat,
    now: Date.now(),
    picture: await pictureFor(options.output),
    progress: progress.update,
  };
  const audit = paths.length > 0 ? ofFiles(paths, options, settings) : ofCluster(options, settings);
  const result = await audit.finally(progress.clear);
  const { policy, now: time } = settings;
  const report: Report = { ...result, version: manifest.version, policy, time, failOn: options.failOn };

  await printReport(report, options.output);
  process.exitCode = exitStatus(report);
}

async function ofFiles(paths: string[], options: AuditOptions, settings: AuditSettings): Promise<AuditResult> {
  const { old: oldPaths = [], namespace = '' } = options;
  if (paths.includes(STANDARD_INPUT) && oldPaths.includes(STANDARD_INPUT)) {
    throw new Error('standard input can be only one side of a change');
  }
  const { auditFiles } = await import('../../audit/audit-files.ts');
  return auditFiles({ paths, oldPaths, namespace: namespace || 'default' }, settings);
}

async function ofCluster(options: AuditOptions, settings: AuditSettings): Promise<AuditResult> {
  if (options.old) throw new Error('--old needs the changed files too, as in: lbwarden audit NEW --old OLD');
  const [{ connectIfConfigured }, { auditCluster }] = await Promise.all([
    import('../../kube/connect.ts'),
    import('../../audit/audit-cluster.ts'),
  ]);
  const connection = connectIfConfigured(options);
  if (!connection) throw new Error('name files or folders to audit, or pass --kubeconfig to audit a live cluster');
  const { namespace = '', allNamespaces } = options;
  const only = allNamespaces ? undefined : namespace || connection.namespace;
  return { ...(await auditCluster(connection.client, only, settings)), cluster: connection.cluster };
}
