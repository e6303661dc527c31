import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import fs from 'fs-extra';
import { BIN, env, median, project, row } from './support.mjs';

const [PACKAGES, FILES_EACH, FILE_BYTES, TRIES] = [1000, 50, 20_000, 3];

/** How long a job takes to get its checkout and the lab's, when the project has 1 GB of packages. */
export default function checkout() {
  const { dir, run, cli, script } = project(10);
  const bytes = randomBytes(FILE_BYTES);
  for (let n = 0; n < PACKAGES * FILES_EACH; n++)
    fs.outputFileSync(join(dir, `node_modules/package-${n % PACKAGES}/lib/${n % 7}/${n}.js`), bytes);
  run('sh', ['-c', 'echo node_modules > .gitignore; echo {} > package.json; git add .; git commit -qm Packages']);
  const agent = script('agent', `cat >/dev/null; echo "$EPOCHREALTIME" > '${dir}.log'`);
  const [copies, starts] = [[], []];
  for (let tries = 0; tries < TRIES; tries++) {
    run('sync', []);
    let began = Date.now();
    run('cp', ['-R', 'node_modules', `${dir}.copy`]);
    copies.push(Date.now() - began);
    const state = `${dir}.state`;
    cli(['scaffold', '-', '--name', `try-${tries}`], { input: '- [ ] Start\n' });
    run('sync', []);
    began = Date.now();
    const args = [BIN, 'run', `try-${tries}`, '--agent-cmd', agent, '-n', '1'];
    spawnSync(process.execPath, args, { cwd: dir, env: { ...env, XDG_STATE_HOME: state } });
    starts.push(fs.readFileSync(`${dir}.log`, 'utf8') * 1000 - began);
    run('rm', ['-r', `${dir}.copy`, `${dir}.log`, state]);
  }
  const [start, copy] = [median(starts) / 1000, median(copies) / 1000];
  row(
    '1 GB in 50,000 files: until the first turn',
    `${start.toFixed(1)} s against ${copy.toFixed(1)} s (${(start / copy).toFixed(1)}×)`,
  );
}
