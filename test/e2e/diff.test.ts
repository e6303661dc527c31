import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { expectExit, PLAN } from '../support/project.ts';
import { shellJob } from '../support/shell-agent.ts';

const changedLines = ({ stdout }) => stdout.split('\n').filter((line) => /^[+-](?!\+\+ |-- )/.test(line));

test("diff shows the turns' own changes, committed or not, and only commits once the checkpoints are gone", async () => {
  const project = await shellJob(
    `case $N in
       1) echo unfinished >> README.md; echo TOKEN=hidden > .env;;
       2) work; commit a.txt;;
       *) work;;
     esac`,
    { plan: PLAN, files: { '.gitignore': '.env\n' }, before: 'echo mine > draft.md' },
  );
  const diff = (...args) => project.cli(['diff', ...args], { stripFinalNewline: false });
  await project.run('-n', '1');
  const first = await diff();
  expect([project.subjects(), changedLines(first)]).toEqual([[], ['+unfinished']]);
  expectExit(
    await project.exec('git', ['apply', '--check', '--reverse'], { input: first.stdout, cwd: project.own.dir }),
    0,
  );

  project.write('draft.md', 'edited between the turns\n');
  expectExit(await project.run(), 0);
  expect(changedLines(await diff('--turn', '2'))).toEqual(['+made a.txt']);
  expect(changedLines(await diff(project.job, '--phase', 'phase-2'))).toEqual(['+made c.txt']);
  expect(changedLines(await diff())).toEqual(['+unfinished', '+made a.txt', '+made b.txt', '+made c.txt']);

  for (const [args, words] of [
    [['--turn', '9'], /no finished turn 9.*from 1 to 4/s],
    [['--phase', 'phase2'], /no phase named "phase2".*phase-2/s],
    [['--turn', '1', '--phase', 'phase-1'], /cannot go together/],
  ]) {
    const refused = await diff(...args);
    expectExit(refused, 2);
    expect(refused.stderr).toMatch(words);
  }

  fs.removeSync(project.path('.git/ralphss/jobs'));
  const fallback = await diff('--turn', '2');
  expectExit(fallback, 0);
  expect(changedLines(fallback)).toEqual(['+made a.txt']);
  expect(fallback.stderr).toContain('are gone, so this shows only what was committed');
});

test("checkpoints stay out of the project's objects; doctor shows their size, and clean drops them", async () => {
  const project = await shellJob('work', { before: 'head -c 300000 /dev/urandom > mine.bin' });
  expectExit(await project.run(), 0);
  expect(project.git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main');
  expect(project.sh('git hash-object mine.bin | git cat-file --batch-check')).toMatch(/ missing$/);
  expect((await project.cli(['doctor'])).stdout).toMatch(
    /Checkpoints take 3\d\d KB of at most 2 GB, in \.git\/ralphss/,
  );

  expectExit(await project.cli(['clean']), 0);
  const { checkpoints } = await project.json('doctor');
  expect(checkpoints).toMatchObject({ dir: project.path('.git/ralphss'), bytes: 0 });
  expect(fs.readdirSync(join(checkpoints.dir, 'jobs'))).toEqual([]);
  expect(fs.statSync(project.path('mine.bin')).size).toBe(300_000);
});
