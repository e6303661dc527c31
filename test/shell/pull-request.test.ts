import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ISSUE, logIn, pushed, startGitHub } from '../support/github.ts';
import { expectExit, PLAN, Project, planOf } from '../support/project.ts';

test('--pr checks the login first, opens a draft for an unfinished job, and updates the same one', async () => {
  const project = await new Project().agent().scaffold(PLAN, { branch: 'night' });
  const pulls = await startGitHub(project);
  project.git('remote', 'add', 'origin', project.remote);
  expectExit(await project.run('--pr'), 3);
  expect(project.calls).toEqual([]);
  logIn(project);

  expectExit(await project.run('-n', '1'), 1);
  expect(pushed(project)).toEqual(['main Start']);
  const draft = await project.run('--pr', '--max-cost', '0.5');
  expect(pulls, draft.all).toMatchObject([
    { isDraft: true, headRefName: 'night', baseRefName: 'main', body: expect.stringContaining('task 3, open') },
  ]);
  const result = await project.run('--max-cost', '9');
  expectExit(result, 0);
  expect(result.stdout).toContain('/pull/7');
  expect(pulls).toMatchObject([{ isDraft: false, body: expect.stringContaining('Done: 2 phases, verified') }]);
  expect(pushed(project)).toEqual(['main Start', 'night Create c.txt']);
});

test('the pull request of an unverified job is a draft until the work is approved', async () => {
  const project = await new Project().agent().scaffold(planOf(['a.txt'], ''), { branch: 'night' });
  const pulls = await startGitHub(project);
  project.git('remote', 'add', 'origin', project.remote);
  logIn(project);
  expectExit(await project.run('--pr'), 4);
  expect(pulls).toMatchObject([{ isDraft: true }]);
  expectExit(await project.cli(['approve', 'phase-1']), 0);
  expectExit(await project.run('--pr'), 0);
  expect(pulls).toMatchObject([{ isDraft: false }]);
});

test.for([
  [['loop', 'Upgrade dependencies', '-n', '1'], 'Commit the remaining work'],
  [['run', 'plan.md'], 'Create c.txt'],
])('%j with --repo and --pr needs no checkout', async ([args, subject]) => {
  const project = new Project().agent((agent) => (agent.checklist ? agent.work() : agent.write('deps.txt')));
  const pulls = await startGitHub(project);
  logIn(project);
  project.write('../empty/plan.md', PLAN);
  expectExit(await project.cli([...args, '--repo', project.remote, '--pr'], { cwd: project.path('../empty') }), 0);
  expect(pulls).toMatchObject([{ isDraft: false, baseRefName: 'main' }]);
  expect(pushed(project)).toEqual([expect.stringContaining(subject), 'main Start']);
});

/** A job whose remotes have GitHub's addresses, as a user's do. Only pushes are led to a folder. */
async function hosted(remotes, origin = 'o') {
  const project = await new Project().agent().scaffold(PLAN, { branch: 'night' });
  const pulls = await startGitHub(project);
  delete project.env.GH_REPO;
  delete project.env.GH_HOST;
  project.git('config', '--global', '--remove-section', 'remote.github');
  for (const [name, url] of Object.entries(remotes)) project.git('remote', 'add', name, url);
  project.git('config', `url.${project.remote}.pushInsteadOf`, remotes.origin);
  project.pushesTo = origin;
  logIn(project);
  return { project, pulls };
}

const urlOf = (owner) => `http://github.localhost/${owner}/r.git`;
const FORK = { origin: urlOf('me'), upstream: urlOf('o') };
const DONE = { isDraft: false, body: expect.stringContaining('Done: 2 phases, verified') };

test("a fork's pull request goes upstream, and a rerun finds it beside a stranger's of the same name", async () => {
  const { project, pulls } = await hosted(FORK, 'me');
  const strangers = {
    id: 'P1',
    number: 1,
    url: 'http://github.localhost/o/r/pull/1',
    state: 'OPEN',
    body: 'Theirs',
    repositoryId: 'o',
    headRefName: 'night',
    headRepositoryOwner: { login: 'stranger' },
    isCrossRepository: true,
  };
  pulls.push({ ...strangers });
  const draft = await project.run('--pr', '--max-cost', '0.25');
  const ours = { repositoryId: 'o', headRepositoryOwner: { login: 'me' }, headRefName: 'night', baseRefName: 'main' };
  expect(pulls, draft.all).toMatchObject([strangers, { ...ours, isDraft: true }]);
  expectExit(await project.run('--max-cost', '9'), 0);
  expect(pulls).toMatchObject([strangers, { ...ours, ...DONE }]);
});

test.for([
  ['with an upstream remote', FORK, 'o', () => {}],
  ['with no upstream remote', { origin: FORK.origin }, 'me', () => {}],
  ['whose upstream is not its parent', { ...FORK, upstream: urlOf('template') }, 'me', () => {}],
  ["that is gh's default", FORK, 'me', ({ git }) => git('config', 'remote.origin.gh-resolved', 'base')],
  ['from a branch that upstream lacks', FORK, 'me', ({ git }) => git('switch', '-qc', 'mine')],
])('the pull request of a fork %s', async ([, remotes, repositoryId, prepare]) => {
  const { project, pulls } = await hosted(remotes, 'me');
  prepare(project);
  expectExit(await project.run('--pr'), 0);
  expect(pulls).toMatchObject([{ repositoryId, headRepositoryOwner: { login: 'me' } }]);
});

test("a login to another host is no login to origin's", async () => {
  const { project } = await hosted({ origin: 'https://other.invalid/o/r.git' });
  const result = await project.run('--pr');
  expect(project.calls).toEqual([]);
  expectExit(result, 3);
  expect(result.stderr).toContain('gh auth login --hostname other.invalid');
});

test('a stale login to another host does not matter', async () => {
  const { project, pulls } = await hosted({ origin: urlOf('o') });
  project.edit(join(project.home, '.config/gh/hosts.yml'), /$/, 'other.invalid:\n  oauth_token: stale\n  user: o\n');
  expectExit(await project.run('--pr'), 0);
  expect(pulls).toMatchObject([DONE]);
});

test("origin's host may be an alias of ssh", async () => {
  const { project, pulls } = await hosted({ origin: 'git@work:o/r.git' });
  project.program('ssh', '[ "$1" = -G ] && echo hostname github.localhost');
  expectExit(await project.run('--pr'), 0);
  expect(pulls).toMatchObject([DONE]);
});

test("a rerun updates the body although GitHub refuses an older gh's `pr edit`", async () => {
  const { project, pulls } = await hosted({ origin: urlOf('o') });
  project.hasNoClassicProjects = true;
  await project.run('--pr', '--max-cost', '0.25');
  expect(pulls).toMatchObject([{ isDraft: true }]);
  expectExit(await project.run('--max-cost', '9'), 0);
  expect(pulls).toMatchObject([DONE]);
});

test('the pull request of a job that came from an issue closes that issue', async () => {
  const project = new Project().agent();
  const pulls = await startGitHub(project);
  project.git('remote', 'add', 'origin', project.remote);
  logIn(project);
  expectExit(await project.cli(['run', 'o/r#12', '--yes', '--branch', 'night', '--pr']), 0);
  expect(pulls[0].body.split('\n')[0]).toBe(`Closes ${ISSUE.url}`);
});
