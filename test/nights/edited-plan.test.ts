import { expect, test } from 'vitest';
import { expectExit } from '../support/project.ts';
import { ShellProject } from '../support/shell-agent.ts';

const phase = (number, ...tasks) =>
  `## Phase ${number}: Part ${number}\n\n${tasks.map((task) => `- [ ] ${task}\n`).join('')}\nVerify: \`test -f ${tasks[0].split(' ').at(-1)}\`\n\n`;
const ONE = `# Files\n\n${phase(1, 'Write 1 line that must be short to a')}`;
const TWO = `${ONE}${phase(2, 'Create b', 'Create c')}`;

/** The reviewer accepts each task and each redo's note that its prompt lists. `more` runs before the builder commits. */
async function jobOf(plan, more = '') {
  const project = new ShellProject({ files: { 'plan.md': plan } });
  delete project.env.RALPHSS_REVIEW;
  project.turn(`echo $RALPHSS_TURN >> ~/turns
    if [ $RALPHSS_TURN = review ]; then
      list=$(sed -n 's/^Task \\([0-9]*\\): \\(.*\\)/{"task":\\1,"quote":"\\2","verdict":"read","why":"Text","code":["a"]}/p
        s/^  > \\(.*\\)/{"task":1,"quote":"\\1","verdict":"read","why":"Text","code":["a"]}/p' "$FAKE_AGENT_DIR/prompt-$N" | paste -sd, -)
      printf '\`\`\`json\\n{"requirements":[%s]}\\n\`\`\`\\n' "$list"
    else work; echo $N >> $F; ${more}
      git add -A; git commit -qm "Add $F"
    fi`);
  project.job = project.path((await project.json('scaffold', 'plan.md', '--agent-cmd', 'agent')).dir);
  return Object.assign(project, {
    turns: () => project.mark('home/turns').split('\n').join(' '),
    runPlan: (...flags) => project.cli(['run', 'plan.md', ...flags]),
  });
}

