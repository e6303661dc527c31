import { spawnSync } from 'node:child_process';
import { mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fs from 'fs-extra';
import { onTestFinished } from 'vitest';
import { activate, detectToolchains, listen } from '../../src/ecosystems/registry.ts';

function scratchFolder() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'ecosystem-')));
  onTestFinished(() => fs.removeSync(dir));
  return dir;
}

/** A folder of files in which commands run as they do in the lab. */
export function sample(files, moreEnv = {}) {
  const dir = scratchFolder();
  const write = (more) => {
    for (const [path, text] of Object.entries(more)) fs.outputFileSync(join(dir, path), text);
  };
  write(files);
  fs.ensureDirSync(join(dir, '.git'));
  const run = (script) => {
    const env = { ...process.env, ...moreEnv };
    activate(dir, env);
    const read = listen({ top: dir, dir, script, scratch: scratchFolder(), env });
    const { status, stdout } = spawnSync('bash', ['-c', `exec 2>&1\n${script}`], {
      cwd: dir,
      env,
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    const report = read(stdout);
    const statuses = Object.fromEntries(report?.tests.map(({ id, status }) => [id, status]) ?? []);
    return { exitCode: status, output: stdout, report, statuses, errors: report?.errors };
  };
  return { dir, write, run, toolchain: async () => (await detectToolchains(dir)).find(({ test }) => test) };
}
