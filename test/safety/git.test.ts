import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { expectExit, PLAN, Project, planOf, ready } from '../support/project.ts';

const settings = { worktree: false };
const forgetful = (agent) => agent.work({ commit: false });

test("in place, the runner commits a ticked task, and leaves the user's changes as they were", async () => {
  const project = await ready(forgetful, { plan: planOf(['a.txt', ':*.txt'], 'test -f a.txt'), settings });
  project.write('README.md', 'edited');
  project.write('staged.txt', 'staged');
  project.git('add', 'staged.txt');
  project.write('new file.txt', 'untracked');
  const before = project.git('status', '--porcelain');
  const result = await project.run();
  expectExit(result, 0);
  expect(project.git('log', '--format=%s', '--name-only', '-2').split(/\n+/)).toEqual([
    'Create :*.txt',
    ':*.txt',
    'Create a.txt',
    'a.txt',
  ]);
  expect(project.git('status', '--porcelain')).toBe(before);
  expect(project.calls[0].prompt).toMatch(/README\.md, staged\.txt, new file\.txt\. Do not stage/);
});

test("an agent that sweeps the user's file into a commit is reported", async () => {
  const sweeper = (agent) => {
    agent.work({ commit: false });
    agent.commit('Everything', '.');
  };
  const project = await ready(sweeper, { plan: planOf(['a.txt']), settings });
  project.write('mine.txt', 'mine');
  expect((await project.run()).stdout).toContain('committed files with changes of yours: mine.txt');
});

test('it works with no git', async () => {
  const project = await ready(forgetful, { git: false });
  const result = await project.run();
  expectExit(result, 0);
  expect(result.stdout).toMatch(/not a git repository.*2 phases, verified/s);
});

test('it works before the first commit', async () => {
  const project = await ready(forgetful, { git: false });
  project.git('init', '-q');
  expectExit(await project.run(), 0);
  expect(project.git('ls-files').split('\n')).toEqual(['a.txt', 'b.txt', 'c.txt']);
});

test.for([
  ['nothing that the gate needs', 'right', 'unverified'],
  ['what the gate needs', 'wrong', 'verified'],
])("before the first commit, the user's files earn no credit: the agent writes %s", async ([, app, status]) => {
  const sweeper = (agent) => {
    if (agent.call > 1) return;
    agent.work({ commit: false });
    agent.write('app.txt', 'right');
    agent.git('add', '-A');
    agent.git('commit', '-qm', 'All');
  };
  const plan = planOf(['a.txt'], 'test -f lib.txt && grep -q right app.txt');
  const files = { 'lib.txt': 'mine', 'app.txt': app };
  const project = await ready(sweeper, { git: false, plan, files });
  project.git('init', '-q');
  await project.run();
  expect((await project.json('status')).phases[0].status).toBe(status);
});

test('it works in a folder of a larger repository', async () => {
  const project = new Project({ files: { 'app/plan.md': PLAN } }).agent(forgetful);
  expectExit(await project.cli(['run', 'plan.md', '--cwd', 'app']), 0);
  expect(project.git('ls-files')).toContain('app/c.txt');
});

test('with no identity it says so before the first call', async () => {
  const project = await ready();
  fs.writeFileSync(join(project.home, '.gitconfig'), '[user]\nuseConfigOnly = true\n');
  const result = await project.run();
  expectExit(result, 3);
  expect(result.stderr).toContain('git config --global user.email');
  expect(project.calls).toEqual([]);
});

test('a rejecting hook is shown to the agent and the user, and the work is committed once it relents', async () => {
  const project = await ready((agent) => agent.call === 1 && agent.work({ commit: false }), {
    plan: planOf(['a.txt']),
  });
  project.write('.git/hooks/pre-commit', '#!/bin/sh\necho "lint says no"; exit 1\n', 0o755);
  const result = await project.run();
  expectExit(result, 1);
  expect(result.stdout).toContain('git refused to commit it: lint says no');
  expect(project.calls[1].prompt).toContain('lint says no');
  fs.rmSync(project.path('.git/hooks/pre-commit'));
  expectExit(await project.run(), 0);
  expect(project.git('ls-tree', '--name-only', 'HEAD')).toContain('a.txt');
});

test.for([
  ['overwrites', 'A project.\nthe agent\n', ['A project.\nmine\n']],
  ['only adds to', 'A project.\nmine\nthe agent\n', ['A project.\nmine\n']],
])("an agent that %s the user's uncommitted lines, and commits, loses none", async ([, text, copies]) => {
  const project = await ready(
    (agent, written) => {
      agent.write('README.md', written);
      agent.commit('Edit', 'README.md');
      agent.work();
    },
    { plan: planOf(['a.txt']), data: text, settings },
  );
  project.write('README.md', 'A project.\nmine\n');
  const { stdout } = await project.run();
  const paths = new Set(stdout.match(/(?<=Copies are in )\S+(?=\.)/g));
  expect([...paths].map((path) => project.read(path, 'README.md'))).toEqual(copies);
});

test('a gate or a hook that runs `git clean -fdx` does not take the job with it', async () => {
  const project = await ready(undefined, {
    plan: planOf(['a.txt', 'b.txt'], 'git clean -fdxq && test -f b.txt'),
    settings,
  });
  expect((await project.cli(['check', '--gates'])).stdout).toContain('deleted the job');
  expectExit(await project.run('--cmd-before', 'git clean -fdxq'), 0);
  expect(await project.json('status')).toMatchObject({ verified: true, spend: { turns: 2 } });
});
