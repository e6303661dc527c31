import { delimiter, join } from 'node:path';
import fs from 'fs-extra';
import { quote } from 'shlex';
import which from 'which';
import type { Probe } from './ecosystem.js';

/** Takes the shims off PATH. A version manager searches PATH for the program, and would find the shim for ever. */
export const LEAVE_SHIMS = `shims=\${0%/*}:; PATH=\${PATH//$shims/}`;

/**
 * Puts a bash script in front of a program on the probe's PATH, for a runner that takes no flags from its environment.
 * The script finds the program in `$real`. False if the program is not installed.
 */
export function shim({ scratch, env }: Probe, program: string, script: string): boolean {
  const real = which.sync(program, { path: env.PATH, nothrow: true });
  if (!real) return false;
  const folder = join(scratch, 'bin');
  fs.outputFileSync(join(folder, program), `#!/usr/bin/env bash\nreal=${quote(real)}\n${script}\n`, { mode: 0o755 });
  if (!env.PATH?.startsWith(folder)) env.PATH = [folder, env.PATH].join(delimiter);
  return true;
}
