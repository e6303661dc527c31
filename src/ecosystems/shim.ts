import { delimiter, join } from 'node:path';
import fs from 'fs-extra';
import { quote } from 'shlex';
import which from 'which';
import type { Probe } from './ecosystem.js';

/** Takes the shims off PATH. A version manager searches PATH for the program, and would find the shim for ever. */
export const LEAVE_SHIMS = `shims=\${0%/*}:; PATH=\${PATH//$shims/}`;

/**
 * Puts a bash script in front of a program on the probe's PATH, for a runner that takes no flags from its environment.
 * The script finds the program in `$real`, and an empty folder in `$reports`. Returns that folder, or undefined if the
 * program is not installed.
 */
export function shim({ scratch, env }: Probe, program: string, script: string): string | undefined {
  const real = which.sync(program, { path: env.PATH, nothrow: true });
  if (!real) return undefined;
  const [folder, reports] = [join(scratch, 'bin'), join(scratch, `${program}-reports`)];
  const text = `#!/usr/bin/env bash\nreal=${quote(real)} reports=${quote(reports)}\n${script}\n`;
  fs.outputFileSync(join(folder, program), text, { mode: 0o755 });
  fs.ensureDirSync(reports);
  if (!env.PATH?.startsWith(folder)) env.PATH = [folder, env.PATH].join(delimiter);
  return reports;
}
