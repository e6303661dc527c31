import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { expectExit, PLAN, Project, planOf } from '../support/project.ts';

const CLASSIC = 'Projects (classic) is being deprecated in favor of the new Projects experience';
const ISSUE = { __typename: 'Issue', title: 'Files', body: PLAN, url: 'https://github.localhost/o/r/issues/12' };

/** Just enough of GitHub's API for the real gh, which reaches it as its proxy. `me/r` is a fork of `o/r`. */
async function startGitHub(project) {
  const pulls = [];
  const repositoryOf = (login) => ({
    id: login,
    name: 'r',
    owner: { login },
    url: `http://github.localhost/${login}/r`,
    parent: login === 'me' ? repositoryOf('o') : null,
    defaultBranchRef: { name: 'main' },
    viewerPermission: 'WRITE',
  });
  const answer = ({ query = '', variables: { input, owner = 'o', headBranch, headRefName, pr_number } = {} }) => {
    const repository = repositoryOf(owner);
    if (query.includes('createPullRequest')) {
      const [branch, login = input.repositoryId] = input.headRefName.split(':').reverse();
      if (login !== project.pushesTo) throw new Error("Head sha can't be blank, Head ref must be a branch");
      const number = 7 + pulls.length;
      const url = `http://github.localhost/${input.repositoryId}/r/pull/${number}`;
      pulls.push({
        ...input,
        id: `P${number}`,
        number,
        state: 'OPEN',
        isDraft: Boolean(input.draft),
        url,
        headRefName: branch,
        headRepositoryOwner: { login },
        isCrossRepository: login !== input.repositoryId,
      });
      return { createPullRequest: { pullRequest: { id: `P${number}`, url } } };
    }
    const meant = pulls.find(({ id, number }) => id === input?.pullRequestId || number === pr_number);
    if (query.includes('updatePullRequest')) meant.body = input.body;
    if (query.includes('markPullRequestReadyForReview')) meant.isDraft = false;
    if (query.startsWith('mutation')) return {};
    if (project.hasNoClassicProjects && query.includes('projectCards')) throw new Error(CLASSIC);
    if (query.includes('IssueByNumber')) return { repository: { hasIssuesEnabled: true, issue: ISSUE } };
    if (query.includes('pullRequests(')) {
      const nodes = pulls.filter(
        (pull) => pull.repositoryId === owner && pull.headRefName === (headBranch ?? headRefName),
      );
      return { repository: { pullRequests: { totalCount: nodes.length, nodes } } };
    }
    if (query.includes('pullRequest(') && meant) return { repository: { pullRequest: meant } };
    if (query.includes('projectItems')) return { repository: { pullRequest: { projectItems: { nodes: [] } } } };
    return query.includes('viewer{') ? { viewer: { login: 'o' } } : { repository, repo_000: repository };
  };
  const server = createServer(async (request, response) => {
    const send = (status, value) =>
      response
        .writeHead(status, { 'content-type': 'application/json', 'x-oauth-scopes': 'repo, read:org' })
        .end(JSON.stringify(value));
    if (!request.headers.authorization?.includes('dummy')) return send(401, {});
    const body = JSON.parse((await text(request)) || '{}');
    const [, owner, kind, name] = /\/repos\/(\w+)\/r\/(pulls|branches)\/(.*)/.exec(request.url) ?? [];
    if (kind === 'branches') return send(name === 'main' ? 200 : 404, {});
    if (kind === 'pulls' && request.method === 'PATCH') {
      const pull = pulls.find(({ number, repositoryId }) => number === Number(name) && repositoryId === owner);
      return pull ? send(200, Object.assign(pull, body)) : send(404, {});
    }
    try {
      send(200, { data: answer(body) });
    } catch ({ message }) {
      send(200, { errors: [{ message }] });
    }
  });
  project.pushesTo = 'o';
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => server.close());
  const proxy = `http://127.0.0.1:${server.address().port}`;
  Object.assign(project.env, {
    HTTP_PROXY: proxy,
    HTTPS_PROXY: proxy,
    GH_HOST: 'github.localhost',
    GH_REPO: 'github.localhost/o/r',
    GH_NO_UPDATE_NOTIFIER: '1',
  });
  // gh wants to see a remote on its host, though git only ever talks to origin.
  project.git('config', '--global', 'remote.github.url', 'http://github.localhost/o/r.git');
  project.remote = join(project.base, 'remote.git');
  project.git('clone', '-q', '--bare', '.', project.remote);
  return pulls;
}

const logIn = (project) =>
  project.write(join(project.home, '.config/gh/hosts.yml'), 'github.localhost:\n  oauth_token: dummy\n  user: o\n');
const pushed = (project) =>
  project.git('-C', project.remote, 'for-each-ref', '--format=%(refname:short) %(subject)').split('\n');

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
  const result = await project.run('--pr');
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
  expectExit(await project.run('--pr'), 0);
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
  expectExit(await project.run('--pr'), 0);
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
