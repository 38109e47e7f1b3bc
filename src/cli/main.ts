#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };

const COMMANDS: Record<string, string> = {
  webhook: 'Serve the mutating and validating admission webhooks',
  agent: 'Sync load balancers and audit the cluster in the background',
  audit: 'Run the rules over files, standard input or the live cluster',
  exposure: 'List every listener: who can connect, and which backends answer',
  plan: 'Show what the agent would change in the cloud, and write nothing',
  explain: 'Say why a source does or does not serve, or why a machine or node is not in a pool',
  adopt: 'Hand an existing load balancer to a source, which keeps its host name',
  prune: "Remove a managed source's strays, or marked cloud resources that have no source",
  doctor: 'Check the installation, cloud rights, network and quotas, and write nothing',
  release: "Drop lbwarden's finalizers and keep the load balancers",
  rules: 'List the rules, or explain one',
  sandbox: 'Run a local control plane with lbwarden and a simulated IBM Cloud',
};

/** Status 1 is kept for "the audit found errors", so a command that cannot do its job exits with 2. */
const EXIT_COULD_NOT_RUN = 2;

interface CommandModule {
  define: (command: Command) => void;
}

const program = new Command('lbwarden').description(manifest.description).version(manifest.version).exitOverride();
const [first, second] = process.argv.slice(2);
const invoked = first === 'help' ? second : first;

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // `lbwarden rules | head` closes the pipe early, which is not an error.
  if (error.code === 'EPIPE') return;
  console.error(`lbwarden: cannot write to standard output: ${error.message}`);
  process.exit(EXIT_COULD_NOT_RUN);
});

try {
  for (const [name, summary] of Object.entries(COMMANDS)) {
    const command = program.command(name).description(summary);
    if (name === invoked) ((await import(`./commands/${name}.ts`)) as CommandModule).define(command);
  }
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : EXIT_COULD_NOT_RUN);
  const { messageOf, printable } = await import('../model/text.ts');
  console.error(`lbwarden: ${messageOf(error).split('\n').map(printable).join('\n')}`);
  process.exit(EXIT_COULD_NOT_RUN);
}
