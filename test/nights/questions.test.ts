import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectExit, planOf, until } from '../support/project.ts';
import { shellJob } from '../support/shell-agent.ts';

const phase = (number, files, after, gate = files.map((file) => `test -f ${file}`).join(' && ')) =>
  `## Phase ${number}: About ${files[0]}\n\nDepends on: ${after}\n\n${files.map((file) => `- [ ] Create ${file}\n`).join('')}\nVerify: \`${gate}\`\n\n`;
const FORK = `# Fork\n\n${phase(1, ['a'], 'none')}${phase(2, ['b'], 'Phase 1')}${phase(3, ['c'], 'none')}`;
const unlessAnswered = (file, reply) =>
  `if [ "$F" = ${file} ] && ! grep -q "^Answer:" ../prompt-$N "$FAKE_AGENT_DIR/prompt-$N" 2>&-; then ${reply}; else work; fi`.replace(
    '../prompt-$N ',
    '',
  );
const BLOCK = unlessAnswered('a', 'echo half > draft; status "STATUS: BLOCKED" "SUMMARY: Which colour?"');
const statuses = async (project) =>
  (await project.json('status')).phases.map(({ status, isParked }) => (isParked ? 'parked' : status));

test.for([[], ['--parallel', '2']])(
  'a blocked phase holds back only its dependants, and its answer costs no turn %j',
  async (flags) => {
    const project = await shellJob(BLOCK, { plan: FORK });
    const night = await project.run(...flags, '--notify', 'cat >> ~/notified');
    expectExit(night, 3);
    expect(night.all).toMatch(/#1 phase-1: The agent is blocked: Which colour\?\n.*`.* answer "TEXT" --to 1`/);
    expect(project.read('../home/notified').match(/^\{"event":"\w+"/gm)).toEqual([
      '{"event":"question"',
      '{"event":"stopped"',
    ]);
    expect([await statuses(project), project.filesIn()]).toEqual([['parked', 'pending', 'verified'], ['c']]);
    expectExit(await project.cli(['answer', 'Blue']), 0);
    expectExit(await project.run(...flags, '--strict'), 0);
    expect([project.callCount, project.prompt(3)]).toEqual([
      4,
      expect.stringContaining('Question: Which colour?\nAnswer: Blue'),
    ]);
  },
);

test('half-done work is set aside only when other work follows, and the next attempt is told where', async () => {
  const project = await shellJob(BLOCK, { plan: FORK });
  expectExit(await project.run('--on-blocked', 'stop'), 3);
  expect([project.callCount, project.has(project.own.dir, 'draft')]).toEqual([1, true]);
  await project.run();
  expect([project.has(project.own.dir, 'draft'), project.git('-C', project.own.dir, 'status', '--porcelain')]).toEqual([
    false,
    '',
  ]);
  await project.cli(['answer', 'Blue']);
  await project.run();
  expect(project.git('show', `${/git show (\w+)/.exec(project.prompt(4))[1]}:draft`)).toBe('half');
});

test.for([
  ['green', 'test -f b', ['parked', 'verified']],
  ['red', 'test -f a', ['parked', 'pending']],
])('a parked task whose gate is %s', async ([, gate, expected]) => {
  const plan = `# Two\n\n${phase(1, ['a', 'b'], 'none', gate)}${phase(2, ['c'], 'Phase 1')}`;
  const project = await shellJob(unlessAnswered('a', 'status "STATUS: IN_PROGRESS" "QUESTION: Tabs?"'), { plan });
  expectExit(await project.run(), 3);
  expect(await statuses(project)).toEqual(expected);
  const calls = project.callCount;
  expectExit(await project.run(), 3);
  expect([project.callCount, project.subjects(project.own.branch).includes('Create b')]).toEqual([calls, true]);
  await project.cli(['answer', 'Spaces']);
  expectExit(await project.run('--strict'), 0);
  expect(project.callCount).toBe(4);
});

test('an answer reaches a running job, even through a turn that cleans the job away', async () => {
  const turn = `[ "$F" = c ] && { hold; sleep 0.5; git clean -fdxq; echo c > c; commit c; exit; }; ${BLOCK}`;
  const project = await shellJob(turn.replace('[ "$F" = c ]', '[ $N = 2 ]').replace(' echo c > c; commit c;', ''), {
    plan: FORK,
  });
  const running = project.run('--no-worktree');
  await project.held();
  expect((await project.cli(['answer', 'Blue'])).stdout).toContain('after the current turn');
  expectExit(await project.cli(['answer', 'Again']), 2);
  project.release();
  expectExit(await running, 0);
});

test('questions keep their numbers, and one that is not answered gets no second turn', async () => {
  const turn =
    'if grep -q "^Answer: $F" "$FAKE_AGENT_DIR/prompt-$N"; then work; else status "STATUS: BLOCKED" "QUESTION: What of $F?"; fi';
  const project = await shellJob(turn, { plan: FORK });
  await project.run();
  expect(await project.cli(['answer', 'c'])).toMatchObject({ exitCode: 2, all: expect.stringContaining('2. phase-3') });
  expect(await project.cli(['answer', 'c', '--to', '2'], { env: { RALPHSS_RUN_ID: 'x' } })).toMatchObject({
    exitCode: 2,
  });
  await project.cli(['answer', 'c', '--to', '2']);
  expectExit(await project.run(), 3);
  expect([project.callCount, (await project.json('status')).questions]).toMatchObject([3, [{ number: 1 }]]);
});

test('a parked phase gets no credit for the tests of the phases that ran meanwhile', async () => {
  const files = {
    Makefile: '.PHONY: test\ntest:\n\t@for t in test/*; do sh $$t || exit 1; done\n',
    'test/old': 'true',
  };
  const plan = `# Two\n\n${phase(1, ['a', 'b'], 'none', 'make test')}${phase(2, ['c'], 'none', 'make test')}`;
  const turn = `[ "$F" = c ] && echo "test -f c" > test/c; ${unlessAnswered('b', 'status "STATUS: BLOCKED"')}`;
  const project = await shellJob(turn, { plan, files });
  await project.run();
  await project.cli(['answer', 'Go on']);
  await project.run();
  expect(await statuses(project)).toEqual(['unverified', 'verified']);
});

test("a person's task is parked from the start, only they can tick it, and decisions reach later turns", async () => {
  const plan = planOf(['a', 'b']).replace('- [ ]', '- [ ] Create a Stripe account\n- [ ]');
  const turn = `work; sed 's/\\[?\\] C/[x] C/' "$RALPHSS_CHECKLIST" > ~/list; cp ~/list "$RALPHSS_CHECKLIST"; status "STATUS: IN_PROGRESS" "DECISION: $F is plain text" "QUESTION: none"`;
  const project = await shellJob(turn, { plan });
  expectExit(await project.run(), 3);
  expect([project.callCount, project.prompt(2)]).toEqual([2, expect.stringContaining('- a is plain text')]);
  expect((await project.cli(['report'])).stdout).toMatch(
    /What needs you.*Only a person can do "Create a Stripe account".*Decisions.*a is plain text.*phase-1.*Cost/s,
  );
  project.edit(join(project.job, 'phases/phase-1/fix_plan.md'), '- [?]', '- [x]');
  expectExit(await project.run('--strict'), 0);
  expect(project.callCount).toBe(2);
});

test('a skipped task or phase gets no turn, and the job is not verified', async () => {
  const project = await shellJob('work', { plan: FORK.replace('- [ ] Create a\n', '$&- [ ] Create extra\n') });
  for (const [what, code] of [
    ['Create', 2],
    ['nothing like it', 2],
    ['EXTRA', 0],
    ['phase-3', 0],
  ])
    expectExit(await project.cli(['skip', what]), code);
  const result = await project.run();
  expectExit(result, 4);
  expect([project.subjects(project.own.branch), result.all]).toEqual([
    ['Create a', 'Create b'],
    expect.stringContaining('apart from what you skipped'),
  ]);
  expect(await project.json('status')).toMatchObject({ verified: false, tasks: { done: 2, open: 0, skipped: 2 } });
  expectExit(await project.run('--strict'), 1);
  for (const name of ['phase-1', 'phase-3'])
    project.edit(join(project.job, `phases/${name}/fix_plan.md`), '- [>]', '- [ ]');
  expectExit(await project.run('--strict'), 0);
});

test("skipping a task that stalled takes its half-done work away, and its gate's red costs no turn", async () => {
  const project = await shellJob('if [ "$F" = a ]; then echo half > a; else work; fi', { plan: planOf(['a', 'b']) });
  expectExit(await project.run('--max-stalls', '1'), 1);
  expectExit(await project.cli(['skip', '1']), 0);
  expectExit(await project.run(), 4);
  expect([project.callCount, project.filesIn(project.own.branch), project.has(project.own.dir, 'a')]).toEqual([
    3,
    ['b'],
    false,
  ]);
});

test('an agent cannot skip its task, and a skip after a kill is kept', async () => {
  const project = await shellJob(
    `[ $N = 1 ] && { sed 's/- \\[ \\]/- [>]/' "$RALPHSS_CHECKLIST" > ~/list; cp ~/list "$RALPHSS_CHECKLIST"; hold; }; work`,
    { plan: planOf(['a', 'b'], 'test -f a') },
  );
  const running = project.run();
  await project.held();
  running.kill('SIGKILL');
  await running;
  expectExit(await project.cli(['skip', 'Create b']), 0);
  expectExit(await project.run(), 4);
  expect(project.subjects(project.own.branch)).toEqual(['Create a']);
});

test('a message that has fired can be withdrawn', async () => {
  const project = await shellJob('grep -q ^MESSAGE ../prompt-$N || work', { settings: { 'agent-cmd': 'agent' } });
  await project.cli(['say', 'Use tabs']);
  expect((await project.cli(['say', '--list'])).stdout).toContain('1. Use tabs (repeated');
  expectExit(await project.cli(['say', '--remove', '1']), 0);
  await project.run();
  expect(project.prompt(2)).not.toContain('Use tabs');
});

test('--phase and --until run a part, and --approve-phases holds between phases', async () => {
  const project = await shellJob('work', { plan: `${FORK}${phase(4, ['d'], 'none')}` });
  expectExit(await project.run('--phase', 'phase-9'), 2);
  expectExit(await project.run('--phase', 'phase-3'), 0);
  const first = await project.run('--until', 'phase-1');
  expect([first.exitCode, project.subjects(), first.all.includes('--until')]).toEqual([
    0,
    ['Create c', 'Create a'],
    false,
  ]);
  const running = project.run('--approve-phases');
  await until(() => project.eventsOf('order').length > 0);
  expect([(await project.json('status')).status, project.callCount]).toEqual(['paused', 3]);
  await project.cli(['resume']);
  expectExit(await running, 0);
});
