// npm runs this before it packs the package, and when it installs the package from git.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// For a global install from git, npm passes --global on to the step that should install the clone's devDependencies,
// so they are missing. pre-commit installs hooks that way. A pack with --dry-run passes that flag on too.
if (!existsSync('node_modules/esbuild')) {
  const local = ['--global=false', '--location=project', `--prefix=${process.cwd()}`, '--dry-run=false'];
  const install = ['ci', ...local, '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  // Standard output belongs to the caller: `npm pack` prints the name of the tarball there.
  execFileSync(process.execPath, [process.env.npm_execpath, ...install], { stdio: ['ignore', 2, 2] });
}
await import('./build.js');
