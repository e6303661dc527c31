import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import fs from 'fs-extra';
import { BIN, env, project, row } from './support.mjs';

/** In clock ticks of 10 ms. Linux only. */
const cpuTicks = (pid) =>
  fs
    .readFileSync(`/proc/${pid}/stat`, 'utf8')
    .split(' ')
    .slice(13, 15)
    .reduce((sum, ticks) => sum + Number(ticks), 0);

export default async function queue() {
  for (const count of [250, 500, 1000]) {
    const { dir, cli, script } = project();
    const agent = script('agent', `echo "$RALPHSS_TASK_FILE" >> '${dir}.log'`);
    for (let n = 0; n < count; n++) fs.outputFileSync(`${dir}/tickets/${n}.md`, `Ticket ${n}\n`);
    await sleep(2000);
    const args = ['queue', 'Work', '--watch', 'tickets', '--workers', '4', '--agent-cmd', agent];
    const began = performance.now();
    cli([...args, '--once']);
    const seconds = (performance.now() - began) / 1000;
    const done = fs.readFileSync(`${dir}.log`, 'utf8').trim().split('\n');
    row(`${count} files, 4 workers`, `${seconds.toFixed(1)} s; ${done.length} turns for ${new Set(done).size} files`);
    if (count < 1000 || process.platform !== 'linux') continue;
    const idle = spawn(process.execPath, [BIN, ...args], { cwd: dir, env, stdio: 'ignore' });
    await sleep(15_000);
    const before = cpuTicks(idle.pid);
    await sleep(60_000);
    row('idle over those files', `${(cpuTicks(idle.pid) - before) * 10} ms of CPU in 60 s`);
    idle.kill();
  }
}
