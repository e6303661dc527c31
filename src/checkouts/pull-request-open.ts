// Opens or updates a pull request, in origin's repository or in the one that origin was forked from.

import { count, list, object, parseJsonObject, text } from '../agents/json.js';
import { namesIssue } from '../scaffold/github-issue.js';
import { Screen } from '../screen/screen.js';
import { UserError } from '../system/errors.js';
import { expandedOriginOf } from '../system/git/branches.js';
import type { Repository } from '../system/git/repository.js';
import { capture } from '../system/process/process.js';
import { findProgram } from '../system/process/shell.js';
import { clip, lastLines } from '../system/text.js';
import type { Gh } from './github.js';
import type { RecordedJob } from './worktrees.js';

/** GitHub takes 65,536 characters. */
const LONGEST_BODY = 60_000;

interface Hosted {
  host: string;
  owner: string;
  name: string;
}

const fullName = ({ host, owner, name }: Hosted): string => `${host}/${owner}/${name}`;
const isSameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

/** Reads `SCHEME://HOST/OWNER/NAME` and `HOST:OWNER/NAME`, with or without a user, a port or `.git`. */
function parseAddress(address: string): Hosted | undefined {
  const url = address.includes('://') ? address : address.replace(/^([^/:]+):\/?/, 'ssh://$1/');
  if (!URL.canParse(url)) return undefined;
  const { hostname, pathname } = new URL(url);
  const [, owner, name] = /^\/([^/]+)\/([^/]+?)(?:\.git)?\/?$/.exec(pathname) ?? [];
  return hostname && owner && name ? { host: hostname.toLowerCase(), owner, name } : undefined;
}

/** Resolves an ssh alias, which people with two GitHub accounts often use. `ssh -G` only prints the configuration. */
async function hostBehind(alias: string, cwd: string): Promise<string> {
  if (!findProgram('ssh') || alias.startsWith('-')) return alias;
  const { stdout } = await capture({ command: 'ssh', args: ['-G', alias], cwd, timeoutMs: 10_000 });
  return /^hostname (\S+)/m.exec(stdout)?.[1] ?? alias;
}

export async function hostedOrigin(repository: Repository): Promise<Hosted | undefined> {
  const address = (await expandedOriginOf(repository)) ?? '';
  const origin = parseAddress(address);
  if (!origin) return undefined;
  const isSsh = !/^(https?|git):\/\//.test(address);
  const host = isSsh && origin.host !== 'github.com' ? await hostBehind(origin.host, repository.top) : origin.host;
  return { ...origin, host: host.replace(/^(ssh|www)\.(?=github\.com$)/, '') };
}

/** Asks GitHub for a repository's present name and the repository that it was forked from. The default is gh's own. */
async function view(gh: Gh, repo: string | undefined): Promise<(Hosted & { parent: string }) | undefined> {
  const { stdout } = await gh(['repo', 'view', ...(repo ? [repo] : []), '--json', 'url,parent']);
  const found = parseJsonObject(stdout) ?? {};
  const [hosted, parent] = [parseAddress(text(found.url)), object(found.parent)];
  if (!hosted) return undefined;
  return {
    ...hosted,
    parent: fullName({ ...hosted, owner: text(object(parent.owner).login), name: text(parent.name) }),
  };
}

/**
 * Origin, unless gh's default is the repository that origin was forked from, and that has the base branch. `forkOwner`
 * is then origin's owner. If origin's address names no repository, `repo` is missing and gh chooses.
 */
async function targetOf(gh: Gh, origin?: Hosted, base?: string): Promise<{ repo?: string; forkOwner?: string }> {
  if (!origin) return {};
  const [own, preferred] = await Promise.all([view(gh, fullName(origin)), view(gh, process.env.GH_REPO)]);
  // A guess could open a second pull request in the wrong place.
  if (!own) throw new UserError("The branch is pushed, but `gh repo view` could not read origin's repository.");
  const home = { repo: fullName(own) };
  if (!preferred || !isSameName(own.parent, fullName(preferred))) return home;
  if (base) {
    const path = `repos/${preferred.owner}/${preferred.name}/branches/${encodeURIComponent(base)}`;
    const { stderr } = await gh(['api', '--hostname', preferred.host, path]);
    if (stderr.includes('HTTP 404')) return home;
  }
  return { repo: fullName(preferred), forkOwner: own.owner };
}

/** The job's branch must have been pushed. Throws a `UserError` if GitHub refuses. */
export async function openPullRequest(
  { job, state, recorder }: RecordedJob,
  repository: Repository,
  { gh, isDraft, report }: { gh: Gh; isDraft: boolean; report: string },
): Promise<void> {
  const perform = async (args: string[], input?: string): Promise<string> => {
    const { exitCode, stdout, stderr } = await gh(args, input);
    if (exitCode === 0) return stdout;
    throw new UserError(`The branch is pushed, but \`gh ${args[0]} ${args[1]}\` failed:\n${lastLines(stderr, 5)}`);
  };
  const { name = '', base } = state.branch ?? {};
  const { repo, forkOwner } = await targetOf(gh, await hostedOrigin(repository), base);
  const inRepo = repo ? ['--repo', repo] : [];

  // `gh pr list --head` does not accept OWNER:BRANCH, and lists the branches of that name in every fork.
  const fields = ['--json', 'number,url,isDraft,isCrossRepository,headRepositoryOwner'];
  const found = await perform([
    'pr',
    'list',
    ...inRepo,
    '--head',
    name,
    '--state',
    'open',
    '--limit',
    '500',
    ...fields,
  ]);
  const open = list(found.startsWith('[') && JSON.parse(found))
    .map(object)
    .find((pull) =>
      forkOwner ? isSameName(text(object(pull.headRepositoryOwner).login), forkOwner) : !pull.isCrossRepository,
    );

  const issue = job.source && namesIssue(job.source.path) ? `Closes ${job.source.path}\n\n` : '';
  const [title = '', screened = ''] = await Screen.around(job.root).blankOutStrings([job.title, report]);
  const body = issue + clip(screened, LONGEST_BODY);
  let url = text(open?.url);
  if (open) {
    await perform(editing(url), JSON.stringify({ body }));
    if (Boolean(open.isDraft) !== isDraft)
      await perform(['pr', 'ready', String(count(open.number)), ...inRepo, ...(isDraft ? ['--undo'] : [])]);
  } else {
    const branches = ['--head', forkOwner ? `${forkOwner}:${name}` : name, ...(base ? ['--base', base] : [])];
    const content = ['--title', title, '--body-file', '-', ...(isDraft ? ['--draft'] : [])];
    url = lastLines(await perform(['pr', 'create', ...inRepo, ...branches, ...content], body), 1);
  }
  recorder.emit({ type: 'pull-request', url, state: isDraft ? 'draft' : 'open' });
}

/** Uses the API, because `gh pr edit` in an older gh also asks for classic projects, which GitHub refuses. */
function editing(url: string): string[] {
  const { hostname, pathname } = new URL(url);
  const path = `repos${pathname.replace(/\/pull(?=\/\d+$)/, '/pulls')}`;
  return ['api', path, '--hostname', hostname, '--method', 'PATCH', '--input', '-'];
}
