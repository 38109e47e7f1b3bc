import { Option, type Command } from 'commander';
import type { ProviderIdFormat } from '../rules/finding.ts';

export interface RuleOptions {
  policy?: string;
  providerIdFormat: ProviderIdFormat;
  warnOnly?: boolean;
}

export function addRuleOptions(command: Command): Command {
  return command
    .option('--policy <file>', 'YAML file with rule modes, custom rules, overrides and exceptions')
    .addOption(
      new Option('--provider-id-format <format>', 'the format that new IBM provider IDs must have')
        .choices(['v2', 'v1', 'any'])
        .default('v2'),
    )
    .option('--warn-only', 'turn every denial into a warning, as for a first rollout')
    .option('--no-warn-only', 'ignore the --warn-only of the installed release');
}
