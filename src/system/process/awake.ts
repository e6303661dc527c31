import { tmpdir } from 'node:os';
import { runProcess } from './process.js';
import { findProgram } from './shell.js';

/** Each holds the machine awake until our process is gone, so that not even `kill -9` leaves it sleepless. */
const INHIBITORS: Record<string, string[]> = {
  caffeinate: ['-i', '-w', String(process.pid)],
  'systemd-inhibit': [
    ...['--what=idle:sleep', '--who=ralphss', '--why=A job is running'],
    ...['tail', `--pid=${process.pid}`, '-f', '/dev/null'],
  ],
};

/** Keeps the machine from sleeping until `signal` aborts, where there is a way to. */
export async function keepAwake(signal: AbortSignal): Promise<void> {
  const [command, args] = Object.entries(INHIBITORS).find(([name]) => findProgram(name)) ?? [];
  if (command && args) await runProcess({ command, args, cwd: tmpdir(), signal });
}
