import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { expectExit, isRunning, PLAN, Project, planOf, until } from '../support/project.ts';

const LOOSE = `# Shop
## Recovery
We need a.txt.
Check it with \`test -f a.txt\`.
## Rejected
- [ ] Remove the users API
`;
const task = (title, ...lines) => ({ title, lines });
const RIGHT = {
  phases: [
    { title: 'Recovery', tasks: [task('Create a.txt', [2, 4])], checks: [{ line: 4, command: 'test -f a.txt' }] },
  ],
  context: [[1, 1]],
  leftOut: [{ lines: [5, 6], why: 'rejected' }],
};
const FAULTY = { ...RIGHT, leftOut: [] };

/** Its agent gives those readings in turn, and then repeats the last. */
const reading = (project, ...answers) =>
  project.agent((agent, all) => {
    if (agent.env.RALPHSS_TURN !== 'read') return agent.work();
    agent.answer(`\`\`\`json\n${JSON.stringify(all[agent.call - 1] ?? all.at(-1))}\n\`\`\``);
  }, answers);
const withPlan = (text = LOOSE, files = {}) => new Project({ files: { 'plan.md': text, ...files } });
const reads = (project) => project.calls.filter(({ env }) => env.RALPHSS_TURN === 'read');
async function scaffolded(project, ...flags) {
  const made = await project.json('scaffold', 'plan.md', ...flags);
  project.job = made.dir;
  return made;
}

test('a loose plan is read once, read-only, and the user sees what was left out', async () => {
  const project = reading(withPlan(), FAULTY, RIGHT);
  const { stdout, stderr } = await project.cli(['scaffold', 'plan.md']);
  expect(stdout).toMatch(
    /gate: test -f a.txt.*lines 5-6: Rejected · Remove the users API \(rejected\).*Expect 1 call/s,
  );
  expect(stderr).toMatch(/2 calls of claude: \$0.50/);
  const [first, second] = reads(project);
  expect(first.prompt).toContain('3|We need a.txt.');
  expect(first.args).not.toContain('--dangerously-skip-permissions');
  expect(second.prompt).toContain('in no range: 5-6');

  expect(await scaffolded(project, '--force')).toMatchObject({ reading: 'model', calls: { tasks: 1 }, warnings: [] });
  expectExit(await project.run(), 0);
  expect([reads(project).length, project.subjects(), project.git('status', '-s')]).toEqual([2, ['Create a.txt'], '']);
});

test('no call is made for a plain plan, a dry run, --phases-at, or a job that is in the way', async () => {
  const project = reading(withPlan(LOOSE, { 'plain.md': PLAN }), RIGHT);
  expectExit(await project.cli(['scaffold', 'plain.md']), 0);
  expect(await scaffolded(project, '--dry-run')).toMatchObject({ reading: 'rough' });
  expect((await project.cli(['run', 'plan.md', '--dry-run'])).stdout).toContain('reading is rough');
  expect(await scaffolded(project, '--phases-at', '##')).toMatchObject({ reading: 'by-hand' });
  expect((await project.cli(['scaffold', 'plan.md'])).stderr).toContain('already exists');
  expect(project.calls).toEqual([]);
});

test('an answer that stays faulty costs three calls, and leaves a rough reading', async () => {
  const project = reading(withPlan(), FAULTY);
  const { reading: how, warnings } = await scaffolded(project);
  expect([how, reads(project).length, warnings[0]]).toEqual(['rough', 3, expect.stringContaining('in no range')]);
});

test('a plan that stays unread is not worked on, until --phases-at settles it', async () => {
  const project = reading(withPlan(), FAULTY);
  const refused = { exitCode: 3, stderr: expect.stringMatching(/in no range.*No work was begun.*--phases-at/s) };
  expect(await project.cli(['run', 'plan.md'])).toMatchObject(refused);
  await scaffolded(project);
  expect(await project.run()).toMatchObject(refused);
  expect([project.calls.length - reads(project).length, project.subjects()]).toEqual([0, []]);

  await scaffolded(project, '--update', '--phases-at', '##');
  await project.run('-n', '1');
  expect(project.calls.length).toBeGreaterThan(reads(project).length);
});

test('an unread plan whose phases are clear is worked on, and the report says how it was read', async () => {
  const text = `${planOf(['a.txt'], 'test -f a.txt')}\n## Rejected\n- [ ] Remove the users API\n`;
  const project = reading(withPlan(text), FAULTY);
  expectExit(await project.cli(['run', 'plan.md']), 0);
  expect(project.subjects()).toEqual(['Create a.txt']);
  expect((await project.cli(['report'])).stdout).toContain('No model could read the plan');
  expectExit(await project.cli(['run', 'plan.md']), 0);
  expect(reads(project)).toHaveLength(3);
});

