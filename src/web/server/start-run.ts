import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import fs from 'fs-extra';
import { JournalReader } from '../../job/journal/journal.js';
import { UserError } from '../../system/errors.js';
import { OWN_BIN, stateDir } from '../../system/paths.js';

/** Runs a job in a process that outlives the page's server. Resolves once the run has begun, and throws its refusal. */
export async function startRun(
  { dir, root }: { dir: string; root: string },
  flags: readonly string[],
  command: 'run' | 'verify' = 'run',
): Promise<void> {
  let starts = 0;
  const journal = new JournalReader(dir, ({ type }) => type === 'run-start' && starts++, { skipsChatter: true });
  journal.read();
  starts = 0;
  const errors = join(stateDir(), `start-${randomUUID()}.log`);
  fs.ensureFileSync(errors);
  const fd = fs.openSync(errors, 'w');
  // The errors go to a file, since a pipe would break when the server exits.
  const child = execa(process.execPath, [OWN_BIN, command, dir, ...flags], {
    cwd: root,
    detached: true,
    reject: false,
    stdio: ['ignore', 'ignore', fd as 2],
  });
  child.unref();
  fs.closeSync(fd);
  while (starts === 0 && child.exitCode === null && child.signalCode === null) {
    await sleep(30);
    journal.read();
  }
  const [message = '', ...fix] = fs.readFileSync(errors, 'utf8').trim().split('\n');
  fs.rmSync(errors, { force: true });
  if (starts === 0 && child.exitCode !== 0)
    throw new UserError(message.replace(/^error: /, '') || 'The run did not start.', fix.join('\n'));
}
