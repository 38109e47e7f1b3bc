// The container image's build puts this in the place of commands/sandbox.ts.
import type { Command } from 'commander';

export function define(command: Command): void {
  command
    .helpOption(false)
    .allowUnknownOption()
    .allowExcessArguments()
    .action(() => {
      throw new Error(
        'the sandbox is not part of the container image; install the lbwarden npm package on a workstation and run `lbwarden sandbox` there',
      );
    });
}
