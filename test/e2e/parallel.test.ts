import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectExit, Project, planOf, ready } from '../support/project.ts';

/** Phases as [file, depends on, gate]. */
const graph = (...phases) =>
  phases
    .map(
      ([file, after, gate = `test -f ${file}`], index) =>
        `## Phase ${index + 1}: P\nDepends on: ${after}\n- [ ] Create ${file}\nVerify: \`${gate}\`\n`,
    )
    .join('\n');
const worktrees = (project) => project.git('worktree', 'list').split('\n').length - 1;

test("a diamond runs its middle side by side, lands in a line, and leaves the user's files alone", async () => {
  const plan = graph(
    ['a', 'none', 'test -f ready -a -f a'],
    ['b', 'Phase 1'],
    ['c', 'Phase 1'],
    ['d', 'Phase 2, Phase 3'],
  );
  const project = await ready(
    async (agent) => {
      const phase = agent.env.RALPHSS_PHASE;
      agent.mark(
        phase,
        agent.fs
          .readdirSync('.')
          .filter((name) => name.length === 1)
          .join(''),
      );
      if (/[23]/.test(phase)) await agent.awaitMarks('phase-2', 'phase-3');
      agent.work();
    },
    { plan, files: { '.gitignore': 'ready\n' } },
  );
  project.write('README.md', 'mine');
  project.write('ready', '');
  expectExit(await project.run('--parallel', '3', '--setup', 'touch ready'), 0);
  expect([1, 2, 3, 4].map((n) => project.mark(`phase-${n}`))).toEqual(['', 'a', 'a', 'abc']);
  expect(project.subjects().sort()).toEqual(['Create a', 'Create b', 'Create c', 'Create d']);
  expect([project.git('status', '--porcelain'), project.git('branch'), worktrees(project)]).toEqual([
    'M README.md',
    '* main',
    0,
  ]);
  const reported = (await project.json('report')).phases.flatMap(({ commits }) => commits.map(({ sha }) => sha));
  expect(reported.sort()).toEqual(project.git('rev-list', '-4', 'HEAD').split('\n').sort());
  expect(project.read(project.job, 'MASTER_PLAN.md')).toContain('phase-3 --> phase-4');
});

async function rivals(agent, resolves) {
  const phase = agent.env.RALPHSS_PHASE;
  if (agent.prompt.includes('A conflict with')) return resolves && agent.write('README.md', 'both\n');
  agent.mark(phase);
  await agent.awaitMarks('phase-1', 'phase-2');
  agent.write('README.md', `${phase}\n`);
  agent.tick();
}
const ownLine = (n) => `grep -qE 'phase-${n}|both' README.md`;
const clash = graph(['README.md', 'none', ownLine(1)], ['README.md', 'none', ownLine(2)]);

test('a conflict goes back to an agent; if that fails the branch is kept, and a later run lands it', async () => {
  const project = await ready(rivals, { plan: clash, data: false });
  const stuck = await project.run('--parallel', '2');
  expectExit(stuck, 1);
  const [, branch] = /Kept branches.*\n {2}- (\S+)/.exec(stuck.stdout);
  expect(project.git('show', `${branch}:README.md`)).toBe(branch.split('/').at(-1));
  expect((await project.json('status')).phases.map(({ status }) => status).sort()).toEqual(['started', 'verified']);
  project.agent(rivals, true);
  expectExit(await project.run(), 0);
  expect([project.read('README.md'), project.subjects().length, worktrees(project)]).toEqual(['both\n', 2, 0]);
});

test.for([
  ['skips the commit', 'git rebase --skip'],
  ['commits the markers', 'git add -A && GIT_EDITOR=true git rebase --continue'],
])('an agent that %s of a conflict is asked again, and nothing is lost', async ([, shortcut]) => {
  const project = await ready(
    async (agent, command) => {
      const phase = agent.env.RALPHSS_PHASE;
      if (agent.prompt.includes('A conflict with'))
        return agent.call === 3 ? require('node:child_process').execSync(command) : agent.write('README.md', 'both\n');
      agent.mark(phase);
      await agent.awaitMarks('phase-1', 'phase-2');
      for (const file of ['README.md', phase]) agent.write(file, `${phase}\n`);
      agent.tick();
    },
    { plan: clash, data: shortcut },
  );
  const run = await project.run('--parallel', '2');
  expectExit(run, 0);
  const landed = ['README.md', 'phase-1', 'phase-2'].map((file) => project.git('show', `HEAD:${file}`));
  expect([landed, project.calls.length]).toEqual([['both', 'phase-1', 'phase-2'], 4]);
  expect(run.stdout).not.toMatch(/of yours|your uncommitted/);
});

test('a commit that a conflict leaves out is reported, and no longer listed', async () => {
  const project = await ready(
    async (agent) => {
      const phase = agent.env.RALPHSS_PHASE;
      if (agent.prompt.includes('A conflict with')) return agent.git('rebase', '--skip');
      agent.mark(phase);
      await agent.awaitMarks('phase-1', 'phase-2');
      agent.write('README.md', phase);
      agent.tick();
    },
    { plan: graph(['README.md', 'none'], ['README.md', 'none']) },
  );
  await project.run('--parallel', '2');
  const { warnings, phases } = await project.json('report');
  expect(warnings).toEqual([expect.stringContaining('settled by leaving out')]);
  expect(phases.flatMap(({ commits }) => commits.map(({ sha }) => sha))).toEqual([
    project.git('rev-parse', project.own.branch),
  ]);
});