test("a tick that the agent commits in the plan is not the user's", async () => {
  const project = await jobOf(
    TWO,
    `[ $N != 1 ] || { sed 's/\\[ \\] Create c/[x] Create c/' plan.md > ~/p; cp ~/p plan.md; }`,
  );
  expectExit(await project.runPlan('--until', 'phase-1'), 0);
  expect(project.git('show', 'HEAD:plan.md')).toContain('- [x] Create c');
  project.edit('plan.md', '[ ] Create b', '[x] Create b');
  project.sh('touch b; git add b; git commit -qm Mine');
  const { all } = await project.runPlan();
  expect(all.match(/Ticked "[^"]*"/g)).toEqual(['Ticked "Create b"']);
  expect(project.turns()).toBe('work review work review');
  expect(project.prompt(4)).toContain('Task 1: Create c');
});

test("a tick in another phase's checklist is put back", async () => {
  const list = '"$RALPHSS_JOB_DIR/phases/phase-2/fix_plan.md"';
  const project = await jobOf(
    TWO,
    `[ $N != 1 ] || { sed 's/\\[ \\] Create c/[x] Create c/' ${list} > ~/p; cp ~/p ${list}; }`,
  );
  expect(await project.runPlan()).toMatchObject({ exitCode: 0, all: expect.stringContaining('put back: "Create c"') });
  expect([project.turns(), project.has('c')]).toEqual(['work review work work review', true]);
});

test('new words for finished work cost one review, and a slip of the pen costs none', async () => {
  const project = await jobOf(ONE);
  await project.runPlan();
  for (const [from, to, calls] of [
    ['must be short', 'MUST  be shrot,', 0],
    ['MUST  be shrot,', 'must not be short', 1],
    ['1 line', '10 lines', 1],
    ['to a\n', '$&  - in French\n', 1],
    ['Part 1\n', '$&\nNever use tabs.\n', 1],
    ['# Files\n', '$&\nEnd each file with a newline.\n', 1],
  ]) {
    const before = project.callCount;
    project.edit('plan.md', from, to);
    expectExit(await project.runPlan('--update'), 0);
    expect([to, project.callCount - before]).toEqual([to, calls]);
  }
  expect(project.turns()).toBe(`work${' review'.repeat(6)}`);
  expect(project.prompt(7).match(/^Task .*/gm)).toEqual(['Task 1: Write 10 lines that must not be short to a']);
});

test("with the review off, a done task's new words get a task, and other text costs nothing", async () => {
  const project = await jobOf(ONE);
  expectExit(await project.runPlan('--no-review'), 0);
  project.edit('plan.md', '# Files\n', '$&\nSome background.\n');
  expectExit(await project.runPlan('--update', '--no-review'), 0);
  project.edit('plan.md', 'must', 'must not');
  expectExit(await project.runPlan('--update', '--no-review'), 0);
  expect(project.turns()).toBe('work work');
  expect(project.prompt(2)).toContain('Bring this in line with the edited plan: Write 1 line that must not be');
});

test('if the review is then turned off, new words are unverified until a review has seen them', async () => {
  const project = await jobOf(ONE);
  expectExit(await project.runPlan(), 0);
  project.edit('plan.md', 'must', 'must not');
  expect(await project.runPlan('--update', '--no-review')).toMatchObject({
    exitCode: 4,
    all: expect.stringContaining("the plan's new words"),
  });
  expectExit(await project.runPlan('--review'), 0);
  expect(project.turns()).toBe('work review review');
});

test('a review does not ask for a dropped task, until the plan brings it back', async () => {
  const project = await jobOf(ONE);
  await project.runPlan();
  project.edit('plan.md', '[x] Write 1 ', '[ ] Write 10 ');
  expectExit(await project.runPlan('--update'), 0);
  expect(project.prompt(4).match(/^Task .*/gm)).toEqual([expect.stringContaining('Write 10 ')]);
  project.edit('plan.md', 'Write 10 ', 'Write 1 ');
  expectExit(await project.runPlan('--update'), 0);
  expect(project.prompt(5).match(/^Task .*/gm)).toEqual([expect.stringContaining('Write 1 ')]);
});

test('an open box does not have finished work done again, and the user is told how', async () => {
  const project = await jobOf(ONE);
  await project.runPlan();
  expect((await project.runPlan('--update')).all).not.toContain('ralphss redo');
  for (const flags of [[], ['--update']]) {
    project.git('checkout', '-q', 'plan.md');
    expect(await project.runPlan(...flags)).toMatchObject({
      exitCode: 0,
      all: expect.stringContaining('ralphss redo'),
    });
  }
  expect(project.turns()).toBe('work review');
});

const runScript = (project) => project.exec('bash', [project.path(project.job, 'run.sh')]);
const filesReviewed = (project) => project.prompt(project.callCount).match(/(?<=^diff --git a\/)\S+/gm);

test("run.sh takes the user's tick from the plan, but not a tick that a checkout brings back after an undo", async () => {
  const project = await jobOf(TWO);
  project.edit('plan.md', '[ ] Create c', '[x] Create c');
  project.sh('echo mine > c; git add -A; git commit -qm Mine');
  expectExit(await runScript(project), 0);
  expect([project.turns(), project.read('c')]).toEqual(['work review work review', 'mine\n']);

  project.git('commit', '-qam', 'Ticks');
  expectExit(await project.cli(['undo', '--yes']), 0);
  project.git('checkout', '-q', 'plan.md');
  expect(await project.runPlan()).toMatchObject({ exitCode: 0, all: expect.stringContaining('"Create b" stays open') });
  expect([project.turns(), project.has('b')]).toEqual(['work review work review work review', true]);
});

test("what the user has committed before opening a phase again is not reviewed as the phase's work", async () => {
  const project = await jobOf(TWO);
  await project.runPlan();
  project.sh('touch mine; git add -A; git commit -qm Mine');
  await project.cli(['redo', '1', '--note', 'Longer']);
  expectExit(await project.runPlan(), 0);
  expect(filesReviewed(project)).toEqual(['a']);

  project.sh('touch more; git add -A; git commit -qm More');
  project.edit('plan.md', 'Part 2\n', '$&\nNever use tabs.\n');
  expectExit(await project.runPlan('--update'), 0);
  expect(filesReviewed(project)).toEqual(['b', 'c']);
});

test.for(['1', 'phase-1'])('an undo of `redo %s` withdraws the note, and the earlier work stands', async (what) => {
  const project = await jobOf(TWO, '[ $N != 6 ] || { rm $F; git checkout -q .; echo redone >> a; }');
  await project.runPlan();
  const state = () => [project.read('a'), project.read(project.job, 'phases/phase-1/fix_plan.md')];
  const before = state();
  await project.cli(['redo', what, '--note', 'Longer']);
  expectExit(await project.runPlan(), 0);
  expect(project.read('a')).toContain('redone');
  const { stdout } = await project.cli(['undo', '--yes', '--note', 'I have changed my mind']);
  expect([stdout.includes('Withdraw your note "Longer"'), stdout.includes('built on it')]).toEqual([true, false]);
  expect((await project.json('status')).ending.message).not.toContain('verified');
  expectExit(await project.runPlan(), 0);
  expect([state(), project.turns()]).toEqual([before, 'work review work work review work review review']);
});

test('a redo that changes nothing pays for no review, in that run or the next', async () => {
  const project = await jobOf(ONE, '[ $N = 1 ] || git checkout -q .');
  await project.runPlan();
  await project.cli(['redo', '1', '--note', 'Longer']);
  for (const _ of [1, 2]) expectExit(await project.runPlan(), 4);
  expect(project.turns()).toBe('work review work');
});

test('a phase is no longer verified once the user has reverted one of its tasks, even if no test needs that task', async () => {
  const project = await jobOf(TWO);
  await project.runPlan();
  project.git('revert', '--no-edit', 'HEAD');
  expect((await project.json('status')).phases.map(({ status }) => status)).toEqual(['verified', 'unverified']);
  expectExit(await project.runPlan(), 4);
  for (const _ of [1, 2]) {
    const result = await project.cli(['verify']);
    expect([result.exitCode, result.all.includes('--no-pr')]).toEqual([1, false]);
  }
});

test("a task's file that the user moves is not taken back", async () => {
  const project = await jobOf(TWO);
  await project.runPlan();
  project.sh('git mv c moved; git commit -qm Move');
  expect((await project.json('status')).verified).toBe(true);
  expectExit(await project.cli(['verify']), 0);
});

test('work that the user has edited since is still proven when its check changes', async () => {
  const project = await jobOf(ONE);
  await project.runPlan('--no-review');
  project.edit('plan.md', 'test -f a', 'test -s a');
  project.sh('echo tidy > a; git commit -qam Tidy');
  expectExit(await project.runPlan('--update'), 0);
  expect((await project.json('status')).phases[0].proof.needsWork.result).toBe('held');
});

test('run.sh does not take the ticks of another job that has the same plan', async () => {
  const project = await jobOf(ONE);
  const second = (await project.json('scaffold', 'plan.md', '--name', 'second', '--agent-cmd', 'agent')).dir;
  await project.cli(['run', project.job, '--branch', 'first']);
  project.git('switch', '-q', 'main');
  expect(project.read('plan.md')).toContain('[x]');
  expectExit(await project.cli(['run', second]), 0);
  expect(project.turns()).toBe('work review work review');
});
