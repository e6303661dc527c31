import { tmpdir } from 'node:os';
import { runProcess } from './process.js';
import { findProgram } from './shell.js';

/** Each program exits when ralphss does, so the machine can sleep again even after `kill -9`. */
const INHIBITORS: Record<string, string[]> = {
  caffeinate: ['-i', '-w', String(process.pid)],
  'systemd-inhibit': [
    ...['--what=idle:sleep', '--who=ralphss', '--why=A job is running'],
    ...['tail', `--pid=${process.pid}`, '-f', '/dev/null'],
  ],
};

/** Keeps the machine from sleeping until `signal` aborts. Does nothing if no suitable program is installed. */
export async function keepAwake(signal: AbortSignal): Promise<void> {
  const [command, args] = Object.entries(INHIBITORS).find(([name]) => findProgram(name)) ?? [];
  if (command && args) await runProcess({ command, args, cwd: tmpdir(), signal });
}
