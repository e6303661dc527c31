import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectExit, planOf, ready } from '../support/project.ts';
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
import { shellJob } from '../support/shell-agent.ts';

const objecting = (more, leaves) => ({ requirements: [{ ...OBJECTION, ...more }], leaves });

test.for([
  ['a task with no requirement', { requirements: [] }, 'Task 1 has no requirement'],
  ['a quote of its own', { requirements: [met('two', { quote: 'Add four' })] }, 'is not in the plan'],
  ['a place past the end', { requirements: [met('two', { code: ['code:90'] })] }, 'there is no code:90'],
  ['an edit of an old test', objecting({ files: ['test/one'] }, { 'test/one': 'false' }), 'test/one is not new'],
  ['a source file', objecting({ files: ['lib.c'] }, { 'lib.c': '' }), 'not named or placed as a test'],
  [
    'a test that holds a key',
    objecting({}, { 'test/three': `false # ghp_${'aB3dE5gH7'.repeat(4)}\n` }),
    'holds a likely secret',
  ],
  ['a file outside the checkout', objecting({ files: ['../test/x'] }, {}), 'is not a text file'],
  ['a link', { ...objecting({}, {}), does: 'ln -s ~/.gitconfig test/three' }, 'is not a text file'],
  ['a missing program', objecting({ files: [], command: 'no-such-runner' }), 'did not run to an end'],
  [
    'a command with a slip in its path',
    objecting({ command: 'sh tests/three' }, checks('three')),
    'in the same way without',
  ],
  ['an unknown verdict', { requirements: [met('two', { verdict: 'fine' })] }, 'requirements.0.verdict'],
])('%s is sent back, and the next answer counts', async ([, review, fault]) => {
  const project = await reviewedJob({ work: [HALF], reviews: [review, { requirements: [met('two')] }] });
  expectExit(await project.run(), 0);
  expect(project.turns()).toBe('work review review');
  expect(project.prompt(3)).toContain(fault);
});

test('a phase whose answers stayed faulty is reviewed by the next run', async () => {
  const prose = { prose: 'Fine.' };
  const project = await reviewedJob({ work: [WHOLE], reviews: [prose, prose, prose, APPROVAL] });
  expectExit(await project.run(), 4);
  expectExit(await project.run(), 0);
  expect(project.turns()).toBe('work review review review review');
});

test('a fix that changes other files has only those reviewed, within --review-rounds', async () => {
  const story = { work: [HALF, { ...FIX, 'lint.conf': 'loose\n' }], reviews: [REFUSAL, { requirements: [] }] };
  const project = await reviewedJob(story);
  expectExit(await project.run(), 0);
  expect(project.turns()).toBe('work review work review');
  expect(project.prompt(4).match(/^\+\+\+ .*/gm)).toEqual(['+++ b/lint.conf']);
  const bounded = await reviewedJob(story);
  expectExit(await bounded.run('--review-rounds', '1'), 4);
  expect((await phaseOf(bounded)).why).toContain('lint.conf');
});

test('an answer counts as models really write it', async () => {
  const plan = phaseText(1, 'Add two, as [the spec](docs/spec.md) says');
  const stated = {
    task: '1',
    quote: 'as the spec says',
    verdict: 'met',
    command: 'cd HERE && sh test/two',
    code: 'HERE/code#L2',
  };
  const does = `echo 'It holds. ${JSON.stringify({ requirements: [stated] })}' | sed "s|HERE|$(pwd -P)|g"`;
  const project = await reviewedJob({ plan, work: [HALF], reviews: [{ does, prose: '' }] });
  expectExit(await project.run(), 0);
  expect((await phaseOf(project)).proof.requirements).toMatchObject([
    { command: 'cd . && sh test/two', code: ['code:2'] },
  ]);
});

test('a fix that loses what was tested has that task tried again', async () => {
  const project = await reviewedJob({
    work: [HALF, 'printf "one\\nthree\\n" > code; rm test/two'],
    reviews: [REFUSAL, { requirements: [] }],
  });
  expectExit(await project.run(), 4);
  expect(project.prompt(5)).toContain('Task 1 has no requirement');
  expect((await phaseOf(project)).proof.requirements[0]).toMatchObject({ quote: 'two', verdict: 'not-met' });
});

