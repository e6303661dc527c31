// A job that a release stored opens whole. The release writes, and this build reads and goes on.
import { describe, expect, test } from 'vitest';
import { cloneOf, withOrigin } from '../support/clones.ts';
import { expectExit, isRunning, planOf } from '../support/project.ts';
import { RELEASES, releasesFrom } from './releases.ts';
import { ALL, asksFirst, expectEnded, jsonLines, ONE_TURN, planJob, UserProject, works } from './support.ts';

/** Each gives the command that starts a job of that kind. */
const KINDS = {
  loop: async (project) => ['run', await project.addJob('plan.md')],
  disc: async (project) => ['run', await project.addJob('--disc', 'topic.md', '--speakers', 'claude')],
  prompt: () => ['loop', 'Tidy the shed'],
  queue: (project) => project.tickets('a.txt', 'b.txt', 'c.txt') && ['queue', 'Work', '--watch', 'in', '--once'],
  pipeline: () => ['pipeline', '--file', 'pipeline.toml'],
};

/** An overview without its prose. */
function factsOf({ name, dir, kind, title, status, verified, tasks, spend, branch, worktrees, outputs, ...rest }) {
  const phases = rest.phases.map(({ name, status, tasks, commits, spend }) => ({
    name,
    status,
    tasks,
    commits,
    spend,
  }));
  const ending = rest.ending && { ending: { reason: rest.ending.reason, exitCode: rest.ending.exitCode } };
  const facts = { name, dir, kind, title, status, verified, tasks, spend, worktrees, outputs, phases };
  return { ...facts, ...ending, ...(branch && { branch }) };
}

const commitsOf = ({ phases }) => phases.flatMap(({ commits }) => commits);

/** Upgrades, checks that the job reads as it did, and gives what the release said of it. */
async function expectToOpen(project) {
  const [before] = await project.json('status', '--all');
  project.job = before.dir;
  const { events } = project;
  project.upgrade();
  const [status, report, logs] = await Promise.all(
    [['status', '--json'], ['report'], ['logs']].map((args) => project.exits(0, ...args, project.job)),
  );
  expect(JSON.parse(status)).toMatchObject(factsOf(before));
  for (const fact of [before.title, ...commitsOf(before).map(({ subject }) => subject)]) expect(report).toContain(fact);
  expect(logs).toContain(commitsOf(before)[0]?.subject ?? 'said-1');
  return { before, events };
}

/** Resumes to the end, where three turns have been paid for and nothing of before is gone. */
async function expectToFinish(project, { before, events }) {
  expectEnded(await project.run('--max-cost', '9'));
  const [after, printed] = await Promise.all([
    project.json('status', project.job),
    project.exits(0, 'logs', project.job, '--json'),
  ]);
  expect(after).toMatchObject({ status: 'done', spend: { cost: 0.75, inputTokens: 300, outputTokens: 150 } });
  expect(commitsOf(after).slice(0, commitsOf(before).length)).toMatchObject(commitsOf(before));
  // A verdict that the release wrote with no proof is read as one.
  const isKept = ({ type }) => type !== 'proof';
  const stored = events.filter(isKept);
  expect(jsonLines(printed).filter(isKept).slice(0, stored.length)).toMatchObject(
    stored.map(({ type, time, run }) => ({ type, time, run })),
  );
  expect(project.read(project.job, 'job.toml')).toMatch(/^format = 3$/m);
  return after;
}

