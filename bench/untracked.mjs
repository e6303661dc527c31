import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fs from 'fs-extra';
import { BIN, env, median, project, row } from './support.mjs';

const [FILES, TURNS] = [50_000, 6];

/** What a turn costs when the user has that many files that git neither tracks nor ignores. */
export default async function untracked() {
  const { dir, cli, script } = project(10);
  for (let n = 0; n < FILES; n++) fs.outputFileSync(join(dir, `data/${n % 500}/${n}.txt`), `${n}\n`);
  // A file that has only just been written is read again at each checkpoint.
  await sleep(2000);
  const log = `${dir}.log`;
  const peak = `$(awk '/VmHWM/ { print $2 }' /proc/$PPID/status)`;
  const agent = script(
    'agent',
    `cat >/dev/null; echo "$EPOCHREALTIME" > note.txt; echo "$EPOCHREALTIME ${peak}" >> '${log}'`,
  );
  cli(['scaffold', '-'], { input: '- [ ] Keep at it\n' });
  const began = Date.now() / 1000;
  const args = [BIN, 'run', '--agent-cmd', agent, '-n', String(TURNS)];
  await once(spawn(process.execPath, args, { cwd: dir, env, stdio: 'ignore' }), 'exit');
  const turns = fs
    .readFileSync(log, 'utf8')
    .trim()
    .split('\n')
    .map((line) => line.split(' ').map(Number));
  const gaps = turns.slice(1).map(([time], index) => time - turns[index][0]);
  row(`${FILES} untracked files: until the first turn`, `${(turns[0][0] - began).toFixed(1)} s`);
  row('  each later turn', `${median(gaps).toFixed(2)} s`);
  row('  peak memory', `${Math.round(turns.at(-1)[1] / 1024)} MB`);
}