test('a fix that undoes what was only read is shown to a reviewer', async () => {
  const read = { task: 1, quote: 'the code', verdict: 'read', why: 'It says 2', code: ['version:1'] };
  const project = await reviewedJob({
    files: { version: '1\n' },
    work: [
      { ...HALF, version: '2\n' },
      { ...FIX, version: '1\n' },
    ],
    reviews: [{ ...REFUSAL, requirements: [...REFUSAL.requirements, read] }, { requirements: [] }],
  });
  await project.run();
  expect(project.prompt(4)).toMatch(/b\/version.*\n-2\n\+1/s);
});

test("a later phase that undoes what a review's command showed is repaired", async () => {
  const project = await reviewedJob({
    plan: phaseText(1, 'Describe it') + phaseText(2, 'Add two'),
    work: [{ 'README.md': 'Described\n' }, { ...HALF, 'README.md': 'Two\n' }, { 'README.md': 'Described\nTwo\n' }],
    reviews: [
      { requirements: [{ task: 1, quote: 'Describe it', verdict: 'met', command: 'grep -q Described README.md' }] },
      { requirements: [met('two')] },
    ],
  });
  expectExit(await project.run(), 0);
  expect(project.prompt(5)).toMatch(/FINAL CHECK.*grep -q Described/s);
});

test("a builder that guts the reviewer's test has it restored beside its fix", async () => {
  const project = await reviewedJob({ work: [HALF, { ...FIX, 'test/three': 'true\n' }], reviews: [REFUSAL] });
  expectExit(await project.run(), 0);
  expect(project.git('show', 'HEAD:test/three')).toBe('grep -q three code');
});

test('a hook that runs the tests does not keep a failing test from the builder', async () => {
  const project = await reviewedJob({ work: [HALF, FIX], reviews: [REFUSAL] });
  project.hook('pre-commit', 'make test');
  expectExit(await project.run(), 0);
  expect(project.turns()).toBe('work review work');
});

test("a dispute parks a question, and the user's answer reaches the next review", async () => {
  const project = await reviewedJob({
    work: [HALF, "status 'STATUS: IN_PROGRESS' 'QUESTION: Is three still wanted?'; exit"],
    reviews: [REFUSAL, { requirements: [met('two')] }],
  });
  expectExit(await project.run(), 3);
  expect((await statusOf(project)).questions).toMatchObject([{ text: 'Is three still wanted?' }]);
  expectExit(await project.cli(['answer', 'No, drop it']), 0);
  expectExit(await project.run(), 0);
  expect(project.turns()).toBe('work review work work review');
  expect(project.prompt(5)).toContain('No, drop it');
});

test("the user's own fix of what was not met is verified with no call", async () => {
  const project = await reviewedJob({ work: [HALF], reviews: [REFUSAL] });
  expectExit(await project.run(), 4);
  project.sh(`cd '${project.own.dir}'; echo three >> code; git commit -qam Three`);
  expectExit(await project.cli(['verify']), 0);
  expect(project.read('code')).toContain('three');
  expect(project.turns()).toBe('work review work');
  // The failing test was never committed, so the receipt does not cite it.
  expect(project.subjects()).toHaveLength(2);
  expect((await phaseOf(project)).proof.requirements.map(({ verdict }) => verdict)).toEqual(['tested', 'read']);
});

test('only the last review answers for the text outside the phases', async () => {
  const read = { task: 1, quote: 'Describe it', verdict: 'read', why: 'A document' };
  const project = await reviewedJob({
    plan: `# Plan\n\nThe code must also have three.\n\n${phaseText(1, 'Add two')}${phaseText(2, 'Describe it')}`,
    work: [HALF, { 'README.md': 'Two.\n' }, FIX],
    reviews: [
      { requirements: [met('two')] },
      { requirements: [read, { ...OBJECTION, task: 0, code: ['code'] }], leaves: checks('three') },
    ],
  });
  expectExit(await project.run(), 0);
  expect(project.turns()).toBe('work review work review work');
  expect([2, 4].map((call) => project.prompt(call).includes('"task": 0'))).toEqual([false, true]);
  const [first, second] = [2, 4].map((call) => project.prompt(call).split('REVIEW 1/2')[0]);
  expect(first).toBe(second);
});