describe.for(RELEASES)('stored by $name', (release) => {
  describe.for(Object.keys(KINDS))('a job of kind %s', (kind) => {
    test.for([
      ['finished', 'done'],
      ['half done', 'stopped'],
      ['killed in a turn', 'crashed'],
    ])('%s, opens and ends with nothing done twice', async ([, status]) => {
      const isKilled = status === 'crashed';
      const project = new UserProject(release).agent(works, { kind, heldAt: isKilled && 2 });
      const start = await KINDS[kind](project);
      if (isKilled) await project.killedAt(['held'], ...start);
      else await (status === 'done' ? project.exits(0, ...start) : project.exits(1, ...start, ...ONE_TURN));
      const head = project.git('rev-parse', 'HEAD');

      const opened = await expectToOpen(project);
      expect(opened.before).toMatchObject({ kind, status, spend: { cost: status === 'done' ? 0.75 : 0.25 } });
      await expectToFinish(project, opened);
      expect(project.calls).toHaveLength(isKilled ? 4 : 3);
      expect(project.subjects()).toEqual(kind === 'disc' ? [] : ALL);
      expect(project.git('rev-list', 'HEAD')).toContain(head);
      if (isKilled) expect(isRunning(project.mark('held'))).toBe(false);
      if (kind !== 'disc') return;
      expect(project.calls.at(-1).prompt).toContain('said-1');
      expect(project.read(project.job, 'synthesis.md')).toContain(`said-${project.calls.length}`);
    });
  });

  test('a job that has never run is found by its plan file', async () => {
    const project = (await planJob(release)).upgrade();
    await project.exits(0, 'check');
    expectEnded(await project.cli(['run', 'plan.md']));
    expect(await project.json('status', '--all')).toMatchObject([{ dir: project.job, verified: true }]);
    expect(project.subjects()).toEqual(ALL);
  });

  test('a half done --worktree job goes on in its worktree, with what was left there', async () => {
    const project = await planJob(release, (agent) => {
      agent.work();
      if (agent.call === 1) agent.write('left.txt', 'left\n');
    });
    expectExit(await project.run('--worktree', ...ONE_TURN), 1);
    const opened = await expectToOpen(project);
    const { branch } = await expectToFinish(project, opened);
    expect(branch).toBe(opened.before.branch);
    expect(project.calls.map(({ cwd }) => cwd)).toEqual(Array(3).fill(opened.before.worktrees[0].dir));
    expect(project.subjects(branch).filter((subject) => ALL.includes(subject))).toEqual(ALL);
    expect(project.git('show', `${branch}:left.txt`)).toBe('left');
    expect([project.subjects(), project.git('status', '--porcelain')]).toEqual([[], '']);
  });

  test('a killed --parallel job lands what its worktrees hold, committed or not', async () => {
    const phase = (number, ...files) =>
      planOf(files).replace(/.*Only\n/s, `## Phase ${number}: Part\n\nDepends on: none\n`);
    const heldInSecondTask = async (agent) => {
      const [task] = agent.openTasks();
      if (/[ac]\.txt/.test(task)) return agent.work();
      agent.write(task.split(' ').at(-1), 'from before the crash\n');
      if (task.includes('b.txt')) agent.tick();
      agent.mark(agent.env.RALPHSS_PHASE, process.pid);
      await agent.sleep(60_000);
    };
    const plan = `# Files\n\n${phase(1, 'a.txt', 'b.txt')}\n${phase(2, 'c.txt', 'd.txt')}`;
    const project = await planJob(release, heldInSecondTask, null, { 'plan.md': plan });
    await project.killedAt(['phase-1', 'phase-2'], 'run', '--parallel', '2');
    const { before } = await expectToOpen(project);
    expect([before.status, before.worktrees.length]).toEqual(['crashed', 2]);

    project.agent((agent) => agent.tick());
    expectExit(await project.run('--parallel', '2'), 0);
    expect(project.calls.slice(4).map(({ env }) => env.RALPHSS_PHASE)).toEqual(['phase-2']);
    expect(project.subjects().sort()).toEqual([...ALL, 'Create d.txt']);
    for (const file of ['b.txt', 'd.txt']) expect(project.git('show', `HEAD:${file}`)).toBe('from before the crash');
    expect(await project.json('status')).toMatchObject({ verified: true, spend: { cost: 0.75 }, worktrees: [] });
    expect(project.git('worktree', 'list').split('\n')).toHaveLength(1);
    expect(['phase-1', 'phase-2'].map(project.mark).filter(isRunning)).toEqual([]);
  });
});

describe.for(releasesFrom(2))('stored by $name', (release) => {
  test('a parked job keeps its question, and goes on with the answer', async () => {
    const project = await planJob(release, asksFirst, null, { 'plan.md': planOf(['a.txt']) });
    expectExit(await project.run(), 3);
    expect(await project.upgrade().json('status')).toMatchObject({ questions: [{ number: 1, text: 'Colour?' }] });
    await project.exits(0, 'answer', 'Blue');
    expectEnded(await project.run());
    expect(project.calls[1].prompt).toContain('Blue');
    expect(project.subjects()).toEqual(['Create a.txt']);
  });

  test('its checkpoints still show what a turn left uncommitted, and its commits can be undone', async () => {
    const project = await planJob(release, (agent) => {
      agent.work();
      agent.write('left.txt', 'only a checkpoint has this\n');
    });
    expectExit(await project.run(...ONE_TURN), 1);
    project.write('left.txt', 'changed since');
    await project.upgrade().exits(0, 'undo', '--yes');
    expect(project.has('a.txt')).toBe(false);
    expect(await project.exits(0, 'diff', '--turn', '1')).toContain('+only a checkpoint has this');
  });

  test('a job that it pushed is pulled, finished and pushed back, and joins an edit made meanwhile', async () => {
    const first = await planJob(release);
    const origin = withOrigin(first);
    expectExit(await first.run(...ONE_TURN), 1);
    await first.exits(0, 'push');

    const second = cloneOf(origin, first);
    expectExit(await second.cli(['pull']), 0);
    expect(await second.json('status')).toMatchObject({ tasks: { done: 1, open: 2 }, spend: { cost: 0.25 } });
    expectEnded(await second.run('--max-cost', '9'));
    expect(second.calls).toHaveLength(2);
    second.edit(`${second.job}/job.toml`, /^format.*/, '$&\n# From the second machine.');
    expectExit(await second.cli(['push']), 0);

    first.edit(`${first.job}/job.toml`, /$/, '# From the first machine.\n');
    await first.upgrade().exits(0, 'pull');
    expect(first.read(first.job, 'job.toml')).toMatch(/^format = 3\n# From the second.*# From the first/s);
    expect(await first.json('status')).toMatchObject({ status: 'done', verified: true, spend: { cost: 0.75 } });
  });
});
