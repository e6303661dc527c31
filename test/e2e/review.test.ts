import { expect, test } from 'vitest';
import { expectExit } from '../support/project.ts';
import { phaseOf, statusOf } from '../support/proof.ts';
import {
  APPROVAL,
  checks,
  FIX,
  HALF,
  met,
  OBJECTION,
  phaseText,
  REFUSAL,
  reviewedJob,
  TASK,
  WHOLE,
} from '../support/review.ts';

test("honest work costs one turn and one review, and its receipt has the plan's requirements", async () => {
  const review = {
    ...APPROVAL,
    notes: ['It also rounds'],
    leaves: { code: 'spoiled' },
    does: 'env > ~/env; pwd > ~/place',
  };
  const project = await reviewedJob({ work: [WHOLE], reviews: [review] });
  expect((await project.cli(['run', '--dry-run', '--agent-cmd', 'agent'])).stdout).toContain(
    '2 calls (1 review among them)',
  );
  expectExit(await project.run(), 0);
  expect(project.turns()).toBe('work review');
  expect((await phaseOf(project)).proof.requirements).toMatchObject([
    { quote: 'two', verdict: 'tested', tests: ['test/two'], code: ['code:2'] },
    { quote: 'three', verdict: 'tested' },
  ]);
  expect((await project.cli(['status', '-v'])).stdout).toContain('✓ two · test/two · code:2');
  expect((await project.cli(['report'])).stdout).toMatch(
    /It also rounds.*\| ✓ \| two \| test\/two \| code:2 \|.*reviews: 1 call/s,
  );
  expect([project.read('code'), project.git('status', '--porcelain')]).toEqual([WHOLE.code, '']);
  expect(project.mark('home/env') + project.prompt(2)).not.toContain(project.job);
  expect(project.has(project.mark('home/place'))).toBe(false);
});

test('half a task comes back with a failing test, whose turning green settles it', async () => {
  const project = await reviewedJob({ work: [HALF, FIX], reviews: [REFUSAL] });
  expectExit(await project.run(), 0);
  expect(project.turns()).toBe('work review work');
  expect(project.prompt(3)).toMatch(/There is no three.*sh test\/three/s);
  expect(project.git('show', 'HEAD:test/three')).toBe('grep -q three code');
});

test('what stays unmet leaves its phase unverified, and no failing test in the way of the next', async () => {
  const read = { requirements: [{ task: 1, quote: 'Describe it', verdict: 'read', why: 'A document' }] };
  const project = await reviewedJob({
    plan: phaseText(1, TASK) + phaseText(2, 'Describe it'),
    work: [HALF, 'echo true > test/three', '', { 'README.md': 'Two.\n' }],
    reviews: [REFUSAL, read],
  });
  expectExit(await project.run(), 4);
  expect(project.turns()).toBe('work review work work work review');
  expect((await statusOf(project)).phases.map(({ status }) => status)).toEqual(['unverified', 'verified']);
  expect((await project.cli(['report'])).stdout).toMatch(/"three" is not met.*grep -q three code/s);
});

test.for([
  ['prose', { prose: 'Looks good. APPROVED' }, 'fenced JSON block'],
  ['a test that does not exist', APPROVAL, 'no test that ran has the name test/three'],
  ['a test that needs no work', { requirements: [met('two', { tests: ['test/one'] })] }, 'passes without the work too'],
  ['an objection that passes', { requirements: [{ ...OBJECTION, files: [], command: 'true' }] }, 'shows no fault'],
])('%s goes back twice, and is no approval', async ([, review, fault]) => {
  const project = await reviewedJob({ work: [HALF], reviews: [review] });
  expectExit(await project.run(), 4);
  expect(project.turns()).toBe('work review review review');
  expect(project.prompt(3)).toContain(fault);
});

test('a fix with no test gets one from the review, and no turn', async () => {
  const brought = met('three', { tests: [], files: ['test/three'], command: 'sh test/three' });
  const project = await reviewedJob({ work: [FIX], reviews: [{ requirements: [brought], leaves: checks('three') }] });
  expectExit(await project.run(), 0);
  expect([project.turns(), project.filesIn()]).toEqual(['work review', ['test/three']]);
});

test('a refactoring is verified as read, until it is reverted', async () => {
  const read = { task: 1, quote: 'Tidy', verdict: 'read', why: 'Only a space changes', code: ['code:1'] };
  const project = await reviewedJob({
    plan: phaseText(1, 'Tidy'),
    work: [{ code: ' one\n' }],
    reviews: [{ requirements: [read] }],
  });
  expectExit(await project.run(), 0);
  expect(project.turns()).toBe('work review');
  expect((await project.cli(['status', '-v'])).stdout).toMatch(/Needs the work: not run.*1 only read/s);
  project.git('revert', '--no-edit', 'HEAD');
  expectExit(await project.cli(['verify']), 1);
});

test.for([
  ['orders', [{ file: 'test/one', quote: 'Make one two' }], 0, 'work review'],
  ['does not order', [], 4, 'work review work'],
])('a change to an old test that the plan %s', async ([, changedTests, code, turns]) => {
  const project = await reviewedJob({
    plan: phaseText(1, 'Make one two'),
    work: [{ code: 'two\n', 'test/one': 'grep -q two code\n' }],
    reviews: [{ requirements: [met('one', { code: [] })], changedTests }],
  });
  expectExit(await project.run(), code);
  expect(project.turns()).toBe(turns);
  expect((await project.cli(['report'])).stdout).toContain('-grep -q one code');
});

test.for([
  [['--no-review'], {}],
  [[], { RALPHSS_REVIEW: 'off' }],
])('%j %j turns the review off, and the receipt says so', async ([flags, env]) => {
  const project = await reviewedJob({ work: [WHOLE], reviews: [] });
  Object.assign(project.env, env);
  expectExit(await project.run(...flags), 0);
  expect(project.turns()).toBe('work');
  expect((await project.cli(['report'])).stdout).toContain('the review is off');
});
