// The flags that `agent` and `plan` share. Each also reads LBWARDEN_<FLAG>, so `plan` in the agent's pod needs none.
import { InvalidArgumentError, Option, type Command } from 'commander';
import type { CloudSettings } from '../agent/clouds.ts';
import type { AgentSettings } from '../agent/request.ts';
import { commaList } from '../model/service-options.ts';

export interface AgentOptions {
  installation?: string;
  writeNamespaces?: string[];
  ibmEndpoints: 'public' | 'private';
  ibmIamUrl?: string;
  ibmVpcUrl?: string;
  ibmResourceManagerUrl?: string;
  ibmRegion?: string;
  ibmSubnets?: string[];
  ibmResourceGroup?: string;
  aws?: boolean;
  dnsEndpoints?: boolean;
}

export function envOption(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`LBWARDEN_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

function parseUrl(text: string): string {
  if (!/^https?:\/\//.test(text) || !URL.canParse(text.replace('{region}', 'region'))) {
    throw new InvalidArgumentError('It must be an http or https URL.');
  }
  return text.replace(/\/$/, '');
}

export function addAgentOptions(command: Command): Command {
  const list = (text: string): string[] => commaList(text);
  const options = [
    envOption('--installation <name>', 'name that is unique in the cloud account; it is part of every mark'),
    envOption('--write-namespaces <names>', 'namespaces whose load balancers may be changed, or *').argParser(list),
    envOption('--ibm-endpoints <network>', "IBM Cloud's endpoints to use")
      .choices(['public', 'private'])
      .default('public'),
    envOption('--ibm-iam-url <url>', 'replaces the IAM endpoint').argParser(parseUrl),
    envOption('--ibm-vpc-url <url>', 'replaces the VPC endpoint; ends in /v1, may hold {region}').argParser(parseUrl),
    envOption('--ibm-resource-manager-url <url>', 'replaces the Resource Manager endpoint').argParser(parseUrl),
    envOption('--ibm-region <region>', 'region for Services and control planes'),
    envOption('--ibm-subnets <subnets>', 'their subnets, by id or name').argParser(list),
    envOption('--ibm-resource-group <group>', 'their resource group, by id or name'),
    envOption('--aws', "call AWS, with credentials from the SDK's default chain"),
    envOption('--dns-endpoints', "keep hosted control planes' DNS records in external-dns's DNSEndpoints"),
  ];
  for (const option of options) command.addOption(option);
  return command;
}

export function sourceSettings(options: AgentOptions): AgentSettings {
  const { installation = '', writeNamespaces = [], ibmRegion, ibmSubnets = [], ibmResourceGroup } = options;
  if (writeNamespaces.length > 0 && !installation) {
    throw new Error('--write-namespaces needs --installation, a name that is unique in the cloud account');
  }
  return {
    installation,
    writeNamespaces,
    dnsEndpoints: options.dnsEndpoints,
    defaultNetwork: { region: ibmRegion, subnets: ibmSubnets, resourceGroup: ibmResourceGroup },
  };
}

export function cloudSettings(options: AgentOptions): CloudSettings {
  const { ibmIamUrl, ibmVpcUrl, ibmResourceManagerUrl } = options;
  return {
    ibmNetwork: options.ibmEndpoints,
    ibmOverrides: { iam: ibmIamUrl, vpc: ibmVpcUrl, resourceManager: ibmResourceManagerUrl },
    aws: options.aws === true,
  };
}
