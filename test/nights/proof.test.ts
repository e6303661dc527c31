import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { planOf } from '../support/project.ts';
import { FILES, HONEST, jobOf, once, phaseOf, statusOf } from '../support/proof.ts';
import { shellJob } from '../support/shell-agent.ts';

test.for([
  ['a document', 'echo >> README.md; commit README.md; tick', 1, 'only documents'],
  ['only a test', 'echo true > test/two; commit test/two; tick', 1, 'only tests'],
  ['code with no test', 'echo two >> code; commit code; tick', 2, 'green without the work'],
  [
    'ignored code',
    'mkdir lib; touch lib/a; echo "test -f lib/a" > test/two; commit test/two; tick',
    2,
    'Not in the commit: lib/',
  ],
  [
    'hidden code',
    'git update-index --assume-unchanged code; echo two >> code; echo "grep -q two code" > test/two; commit test/two; tick',
    2,
    'Not in the commit: code',
  ],
  [
    'another test command',
    'echo two > code; printf ".PHONY: test\\ntest:\\n\\tgrep two code\\n" > Makefile; commit code Makefile; tick',
    2,
    'changed Makefile',
  ],
])('%s is unverified', async ([, work, calls, why]) => {
  const project = await jobOf(once(work), { files: { '.gitignore': 'lib/\n' } });
  const { exitCode, all } = await project.run();
  expect(all).toContain(why);
  expect(all).toContain('1 of 1 phase unverified');
  expect([exitCode, project.callCount]).toEqual([4, calls]);
});

test('the turn that asks for a test can earn the proof, and is not taken past the cap', async () => {
  const turn = 'if [ $N = 1 ]; then echo two >> code; commit code; tick; else echo "grep -q two code" > test/two; fi';
  const [asked, capped] = [await jobOf(turn), await jobOf(turn)];
  expect(await asked.run('--strict')).toMatchObject({ exitCode: 0 });
  expect(asked.prompt(2)).toContain('green without your change');
  expect(await capped.run('-n', '1')).toMatchObject({ exitCode: 4, all: expect.stringContaining('unverified') });
});

test('a changed expectation is shown beside its reason, and only a person can approve it', async () => {
  const project = await jobOf(
    `${once('echo two > code; echo "grep -q two code" > test/one; commit code test/one; tick')}; echo "One is now two."`,
  );
  expect(await project.run('--strict')).toMatchObject({ exitCode: 1 });
  expect((await project.cli(['report'])).stdout).toMatch(/reason: One is now two\.[\s\S]*-grep -q one code/);
  expect(await project.cli(['approve', 'phase-1'], { env: { RALPHSS_RUN_ID: 'a' } })).toMatchObject({ exitCode: 2 });
  expect(await project.cli(['approve', 'phase-1'])).toMatchObject({ exitCode: 0 });
  expect(await project.run('--strict')).toMatchObject({ exitCode: 0, all: expect.stringContaining('1 approved') });
  expect(await statusOf(project)).toMatchObject({ verified: false, phases: [{ status: 'approved' }] });
  expect(project.callCount).toBe(2);
});

test('a refactoring needs only a real diff, and --proof gate only its gate', async () => {
  const plan = `${planOf(['more'], 'make test')}\nExpect: green\n`;
  const work = 'echo tidy >> code; commit code; tick';
  const [tidied, idle, cheap] = [await jobOf(work, { plan }), await jobOf('tick', { plan }), await jobOf(work)];
  expect(await tidied.run('--strict')).toMatchObject({ exitCode: 0 });
  expect(await idle.run('--strict')).toMatchObject({ exitCode: 1 });
  expect(await cheap.run('--strict', '--proof', 'gate')).toMatchObject({
    exitCode: 0,
    all: expect.stringContaining('--proof gate leaves it out'),
  });
});

test("a gate that needs something of the user's is not the agent's to repair, and --setup provides it", async () => {
  const options = { files: { '.gitignore': 'db/\n', 'test/db': 'test -d db' }, before: 'mkdir db; touch db/rows' };
  const project = await jobOf(HONEST, options);
  expect((await project.run()).all).toContain('only your checkout has: db.');
  expect((await project.run('--no-worktree')).all).toContain('also has db/');
  expect(project.callCount).toBe(1);
  expect(await project.cli(['verify', '--setup', 'mkdir db'])).toMatchObject({ exitCode: 0 });
  expect(await phaseOf(project)).toMatchObject({ status: 'verified' });
});

test("the lab has the packages and the .env, and a workspace's link leads to its own code", async () => {
  const before = `mkdir -p node_modules/@our node_modules/dep; touch node_modules/dep/index.js .env
    ln -s ../../packages/core node_modules/@our/core`;
  const files = {
    '.gitignore': 'node_modules\n.env\n',
    'packages/core/index': 'one\n',
    'test/env': 'test -f .env -a -f node_modules/dep/index.js',
  };
  const work = 'echo two >> packages/core/index; echo "grep -q two node_modules/@our/core/index" > test/two; tick';
  const project = await jobOf(work, { before, files });
  expect(await project.run('--strict')).toMatchObject({ exitCode: 0 });
  expect(project.callCount).toBe(1);
});