test('a job that has begun is not updated from a rough reading', async () => {
  const project = reading(withPlan(planOf(['a.txt'], 'test -f a.txt')), FAULTY);
  await scaffolded(project);
  expectExit(await project.run(), 0);
  project.write(
    'plan.md',
    `${project.read('plan.md')}\n## Rejected\nWe will not do this.\n- [ ] Remove the users API\n`,
  );
  expectExit(await project.cli(['scaffold', 'plan.md', '--update']), 2);
  expect((await project.cli(['status'])).all).toContain('has changed');
});

test('a job that was made with no agent is read before its first task, and keeps its edits', async () => {
  const project = withPlan();
  expect((await scaffolded(project)).warnings.join()).toMatch(/claude could not read.*rough.*Line 2/s);
  project.edit(`${project.job}/job.toml`, '#   max-cost = 20', 'max-cost = 7');
  const run = await reading(project, RIGHT).run();
  expectExit(run, 0);
  expect(run.stderr).toMatch(/Dropped "Remove the users API".*Added the check `test -f a.txt`.*\(rejected\)/s);
  expect([reads(project).length, project.subjects()]).toEqual([1, ['Create a.txt']]);
  expect(project.read(project.job, 'job.toml')).toMatch(/source = .*plan\.md.*\nmax-cost = 7/s);
});

test('a reading that is handed in costs no call, and one that does not fit is refused', async () => {
  const project = reading(withPlan(), RIGHT);
  expect((await scaffolded(project, '--update', '--dry-run')).prompt).toContain('6|- [ ] Remove the users API');
  const hand = (answer) =>
    project.cli(['scaffold', 'plan.md', '--update', '--reading', '-'], { input: JSON.stringify(answer) });
  expect(await hand(FAULTY)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('in no range: 5-6') });
  expect((await hand(RIGHT)).stdout).toContain('gate: test -f a.txt');
  expect(project.calls).toEqual([]);
});

test("the front matter's commands are all shown, and scaffold starts none of them", async () => {
  const head = '---\nagent-cmd: touch started\ncmd-after: echo HOOK\nsetup: echo SETUP\n---\n';
  const project = withPlan(head + LOOSE, { 'ralphss.toml': 'notify = "echo NOTIFY"\n' });
  for (const command of ['scaffold', 'run']) {
    const { stdout } = await project.cli([command, 'plan.md', '--dry-run']);
    for (const shown of ['agent-cmd: touch started', 'echo HOOK', 'echo SETUP', 'echo NOTIFY'])
      expect(stdout).toContain(shown);
  }
  expect((await scaffolded(project)).warnings[0]).toContain('--yes');
  expect(project.has('started')).toBe(false);
});

test('an update reads only an edited plan again, and keeps progress where the model regroups or retitles', async () => {
  const project = reading(withPlan(), RIGHT);
  await scaffolded(project);
  expectExit(await project.run(), 0);
  project.edit('plan.md', '[ ]', '[x]');
  fs.removeSync(project.path('.ralphss/readings'));
  expect((await scaffolded(project, '--update')).changes).toEqual([]);
  expect(reads(project)).toHaveLength(1);

  project.write('plan.md', `${LOOSE}## More\nAnd b.txt.\n`);
  expect(await scaffolded(project, '--update', '--dry-run')).toMatchObject({
    prompt: expect.stringContaining('  - Create a.txt'),
  });
  const before = project.read(project.job, 'phases/phase-1/fix_plan.md');
  expectExit(await reading(project, FAULTY).cli(['scaffold', 'plan.md', '--update']), 2);
  expect(project.read(project.job, 'phases/phase-1/fix_plan.md')).toBe(before);

  const first = {
    ...RIGHT.phases[0],
    title: 'Reset',
    tasks: [task('Write the file', [2, 3]), task('Check it', [4, 4])],
  };
  reading(project, { ...RIGHT, phases: [first, { title: 'More', tasks: [task('Create b.txt', [7, 8])] }] });
  expectExit(await project.cli(['run', 'plan.md', '--update']), 4);
  expect(project.subjects(project.own.branch)).toEqual(['Create a.txt', 'Create b.txt']);
});

