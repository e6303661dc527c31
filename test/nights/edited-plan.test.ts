import { expect, test } from 'vitest';
import { expectExit } from '../support/project.ts';
import { ShellProject } from '../support/shell-agent.ts';

const phase = (number, ...tasks) =>
  `## Phase ${number}: Part ${number}\n\n${tasks.map((task) => `- [ ] ${task}\n`).join('')}\nVerify: \`test -f ${tasks[0].split(' ').at(-1)}\`\n\n`;
const ONE = `# Files\n\n${phase(1, 'Write 1 line that must be short to a')}`;
const TWO = `${ONE}${phase(2, 'Create b', 'Create c')}`;

/** The reviewer accepts each task that its prompt lists. `more` runs before the builder commits. */
async function jobOf(plan, more = '') {
  const project = new ShellProject({ files: { 'plan.md': plan } });
  delete project.env.RALPHSS_REVIEW;
  project.turn(`echo $RALPHSS_TURN >> ~/turns
    if [ $RALPHSS_TURN = review ]; then
      list=$(sed -n 's/^Task \\([0-9]*\\): \\(.*\\)/{"task":\\1,"quote":"\\2","verdict":"read","why":"Text","code":["a"]}/p' "$FAKE_AGENT_DIR/prompt-$N" | paste -sd, -)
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
    project.git('checkout', 'plan.md');
    expect(await project.runPlan(...flags)).toMatchObject({
      exitCode: 0,
      all: expect.stringContaining('ralphss redo'),
    });
  }
  expect(project.turns()).toBe('work review');
});