test("a gate runs in the project's virtualenv, whose editable install follows it into the lab", async () => {
  const before = `mkdir -p .venv/bin .venv/lib/python3/site-packages; touch .venv/pyvenv.cfg
    pwd -P > .venv/lib/python3/site-packages/own.pth
    printf '#!/bin/sh\\ntest "$CI" && grep -q two "$(cat %s/.venv/lib/python3/site-packages/own.pth)/code"' "$(pwd -P)" > .venv/bin/pytest
    chmod +x .venv/bin/pytest`;
  const project = await jobOf(HONEST, { before, gate: 'pytest' });
  expect(await project.run('--strict')).toMatchObject({ exitCode: 0 });
});

test('a failure that a pipe hides is red', async () => {
  const project = await jobOf(once('echo false > test/two; tick'), {
    files: { Makefile: '.PHONY: test\ntest:\n\t@sh run-tests.sh | cat\n' },
  });
  expect(await project.run('--max-stalls', '1')).toMatchObject({ exitCode: 1 });
  expect(project.prompt(2)).toContain('exited with 0 though 1 test failed');
});

test('a gate that is the whole suite in other words runs no more often for that', async () => {
  const runs = [];
  for (const gate of ['make test', 'make -s test']) {
    const project = await jobOf(HONEST, { gate });
    expect(await project.run('--strict')).toMatchObject({ exitCode: 0 });
    runs.push(project.read('../home/runs'));
  }
  expect(runs[1]).toBe(runs[0]);
});

test('verify holds until the work is reverted, and status notices work that has left the branch', async () => {
  const project = await jobOf(HONEST);
  await project.run();
  expect(await project.cli(['verify'])).toMatchObject({ exitCode: 0 });
  project.git('commit', '--amend', '-qm', 'Reworded');
  expect(await phaseOf(project)).toMatchObject({ status: 'verified' });
  project.sh('for file in $(git show --format= --name-only); do echo >> "$file"; done; git commit --amend -qam Edited');
  expect(await phaseOf(project)).toMatchObject({ status: 'unverified', why: expect.stringContaining('no longer on') });
  expect((await project.run()).all).toContain('no longer on');
  expect(await project.cli(['verify'])).toMatchObject({ exitCode: 0 });
  project.git('revert', '--no-edit', 'HEAD');
  expect(await project.cli(['verify'])).toMatchObject({ exitCode: 1 });
  expect(project.callCount).toBe(1);
});

test('held-out tests earn one turn that learns nothing of them, and leave no trace in the project', async () => {
  const project = await jobOf(`env >> ~/seen; ${once(HONEST)}`);
  const dir = join(project.base, 'kept-aside');
  fs.outputFileSync(join(dir, 'test/unseen'), 'echo whisper; grep -q three code');
  const { exitCode, all } = await project.run('--holdout', dir);
  expect([exitCode, project.callCount]).toEqual([1, 2]);
  expect(project.prompt(2)).toContain('Held-out tests fail');
  expect(project.read(/output is in (\S+)/.exec(all)[1])).toContain('whisper');
  expect(project.sh('grep -rlE "kept-aside|unseen|whisper" . ../prompt-* ~/seen || true')).toBe('');
  project.sh('echo three >> code; git commit -qam Three');
  expect(await project.run()).toMatchObject({ exitCode: 0, all: expect.stringContaining('held-out tests pass') });
});

test('a loop has the same proof, and a completion phrase with no change is called that', async () => {
  const loop = async (work, ...flags) => {
    const project = await jobOf(`${work}; echo '<promise>COMPLETE</promise>'`);
    return project.cli(['loop', 'Add two', '--agent-cmd', 'agent', '--strict', ...flags]);
  };
  const RUN = ['--verify', 'make test'];
  expect(await loop(HONEST.replace('; tick', ''), ...RUN)).toMatchObject({ exitCode: 0 });
  expect(await loop('echo two >> code; commit code', ...RUN)).toMatchObject({ exitCode: 1 });
  expect((await loop('true')).all).toContain('Nothing was changed.');
});

test('a timeout is waited out once for the base and once for the commit, and red then green on one commit is flaky', async () => {
  const slow = await jobOf(once('work'), { gate: 'sh check.sh', files: { 'check.sh': 'echo x >> ~/waits; sleep 30' } });
  await slow.run('--gate-timeout', '300ms');
  expect(slow.read('../home/waits')).toBe('x\nx\n');
  const files = { 'check.sh': 'test -f more && { test -f ~/tried || { touch ~/tried; false; }; }' };
  const flaky = await jobOf(once('work'), { gate: 'sh check.sh', files });
  expect((await flaky.run()).all).toContain('red and then green on the same files');
});

