import { count, list, object, text } from '../agents/json.js';
import type { Job } from '../job/job.js';
import type { Recorder } from '../job/journal/recorder.js';
import { namesIssue } from '../scaffold/github-issue.js';
import { Screen } from '../screen/screen.js';
import type { Repository } from '../system/git/repository.js';
import { clip, lastLines } from '../system/text.js';
import type { Gh } from './gh.js';
import { hostedOrigin, isSameName, targetOf } from './pull-request-target.js';

/** GitHub takes 65,536 characters. */
const LONGEST_BODY = 60_000;

export interface Proposal {
  job: Pick<Job, 'root' | 'title' | 'source'>;
  repository: Repository;
  branch: { name: string; base?: string };
  recorder: Pick<Recorder, 'emit'>;
}

/** Opens or updates the pull request of a branch that is pushed. Resolves to what went wrong, if anything. */
export async function openPullRequest(
  { job, repository, branch, recorder }: Proposal,
  gh: Gh,
  isDraft: boolean,
  report: string,
): Promise<string | undefined> {
  const failed = (args: string[], stderr: string): string =>
    `The branch is pushed, but \`gh ${args.slice(0, 2).join(' ')}\` failed:\n${lastLines(stderr, 5)}`;
  const target = await targetOf(gh, await hostedOrigin(repository, job.root), branch.base);
  if (!target) return "The branch is pushed, but `gh repo view` could not read origin's repository.";
  const { repo, forkOwner } = target;
  const inRepo = repo ? ['--repo', repo] : [];

  // `gh pr list --head` does not accept OWNER:BRANCH, and lists the branches of that name in every fork.
  const fields = 'number,url,isDraft,isCrossRepository,headRepositoryOwner';
  const listing = [
    'pr',
    'list',
    ...inRepo,
    '--head',
    branch.name,
    '--state',
    'open',
    '--limit',
    '500',
    '--json',
    fields,
  ];
  const found = await gh(listing);
  if (found.exitCode !== 0) return failed(listing, found.stderr);
  const open = list(found.stdout.startsWith('[') && JSON.parse(found.stdout))
    .map(object)
    .find((pull) =>
      forkOwner ? isSameName(text(object(pull.headRepositoryOwner).login), forkOwner) : !pull.isCrossRepository,
    );

  const issue = job.source && namesIssue(job.source.path) ? `Closes ${job.source.path}\n\n` : '';
  const [title = '', screened = ''] = await Screen.around(job.root).blankOutStrings([job.title, report]);
  const body = issue + clip(screened, LONGEST_BODY);
  const branches = [
    '--head',
    forkOwner ? `${forkOwner}:${branch.name}` : branch.name,
    ...(branch.base ? ['--base', branch.base] : []),
  ];
  const content = ['--title', title, '--body-file', '-', ...(isDraft ? ['--draft'] : [])];
  let url = text(open?.url);
  const turning = ['pr', 'ready', String(count(open?.number)), ...inRepo, ...(isDraft ? ['--undo'] : [])];
  const ready = Boolean(open?.isDraft) === isDraft ? [] : [turning];
  for (const args of open ? [editing(url), ...ready] : [['pr', 'create', ...inRepo, ...branches, ...content]]) {
    const { exitCode, stdout, stderr } = await gh(args, open ? JSON.stringify({ body }) : body);
    if (exitCode !== 0) return failed(args, stderr);
    url ||= lastLines(stdout, 1);
  }
  recorder.emit({ type: 'pull-request', url, state: isDraft ? 'draft' : 'open' });
  return undefined;
}

/** Uses the API, because `gh pr edit` in an older gh also asks for classic projects, which GitHub refuses. */
function editing(url: string): string[] {
  const { hostname, pathname } = new URL(url);
  const path = `repos${pathname.replace(/\/pull(?=\/\d+$)/, '/pulls')}`;
  return ['api', path, '--hostname', hostname, '--method', 'PATCH', '--input', '-'];
}