test('a job from a reader of an earlier release is updated from its own files', async () => {
  const project = reading(withPlan(), RIGHT);
  await scaffolded(project);
  expectExit(await project.run(), 0);
  for (const path of ['.ralphss/readings', `${project.job}/specs/reading.json`]) fs.removeSync(project.path(path));
  expect((await scaffolded(project, '--update')).changes).toEqual([]);
  expect(reads(project)).toHaveLength(1);

  project.write('plan.md', `${LOOSE}## More\nAnd b.txt.\n`);
  reading(project, { ...RIGHT, phases: [...RIGHT.phases, { title: 'More', tasks: [task('Create b.txt', [7, 8])] }] });
  expect(await scaffolded(project, '--update')).toMatchObject({
    changes: [expect.stringContaining('Added the phase "More"')],
    reopened: [],
  });
});

test('a tick in the plan file is no change of plan, and a typo fix keeps a proof', async () => {
  const project = withPlan(planOf(['a.txt', 'b.txt'], 'test -f a.txt').replace('Create a', 'Craete a')).agent();
  await scaffolded(project);
  project.edit('plan.md', '[ ] Create b', '[x] Create b');
  const run = await project.cli(['run', 'plan.md']);
  expectExit(run, 0);
  expect(project.subjects()).toEqual(['Craete a.txt']);
  project.edit('plan.md', '[ ] Craete', '[x] Craete');
  expect((await project.cli(['status'])).all).not.toContain('has changed');

  project.edit('plan.md', '[x] Craete', '[ ] Create');
  expect(await scaffolded(project, '--update')).toMatchObject({
    changes: [expect.stringContaining('It stays done')],
    reopened: [],
  });
  expect((await project.run()).all).toContain('already finished');
});

test("the checks that a model finds in a stranger's issue are agreed to before they run", async () => {
  const project = new Project();
  project.write('../issue.json', JSON.stringify({ title: 'Shop', body: LOOSE.replace('# Shop\n', '') }));
  project.program('gh', `cat '${project.base}/issue.json'`);
  project.job = (await project.json('scaffold', 'o/r#1')).dir;
  const phase = { title: 'A', tasks: [task('Create a.txt', [3, 5])], checks: [{ line: 5, command: 'test -f a.txt' }] };
  reading(project, { phases: [phase], context: [[1, 1]], leftOut: [{ lines: [6, 7], why: 'rejected' }] });
  expect(await project.run()).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(/test -f a.txt.*--yes/s) });
  expectExit(await project.run('--yes'), 0);
  expect(reads(project)).toHaveLength(1);
});

test('Ctrl-C during a reading ends the agent, and writes no job', async () => {
  const project = withPlan().agent((agent) => {
    agent.mark('reading', process.pid);
    return agent.hang();
  });
  const child = project.cli(['scaffold', 'plan.md']);
  await until(() => project.hasMark('reading'));
  child.kill('SIGINT');
  expectExit(await child, 130);
  expect([isRunning(project.mark('reading')), project.has('.ralphss/loop')]).toEqual([false, false]);
});

test("a workspace package's script is looked into", async () => {
  const project = withPlan('- [ ] a\n\n## Verification\n\n- `pnpm --filter ui build`\n', {
    'packages/ui/package.json': '{"name":"ui","scripts":{"build":"tsc && npm publish"}}',
  });
  expect(await scaffolded(project, '--dry-run')).toMatchObject({
    verify: [],
    warnings: expect.arrayContaining([expect.stringContaining('runs `npm publish`')]),
  });
});

test.for(['\n', '\r\n'])(
  'a stray byte stops no run, and a gate with %j endings runs as its own bytes',
  async (ending) => {
    const latin1 = (text) => Buffer.from(text, 'latin1');
    const project = withPlan(planOf(['a.txt']), {
      Makefile: latin1('# caf\xe9\0\n'),
      'menu.txt': latin1('caf\xe9\n'),
    }).agent();
    await scaffolded(project);
    const gate = `${project.job}/phases/phase-1/verify.sh`;
    project.write(
      gate,
      latin1(`${project.read(gate)}env LC_ALL=C grep -q 'caf\xe9' menu.txt\n`.replaceAll('\n', ending)),
    );
    expectExit(await project.run(), 0);
  },
);

test("the reading counts against the job's budget, once", async () => {
  const project = reading(withPlan(), RIGHT);
  await scaffolded(project);
  for (let times = 0; times < 2; times++) expectExit(await project.run('--max-cost', '0.25'), 1);
  expect([project.calls.length, (await project.json('status')).spend.cost]).toEqual([1, 0.25]);
});

test('a Verify: line that publishes is no gate', async () => {
  const { phases, warnings } = await scaffolded(withPlan(planOf(['a.txt'], 'npm publish')));
  expect([phases[0].verify, warnings[0]]).toEqual([[], expect.stringContaining('is not used as a check')]);
});
