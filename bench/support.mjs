import { execFileSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import fs from 'fs-extra';

export const BIN = fileURLToPath(new URL('../dist/cli/ralphss.cjs', import.meta.url));
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const row = (label, value) => console.log(`  ${label.padEnd(52)}${value}`);

const scratch = fs.mkdtempSync(join(tmpdir(), 'ralphss-bench-'));
process.on('exit', () => fs.removeSync(scratch));
export const env = { PATH: process.env.PATH, HOME: scratch, RALPHSS_REVIEW: 'off' };

/** A git project with that many files, and ways to run things in it. */
export function project(fileCount = 1) {
  const dir = fs.mkdtempSync(join(scratch, 'project-'));
  const run = (file, args, options) => {
    try {
      return execFileSync(file, args, { cwd: dir, env, encoding: 'utf8', maxBuffer: 2 ** 28, ...options });
    } catch (error) {
      // A plan with no check ends unverified, which is no fault of the run that is being timed.
      if (error.status === 4) return error.stdout;
      throw error;
    }
  };
  for (let n = 0; n < fileCount; n++) fs.outputFileSync(join(dir, `src/${n % 500}/${n}.txt`), `${n}\n`);
  run('sh', [
    '-c',
    'git init -q && git config user.name B && git config user.email b@example.com && git config gc.auto 0',
  ]);
  // Git reads a file again for as long as it is no older than the index.
  run('sh', ['-c', 'sleep 1 && git add . && git commit -qm Start']);
  return {
    dir,
    run,
    cli: (args, options) => run(process.execPath, [BIN, ...args], options),
    jobDir: () => join(dir, '.ralphss/loop', fs.readdirSync(join(dir, '.ralphss/loop'))[0]),
    script(name, body) {
      fs.outputFileSync(`${dir}.bin/${name}`, `#!/bin/bash\n${body}\n`, { mode: 0o755 });
      return `${dir}.bin/${name}`;
    },
  };
}