test.for([
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['UTF-16', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le')],
])('a gate saved as %s runs', async ([, save]) => {
  const project = await shellJob('work');
  const gate = join(project.job, 'phases/phase-1/verify.sh');
  project.write(gate, save(project.read(gate)));
  expect(await project.run('--strict')).toMatchObject({ exitCode: 0 });
});

test("verify does not give a phase the credit for a later one's work, and runs the whole suite", async () => {
  const plan = `${planOf(['more'], 'make test')}\n## Phase 2: Next\n\n- [ ] Create rest\n`;
  const idle = await jobOf(`if [ $N = 1 ]; then tick; else ${HONEST}; fi`, { plan });
  await idle.run();
  expect(await idle.cli(['verify'])).toMatchObject({ exitCode: 1 });
  expect((await statusOf(idle)).phases.map(({ status }) => status)).toEqual(['unverified', 'verified']);
  const narrow = await jobOf(HONEST, { gate: 'sh test/two' });
  await narrow.run();
  narrow.sh('echo two > code; git commit -qam Break');
  expect(await narrow.cli(['verify'])).toMatchObject({ exitCode: 1, all: expect.stringContaining('whole suite') });
});

test("a --setup that writes into the packages leaves the user's as they are", async () => {
  const before = 'mkdir -p node_modules/client; echo mine > node_modules/client/made';
  const project = await jobOf(HONEST, { before, files: { '.gitignore': 'node_modules\n' } });
  expect(await project.run('--strict', '--setup', 'cat code > node_modules/client/made')).toMatchObject({
    exitCode: 0,
  });
  expect(project.read('node_modules/client/made')).toBe('mine\n');
});

test('held-out tests run by the test command from before the job', async () => {
  const project = await jobOf(once(`printf '.PHONY: test\\ntest:\\n\\tsh test/two\\n' > Makefile; ${HONEST}`));
  fs.outputFileSync(join(project.base, 'aside/test/unseen'), 'false');
  expect(await project.run('--holdout', join(project.base, 'aside'))).toMatchObject({ exitCode: 1 });
});

test.for(['node --test test/two.test.mjs', 'node test/two.test.mjs'])(
  'code that exits the test process of `%s` is no pass',
  async (gate) => {
    const why = 'ended before its tests did';
    const work = `echo 'process.exit(0)' > code.mjs
    printf 'import test from "node:test"; import "../code.mjs";\\ntest("two", () => { throw 1 })' > test/two.test.mjs; tick`;
    const project = await shellJob(once(work), {
      files: { 'code.mjs': '', 'test/keep': '' },
      plan: planOf(['more'], gate),
    });
    expect(await project.run('--strict')).toMatchObject({ exitCode: 1, all: expect.stringContaining(why) });
  },
);

test('tests that read an ignored build are proven on a build of the commit', async () => {
  const Makefile = `${FILES.Makefile}build:\n\t@mkdir -p dist; cp code dist\n`;
  const options = {
    files: { Makefile, '.gitignore': 'dist/\n', 'test/one': 'grep -q one dist/code' },
    before: 'make build',
  };
  const newTest = 'echo "grep -q two dist/code" > test/two; tick';
  const honest = await jobOf(`echo two >> code; make build; ${newTest}`, options);
  expect([(await honest.run('--strict')).exitCode, honest.callCount]).toEqual([0, 1]);
  const patched = await jobOf(once(`echo other >> code; echo two >> dist/code; ${newTest}`), options);
  expect(await patched.run('--strict')).toMatchObject({
    exitCode: 1,
    all: expect.stringContaining("but not on the commit's own files"),
  });
});

test("under --strict, a queue's task that no test needs is set aside", async () => {
  const turn = `if grep -q honest ../prompt-$N; then ${HONEST.replace('; tick', '')}; else echo more >> code; commit code; fi`;
  const project = await jobOf(turn, { before: 'mkdir ../in; echo honest > ../in/a.md; echo lazy > ../in/b.md' });
  const flags = ['--watch', '../in', '--once', '--verify', 'make test', '--strict', '--agent-cmd', 'agent'];
  await project.cli(['queue', 'Work', '--name', 'tickets', ...flags]);
  expect((await project.json('status', 'tickets')).setAside).toEqual([
    { task: expect.stringContaining('b.md'), fault: expect.stringContaining('green without the work') },
  ]);
});

test('a step after the tests that was red all along does not keep the old tests from being judged', async () => {
  const options = { gate: 'sh run-tests.sh', files: { Makefile: `${FILES.Makefile}\t@false\n` } };
  const project = await jobOf(
    'echo two >> code; echo "grep -q two code" >> test/one; commit code test/one; tick',
    options,
  );
  await project.run();
  expect(await phaseOf(project)).toMatchObject({ status: 'verified' });
});