test('two phases that pass alone and fail together are repaired before the second lands', async () => {
  const gate = 'test ! -f a || test ! -f b || test -f glue';
  const project = await ready(
    async (agent) => {
      if (agent.prompt.includes('The check is red')) return agent.write('glue');
      agent.mark(agent.env.RALPHSS_PHASE);
      await agent.awaitMarks('phase-1', 'phase-2');
      agent.work();
    },
    { plan: graph(['a', 'none', `test -f a && { ${gate}; }`], ['b', 'none', `test -f b && { ${gate}; }`]) },
  );
  expectExit(await project.run('--parallel', '2'), 0);
  expect(project.eventsOf('landed').map(({ commits }) => commits.length)).toEqual([1, 2]);
  expect(project.calls).toHaveLength(3);
});

test("a blocked phase holds back only its dependants, and no landing touches a user's file", async () => {
  const plan = graph(['a', 'none'], ['b', 'Phase 1'], ['c', 'none'], ['mine', 'none']);
  const project = await ready(
    async (agent) => {
      if (agent.env.RALPHSS_PHASE === 'phase-1') return agent.status(false, 'No key', 'BLOCKED');
      if (agent.env.RALPHSS_PHASE === 'phase-4') {
        agent.write(`${agent.git('rev-parse', '--git-common-dir').trim()}/../mine`, 'my own');
        while (!agent.git('ls-tree', 'main', 'c')) await agent.sleep(50);
      }
      agent.work();
    },
    { plan },
  );
  const result = await project.run('--parallel', '2');
  expectExit(result, 3);
  expect(result.stdout).toMatch(/phase-1: The agent is blocked: No key.*Not on main yet.*would be overwritten.*mine/s);
  expect((await project.json('status')).phases.map(({ status }) => status)).toEqual([
    'started',
    'pending',
    'verified',
    'verified',
  ]);
  expect([project.read('mine'), project.subjects()]).toEqual(['my own', ['Create c']]);
});

test('--worktree leaves the checkout alone, so two jobs share a repository; --branch takes its name from a PRD', async () => {
  const project = await ready(
    async (agent) => {
      agent.mark(agent.openTasks()[0].slice(-1));
      await agent.awaitMarks('a', 'b');
      agent.work();
    },
    { plan: planOf(['a']) },
  );
  const first = project.run('--worktree', '--branch', 'one');
  await project.scaffold(JSON.stringify({ branchName: 'feat/two', stories: [{ title: 'Create b' }] }), {}, 'two');
  expect((await Promise.all([first, project.run('--branch')])).map(({ exitCode }) => exitCode)).toEqual([0, 4]);
  expectExit(await project.cli(['approve', 'phase-1', project.job]), 0);
  expect(['main', 'one', 'feat/two'].map((branch) => project.subjects(branch).length)).toEqual([0, 1, 1]);
  expect([project.git('branch', '--show-current'), project.has('a'), worktrees(project)]).toEqual([
    'feat/two',
    false,
    0,
  ]);
});

test("with --worktree each queue task has its own tree, and lands on the job's branch", async () => {
  const project = new Project({ files: { 'in/1': 'one', 'in/2': 'two', 'in/3': 'three' } }).agent((agent) =>
    agent.write(`done-${agent.env.RALPHSS_TASK_FILE.at(-1)}`),
  );
  expectExit(
    await project.cli(['queue', '--watch', 'in', '--once', '--workers', '2', '--worktree', '--branch', 'tickets']),
    0,
  );
  expect(new Set(project.calls.map(({ cwd }) => cwd)).size).toBe(3);
  expect(project.git('diff', '--name-only', 'main', 'tickets').split('\n')).toEqual(['done-1', 'done-2', 'done-3']);
  expect(worktrees(project)).toBe(0);
});

test('a branch that was there already, or is stacked on an earlier job, is pointed out', async () => {
  const project = await ready(undefined, { plan: planOf(['a']) });
  expect((await project.run('--branch')).stdout).not.toMatch(/stacked|there already/);
  await project.scaffold(planOf(['b']), {}, 'second');
  expect((await project.run('--branch')).stdout).toMatch(/_second is stacked on \S+_files/);
  await project.scaffold(planOf(['c']), {}, 'third');
  expect((await project.run('--branch', 'main')).stdout).toContain('The branch main was there already');
});

test.for([
  ['one at a time', [], false],
  ['at the same time under --overlap-gates', ['--overlap-gates'], true],
])('the gates of parallel phases run %s', async ([, flags, overlaps]) => {
  // With its work, a gate waits a while for the other phase's gate, and notes whether the two have met.
  const check = `test -f $1 || exit 1; touch ~/in-$1
    for _ in $(seq ${overlaps ? 300 : 10}); do
      [ -f ~/in-$2 ] && touch ~/met
      [ -f ~/met ] && break || sleep 0.1
    done
    rm ~/in-$1; test -f $1`;
  const plan = graph(['a', 'none', 'sh check.sh a b'], ['b', 'none', 'sh check.sh b a']);
  const project = await ready((agent) => agent.work(), { plan, files: { 'check.sh': check } });
  expectExit(await project.run('--parallel', '2', '--strict', ...flags), 0);
  expect(existsSync(join(project.home, 'met'))).toBe(overlaps);
  const logs = project.eventsOf('experiment').map(({ log }) => log);
  expect(new Set(logs).size).toBe(logs.length);
});
