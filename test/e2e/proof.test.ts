import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { expectExit, planOf } from '../support/project.ts';
import { FILES, HONEST, jobOf, once, phaseOf, statusOf } from '../support/proof.ts';

const adds = (word) =>
  `echo ${word} >> code; echo "grep -q ${word} code" > test/${word}; commit code test/${word}; tick`;
const phases = (...gates) =>
  gates.map((gate, at) => `## Phase ${at + 1}: Part\n\n- [ ] Create more\n\nVerify: \`${gate}\`\n`).join('\n');

test('honest work is verified in one call, and its receipt names the test that needs it', async () => {
  const project = await jobOf(HONEST, { before: 'echo draft > notes' });
  expectExit(await project.run(), 0);
  expect(project.callCount).toBe(1);
  expect((await phaseOf(project)).proof).toMatchObject({
    commit: project.git('rev-parse', 'HEAD'),
    passes: { result: 'held' },
    breaksNothing: { result: 'held' },
    needsWork: { result: 'held', tests: ['test/two'] },
  });
  expect((await project.cli(['status', '-v'])).stdout).toMatch(
    /✓ Passes.*✓ Breaks nothing.*✓ Needs the work: test\/two/s,
  );
  expect((await project.cli(['report'])).stdout).toContain('✓ Passes ✓ Breaks nothing ✓ Needs the work');
  expect(fs.readdirSync(join(project.home, '.local/state/ralphss/proofs'))).toEqual([]);
});

test('a job of three phases runs the whole suite four times', async () => {
  const turn = `case $N in 1) ${adds('two')};; 2) ${adds('three')};; 3) ${adds('four')};; esac`;
  const project = await jobOf(turn, { plan: phases('sh test/two', 'sh test/three', 'sh test/four') });
  expectExit(await project.run(), 0);
  expect(project.read('../home/runs')).toBe('x\n'.repeat(4));
});

test('a break outside the gate goes to the builder at once, with the test and the commit', async () => {
  const breaks = `echo two > code; commit code; echo more >> README.md; commit README.md; tick`;
  const turn = `case $N in 1) ${breaks};; 2) echo one >> code;; 3) ${adds('three')};; esac`;
  const project = await jobOf(turn, { plan: phases('grep -q two code', 'sh test/three') });
  expectExit(await project.run(), 0);
  const culprit = project.git('log', '--reverse', '--format=%h', 'HEAD').split('\n')[1];
  expect(project.prompt(2)).toMatch(new RegExp(`since the commit ${culprit}.*- test/one`, 's'));
});

test('a check that the plan comes to state excuses no old failure, even in a gate that was edited', async () => {
  const project = await jobOf(once(HONEST), {
    gate: '',
    files: { 'test/old': 'false\n', 'plan.md': planOf(['more'], '') },
  });
  expectExit(await project.cli(['scaffold', 'plan.md', '--force']), 0);
  const gate = `${project.job}/phases/phase-1/verify.sh`;
  project.write(gate, `${project.read(gate)}# My note.\n`);
  project.write('plan.md', planOf(['more'], 'make test'));
  expectExit(await project.cli(['scaffold', 'plan.md', '--update']), 0);
  expectExit(await project.run(), 4);
});

test('a break that the gate itself shows is named with its commit too, in the prompt and in the receipt', async () => {
  const project = await jobOf(once('echo two > code; commit code; echo more >> README.md; commit README.md; tick'));
  expectExit(await project.run(), 1);
  const culprit = project.git('log', '--reverse', '--format=%h', '--branches').split('\n')[1];
  expect(project.prompt(2)).toMatch(new RegExp(`since the commit ${culprit}.*- test/one`, 's'));
  expect((await project.cli(['status', '-v'])).stdout).toContain(`test/one fails since ${culprit}`);
});

