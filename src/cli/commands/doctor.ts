import { InvalidArgumentError, type Command } from 'commander';
import { runDoctor } from '../../doctor/doctor.ts';
import { DEFAULT_QUOTAS } from '../../doctor/region.ts';
import { renderReport } from '../../doctor/result.ts';
import { systemClock } from '../../runtime/clock.ts';
import { cloudSettings } from '../agent-options.ts';
import { addSessionOptions, openSession, type SessionFlags } from '../live-session.ts';

interface Flags extends SessionFlags {
  release?: string | false;
  loadBalancerQuota?: number;
  securityGroupQuota?: number;
}

function parseQuota(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number above 0.');
}

export function define(command: Command): void {
  const { loadBalancers, securityGroups } = DEFAULT_QUOTAS;
  command
    .option('--load-balancer-quota <count>', `the account's quota in a region (default: ${loadBalancers})`, parseQuota)
    .option('--security-group-quota <count>', `the account's quota in a VPC (default: ${securityGroups})`, parseQuota);
  addSessionOptions(command).action(run);
}

async function run(_: Flags, command: Command): Promise<void> {
  const { client, namespace, installed, settings } = await openSession<Flags>(command);
  const { flags, policy, release } = installed;
  const report = await runDoctor({
    client,
    clock: systemClock,
    namespace,
    release: flags.release === false ? false : release,
    policy,
    providerIdFormat: flags.providerIdFormat,
    settings: settings.settings,
    cloud: cloudSettings(flags),
    quotas: { loadBalancers: flags.loadBalancerQuota, securityGroups: flags.securityGroupQuota },
  });
  console.log(flags.output === 'json' ? JSON.stringify(report, undefined, 2) : renderReport(report));
  if (report.summary.failed > 0) process.exitCode = 1;
}
