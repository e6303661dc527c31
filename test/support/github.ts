import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { answerBySchema } from './github-schema.ts';
import { PLAN } from './project.ts';

const CLASSIC = 'Projects (classic) is being deprecated in favor of the new Projects experience';
export const ISSUE = { __typename: 'Issue', title: 'Files', body: PLAN, url: 'https://github.localhost/o/r/issues/12' };

/** Just enough of GitHub's API for the real gh, which reaches it as its proxy. `me/r` is a fork of `o/r`. */
export async function startGitHub(project) {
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
        threads: [],
        opinions: [],
        checks: [],
        said: [],
        headRefName: branch,
        headRepositoryOwner: { login },
        isCrossRepository: login !== input.repositoryId,
      });
      return { createPullRequest: { pullRequest: { id: `P${number}`, url } } };
    }
    const meant = pulls.find(({ id, number }) => id === input?.pullRequestId || number === pr_number);
    if (query.includes('updatePullRequest')) meant.body = input.body;
    if (query.includes('markPullRequestReadyForReview')) meant.isDraft = false;
    if (query.includes('convertPullRequestToDraft')) meant.isDraft = true;
    if (query.startsWith('mutation')) return {};
    if (project.hasNoClassicProjects && query.includes('projectCards')) throw new Error(CLASSIC);
    if (query.includes('IssueByNumber')) return { repository: { hasIssuesEnabled: true, issue: ISSUE } };
    if (query.includes('pullRequests(')) {
      const nodes = pulls.filter(
        (pull) =>
          pull.repositoryId === owner && pull.headRefName === (headBranch ?? headRefName) && pull.state === 'OPEN',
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
    // Like GitHub, it sends the log of a job from another address, which takes no token.
    const [, job] = /\/actions\/jobs\/(\d+)\/logs$/.exec(request.url) ?? [];
    if (job) return response.writeHead(302, { location: `http://logs.localhost/log/${job}` }).end();
    if (request.url.includes('/log/')) return response.end(project.ciLog);
    if (!request.headers.authorization?.includes('dummy')) return send(401, {});
    const body = JSON.parse((await text(request)) || '{}');
    const [, owner, kind, name] = /\/repos\/(\w+)\/r\/(pulls|branches)\/(.*)/.exec(request.url) ?? [];
    if (kind === 'branches') return send(name === 'main' ? 200 : 404, {});
    if (kind === 'pulls' && request.method === 'PATCH') {
      const pull = pulls.find(({ number, repositoryId }) => number === Number(name) && repositoryId === owner);
      return pull ? send(200, Object.assign(pull, body)) : send(404, {});
    }
    if (/^(query|mutation)\(\$(owner|id):/.test(body.query)) {
      if (project.isRateLimited?.())
        return send(200, { errors: [{ type: 'RATE_LIMITED', message: 'API rate limit exceeded' }] });
      return send(200, await answerBySchema(project, pulls, body));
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

export const logIn = (project) =>
  project.write(join(project.home, '.config/gh/hosts.yml'), 'github.localhost:\n  oauth_token: dummy\n  user: o\n');
export const pushed = (project) =>
  project.git('-C', project.remote, 'for-each-ref', '--format=%(refname:short) %(subject)').split('\n');
