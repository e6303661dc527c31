import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { ProcessFamily } from '../../dist/system/process/process-family.js';
import { processTable, psTable } from '../../dist/system/process/process-table.js';
import { isRunning } from '../support/project.ts';

// The table that macOS uses runs here too, on this system's ps.
test.for([
  ['this system', processTable],
  ['ps', psTable],
])('a daemon that has lost its parent is found by its mark, and a stranger is not: %s', async ([, table]) => {
  const mark = randomUUID();
  const stranger = spawn('sleep', ['30']);
  const parent = spawn('sh', ['-c', 'sleep 30 >/dev/null & echo $!'], {
    env: { PATH: process.env.PATH, MARK: mark },
    detached: true,
  });
  const [[daemon]] = await Promise.all([once(parent.stdout, 'data'), once(parent, 'exit')]);
  expect(await new ProcessFamily({ mark, table }).end()).toBe(1);
  expect([isRunning(String(daemon)), isRunning(stranger.pid)]).toEqual([false, true]);
  stranger.kill();
});