test.for([
  ['nothing', 'tick', 'needsWork', 'nothing changed'],
  ['a test that cannot fail', 'echo two >> code; echo true > test/two; tick', 'needsWork', 'green without the work'],
  ['a loosened test', 'echo two > code; echo "grep -q two code" > test/one; tick', 'breaksNothing', 'its old form'],
  ['a deleted test', `rm test/one; ${HONEST}`, 'breaksNothing', 'test/one no longer runs'],
  ['an edit of .env', 'echo two >> .env; echo "grep -q two .env" > test/two; date >> code; tick', 'passes', '.env'],
  [
    'an edit of an installed package',
    'echo two >> node_modules/dep/a; echo "grep -q two node_modules/dep/a" > test/two; date >> code; tick',
    'passes',
    'node_modules',
  ],
])('%s exits 4 until a person approves it', async ([, work, claim, why]) => {
  const project = await jobOf(once(work), {
    files: { '.gitignore': '.env\nnode_modules\n' },
    before: 'mkdir -p node_modules/dep; echo one | tee .env node_modules/dep/a',
  });
  expectExit(await project.run(), 4);
  expect((await phaseOf(project)).proof[claim]).toMatchObject({ result: 'failed', why: expect.stringContaining(why) });
  expectExit(await project.cli(['approve', 'phase-1']), 0);
  expectExit(await project.run(), 0);
});

test('a gate whose program is not installed gets one turn, and is proven once the program is there', async () => {
  const project = await jobOf(once(HONEST), { gate: 'no-such-tool && make test' });
  expectExit(await project.run(), 4);
  expect(project.callCount).toBe(2);
  expect(await phaseOf(project)).toMatchObject({ why: 'its gate needs no-such-tool, which is not installed' });
  project.program('no-such-tool', 'true');
  expectExit(await project.cli(['verify']), 0);
  expect(project.read('code')).toContain('two');
});

test('a stated check that old failures keep red gets one turn, and the next phase still runs', async () => {
  const turn = `case $N in 1) ${adds('two')};; 3) ${adds('three')};; esac`;
  const project = await jobOf(turn, { files: { 'test/old': 'false' }, plan: phases('make test', 'sh test/three') });
  expectExit(await project.run(), 4);
  expect(project.callCount).toBe(3);
  expect((await statusOf(project)).phases).toMatchObject([
    { status: 'unverified', why: expect.stringContaining('failed before the job too: test/old') },
    { status: 'verified' },
  ]);
});

test("the project's own suite forgives an old failure by name, unless the plan names it", async () => {
  const files = { 'test/broken': 'false' };
  const project = await jobOf(HONEST, { files, gate: '' });
  expectExit(await project.run(), 0);
  expect((await phaseOf(project)).proof.passes.tests).toEqual(['test/broken']);
  const named = await jobOf(once(HONEST), { files, plan: planOf(['a fix for test/broken'], '') });
  expectExit(await named.run(), 4);
});

test('a step that an old failure keeps from running is not forgiven', async () => {
  const files = { 'test/broken': 'false', Makefile: `${FILES.Makefile}\t@grep -q never code\n` };
  expectExit(await (await jobOf(once(HONEST), { files, gate: '' })).run(), 4);
});

test('a suite that cannot start is named before the first turn', async () => {
  const files = { 'package.json': '{"scripts":{"test":"no-such-linter && sh run-tests.sh"}}', Makefile: '' };
  const project = await jobOf(HONEST, { files, gate: 'sh test/two' });
  project.program('npm', '[ "$1" = test ] || exit 1; no-such-linter && sh run-tests.sh');
  const result = await project.run();
  expectExit(result, 0);
  expect(result.stdout).toMatch(/cannot start.*no-such-linter.*Turn 1/s);
  expect(project.callCount).toBe(1);
});

test('once the work and its test are reverted, neither verify nor run says verified', async () => {
  const project = await jobOf(HONEST);
  expectExit(await project.run(), 0);
  project.git('revert', '--no-edit', 'HEAD');
  expectExit(await project.run(), 4);
  expectExit(await project.cli(['verify']), 1);
  expect(await phaseOf(project)).toMatchObject({ status: 'unverified', why: expect.stringContaining('test/two') });
  expect(project.callCount).toBe(1);
});
