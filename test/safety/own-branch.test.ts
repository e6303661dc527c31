import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { expectExit, planOf, ready } from '../support/project.ts';

function strays(agent, [call, ...words]) {
  if (agent.call === call) agent.git('switch', '-q', ...words);
  agent.work();
}
const straying = (...data) => ready(strays, { plan: planOf(['a', 'b']), data });

test.for([
  [['--worktree'], ['--detach']],
  [[], ['-c', 'feature']],
])("with %j, commits made after `git switch %j` reach the job's branch", async ([flags, words]) => {
  const project = await straying(1, ...words);
  const result = await project.run('--branch', 'work', ...flags);
  expectExit(result, 0);
  expect(project.subjects('work')).toEqual(['Create a', 'Create b']);
  expect((await project.json('report')).warnings.join()).toMatch(
    new RegExp(`switched from ${project.own.branch} to .*back on ${project.own.branch}`),
  );
});

test('a switch that leaves commits behind needs a person', async () => {
  const project = await straying(2, 'main');
  const result = await project.run('--branch', 'work', '--no-worktree');
  expectExit(result, 3);
  expect(result.stdout).toContain(`git cherry-pick ${project.git('rev-parse', 'main').slice(0, 7)}`);
  expect(result.stdout).not.toContain('took commits off');
  expect([project.subjects('work'), project.subjects('main')]).toEqual([['Create a'], ['Create b']]);
});

test('in place and with no branch of its own, a job follows the agent and says so', async () => {
  const project = await straying(1, '-c', 'feature');
  expectExit(await project.run('--no-worktree'), 0);
  expect((await project.json('report')).warnings).toEqual(['The agent switched from main to feature.']);
});

test("a removed job's worktree is not in the way of the next of its name, unless its branch is asked for", async () => {
  const project = await ready();
  await project.run('--worktree', '-n', '1');
  const { branch } = await project.json('status');
  fs.removeSync(project.job);
  await project.scaffold();
  const refused = await project.run('--worktree', '--branch', branch);
  expectExit(refused, 2);
  expect(refused.stderr).toContain('is checked out in');
  expectExit(await project.run('--worktree'), 0);
  expect([branch, (await project.json('status')).branch].map((name) => project.subjects(name).length)).toEqual([1, 3]);
});

test("an agent that ends its turn on the user's branch is brought back, without the user's commits", async () => {
  const project = await ready((agent) => agent.work() ?? agent.git('switch', '-q', 'wip'), {
    plan: planOf(['a', 'b']),
  });
  project.git('switch', '-qc', 'wip');
  await project.exec('git', ['commit', '--allow-empty', '-m', 'Private'], {
    env: { GIT_COMMITTER_DATE: '2020-01-01T00:00' },
  });
  project.git('switch', '-q', 'main');
  expectExit(await project.run('--branch', 'work'), 0);
  expect(project.subjects('work')).toEqual(['Create a', 'Create b']);
  expect((await project.json('report')).phases[0].commits.map(({ subject }) => subject)).toEqual([
    'Create a',
    'Create b',
  ]);
});