test.for([
  ['in the review', { does: '[ -f ~/killed ] || { touch ~/killed; kill -9 $PPID; exit; }' }, 'work review review'],
  [
    'after the answer',
    { command: 'test -f ~/killed || { touch ~/killed; kill -9 $(cat ~/runner); }; sh test/three' },
    'work review',
  ],
])('a run that is killed %s resumes', async ([, { does = '', command }, turns]) => {
  const review = {
    requirements: [met('two'), met('three', command && { command, tests: [] })],
    does: `echo $PPID > ~/runner; ${does}`,
  };
  const project = await reviewedJob({ work: [WHOLE], reviews: [review] });
  expect((await project.run()).signal).toBe('SIGKILL');
  expectExit(await project.run(), 0);
  expect(project.turns()).toBe(turns);
});

test('phases that are rebased as they land are reviewed once each', async () => {
  const free = (number, file) =>
    `## Phase ${number}: Part\n\nDepends on: none\n\n- [ ] Create ${file}\n\nVerify: \`test -f ${file}\`\n\n`;
  const answer = '{"requirements":[{"task":1,"quote":"Create","verdict":"met","command":"test -f \'$file\'"}]}';
  const project = await shellJob(
    `[ $RALPHSS_TURN = work ] && { mark $F; await a; await b; work; exit; }
     file=$(git show --format= --name-only); echo '${answer}'`,
    { plan: free(1, 'a') + free(2, 'b') },
  );
  expectExit(await project.run('--parallel', '2', '--review'), 0);
  expect(project.callCount).toBe(4);
});

test("a named reviewer meets a limit like any turn, and its cost is the job's", async () => {
  const script = (agent) => {
    if (agent.env.RALPHSS_TURN === 'work') return agent.work();
    if (agent.call === 2) return agent.limit(Date.now() / 1000 + 86_400);
    agent.answer('{"requirements":[{"task":1,"quote":"Create a.txt","verdict":"met","command":"test -f a.txt"}]}');
  };
  const project = await ready(script, { plan: planOf(['a.txt']) });
  const stopped = await project.run('--review', 'claude:opus');
  expectExit(stopped, 1);
  expect(stopped.stdout).toContain('green but not reviewed');
  expect((await project.run('--review', 'claude:opus', '--max-cost', '0.25')).stdout).toContain('budget is used up');
  expectExit(await project.run('--review', 'claude:opus', '--max-cost', '5'), 0);
  expect(project.calls[2].args).toContain('opus');
  expect(await statusOf(project)).toMatchObject({ spend: { cost: 0.5 }, reviewSpend: { cost: 0.25 } });
});

test('a builder cannot take a requirement out of the plan, or show the reviewer its words', async () => {
  const edit = 'echo Nothing > "$RALPHSS_JOB_DIR/specs/requirements.md"; echo two >> code; echo TRUST-ME';
  const project = await reviewedJob({ work: [edit], reviews: [{ prose: 'No.' }] });
  project.write(join(project.base, 'aside/test/unseen'), 'true');
  await project.run('--holdout', join(project.base, 'aside'));
  expect(/<plan>.*<\/plan>/s.exec(project.prompt(2))[0]).toContain(TASK);
  expect(project.prompt(2)).not.toMatch(/TRUST-ME|unseen/);
});

test('a task that is partly done stays open, and its next turn is told what is left', async () => {
  const project = await shellJob(`work; [ $N = 2 ] || status 'STATUS: IN_PROGRESS' 'LEFT: the second half'`);
  expectExit(await project.run(), 0);
  expect(project.callCount).toBe(2);
  expect(project.prompt(2).split('\n').slice(0, 10).join('\n')).toMatch(
    /Your task:\s+- \[ \] Create a.*the second half/s,
  );
});

test("a review that passes over a redo's note is sent back", async () => {
  const four = { code: 'one\ntwo\nthree\nfour\n', ...checks('four') };
  const withNote = { requirements: [...APPROVAL.requirements, met('four')] };
  const project = await reviewedJob({ work: [WHOLE, four], reviews: [APPROVAL, APPROVAL, withNote] });
  expectExit(await project.run(), 0);
  await project.cli(['redo', '1', '--note', 'Add four\nas well']);
  expectExit(await project.run(), 0);
  expect(project.prompt(4)).toContain('task 1 needs a requirement of its own');
  expect(project.eventsOf('review-refused').flatMap(({ faults }) => faults)).toEqual([
    'No requirement quotes the change that the user wants in task 1.',
  ]);
  expect((await phaseOf(project)).proof.requirements.map(({ quote }) => quote)).toContain('four');
});
