import { whyUnsafe } from '../../checkouts/pull-request.js';
import type { RecordedJob } from '../../checkouts/worktrees.js';
import { takeMessages } from '../../job/control/inbox.js';
import type { Job, JobPlace } from '../../job/job.js';
import type { JobState } from '../../job/journal/state.js';
import { traitsOf } from '../../job/kinds.js';
import { JOB_FILE, rootOfJobDir } from '../../job/layout.js';
import { isLegacyJob } from '../../job/legacy.js';
import { DETACHED, usersTip } from '../../job/standing.js';
import { UserError } from '../../system/errors.js';
import { isDirectory } from '../../system/files.js';
import {
  currentBranch,
  hasBranch,
  headOf,
  idOf,
  requireBranchName,
  tipOf,
  updateRef,
} from '../../system/git/branches.js';
import { Git, type Refusal } from '../../system/git/git.js';
import { brief, type Commit, isAncestor, log } from '../../system/git/history.js';
import type { Remote } from '../../system/git/remote.js';
import type { Repository } from '../../system/git/repository.js';
import { listUncommitted } from '../../system/git/status.js';
import { posixRelative } from '../../system/paths.js';
import { shellQuote } from '../../system/process/shell.js';
import { listSome } from '../../system/text.js';
import { withIdleJob } from '../changes/idle-job.js';
import {
  commitPackedJob,
  eventsOf,
  filesToSend,
  jobRef,
  Portable,
  readPackedJob,
  refKeyOf,
  syncedRef,
} from './packed-job.js';

export interface Pushed {
  ref: string;
  branch?: string;
  /** How many commits on the job's branches the remote did not have. */
  commits: number;
  /** The pushed commits that the job did not make. */
  yours: Commit[];
  /** The branch that the job's branch started from, if that branch has had new commits since. */
  ahead?: string;
  files: string[];
  /** Files in the job's folder that were not sent, because they are likely secrets or are too large. */
  leftOut: string[];
  uncommitted: string[];
}

const MAIN_LINES = ['main', 'master'];
/** Anyone who knows a webhook's address can post to it, so any literal URL counts as a secret. */
const WRITTEN_URL = /https?:\/\/[^\s$"']+(?![^\s"'])/;

/** The remote has a version of the job that this clone has not pulled. */
export class BehindError extends UserError {}

const workedOn = async (repository: Repository, { landing }: JobState): Promise<string | undefined> =>
  landing && landing.onto !== DETACHED ? landing.onto : currentBranch(repository);

/** Picks the branch to push a job on: the job's branch, or else the branch it worked on, but never the main branch. */
export async function travellingBranch(
  repository: Repository,
  job: Job,
  state: JobState,
  defaultBranch?: string,
): Promise<string> {
  if (state.branch) return state.branch.name;
  const { branch: given } = job.settings.values;
  if (typeof given === 'string') return given;
  const current = await workedOn(repository, state);
  if (state.turnCount > 0 && current && ![defaultBranch, ...MAIN_LINES].includes(current)) return current;
  const name = job.branchName ?? refKeyOf(job.name);
  return name !== current && (await hasBranch(repository, name))
    ? `${name}-${(await headOf(repository))?.slice(0, 4)}`
    : name;
}

/** Gives the job a branch if it has none, without switching the user's checkout. */
async function ownBranch(
  { repository }: Remote,
  { job, state, recorder }: RecordedJob,
  defaultBranch: string | undefined,
): Promise<string> {
  const name = await travellingBranch(repository, job, state, defaultBranch);
  // A bare remote reports no default branch if its HEAD names a branch that was never made.
  if (defaultBranch ? name === defaultBranch : MAIN_LINES.includes(name))
    throw new UserError(
      `The job's branch is ${name}, which is the remote's default branch.`,
      'Make the job again with another --branch.',
    );
  if (state.branch && (await hasBranch(repository, name))) return name;
  const { landing } = state;
  const head = landing ? await usersTip(repository, landing) : await headOf(repository);
  const last = !landing && state.lastCommit?.sha;
  if (!head) throw new UserError('This repository has no commit yet.', 'Make a first commit.');
  if (last && !(await isAncestor(repository, last, head)))
    throw new UserError(
      `The job's last commit, ${last.slice(0, 7)}, is not on this branch.`,
      'Switch to the branch that has it.',
    );
  await requireBranchName(repository, name);
  if (!(await hasBranch(repository, name))) await updateRef(repository, `refs/heads/${name}`, head, '');
  const current = await workedOn(repository, state);
  if (!state.branch)
    recorder.emit({ type: 'branch', name, base: current === name ? defaultBranch : current, inWorktree: false });
  return name;
}

/** Sends a job and its branch to a remote. */
export function pushJob(remote: Remote, place: JobPlace): Promise<Pushed> {
  if (!rootOfJobDir(place.dir) || isLegacyJob(place.dir))
    throw new UserError(
      'Only a job that ralphss made under .ralphss/ can be sent.',
      'Make one with `ralphss scaffold`.',
    );
  return withIdleJob(place, async (idle) => {
    const { job, state } = idle;
    const { repository } = remote;
    const key = refKeyOf(job.name);
    const [ref, { refs, defaultBranch }] = [jobRef(key), await remote.list()];
    const behind = new BehindError(
      `Another machine has changed ${job.name} since this machine last pushed or pulled it. Nothing was sent.`,
      `Get those changes with \`ralphss pull ${shellQuote(job.name)}\`, which keeps your work too. Then push again.`,
      3,
    );
    const last = refs.get(ref);
    if (last && last !== (await idOf(repository, syncedRef(remote, key)))) throw behind;
    const portable = new Portable(job.root);
    // A job that was made again under the same name must not replace the job on the remote.
    const [first] = last ? portable.journalIn((await readPackedJob(repository, last)).journal) : [];
    if (first && first.run !== eventsOf(job.dir)[0]?.run) throw behind;
    const { files, leftOut } = filesToSend(job.dir, portable);
    const secrets = await portable.screen.secretsIn([...files.values()].map(({ bytes }) => bytes).join('\n'));
    const secret = [...files].flatMap(([path, { bytes }]) => (secrets.some((one) => bytes.includes(one)) ? path : []));
    if ([job.settings.values.notify ?? []].flat().some((target) => WRITTEN_URL.test(String(target))))
      secret.push(`the notify of ${JOB_FILE}`);
    if (secret.length > 0)
      throw new UserError(
        `Nothing was sent, because the job has a likely secret in ${listSome(secret)}.`,
        'Take it out. A key belongs in a variable, and a webhook in your own settings file.',
      );

    const branch = traitsOf(job).writes ? await ownBranch(remote, idle, defaultBranch) : undefined;
    // The inbox is not sent, so waiting messages move to the journal for whichever machine runs next.
    takeMessages(job.dir, (message) => idle.recorder.emit({ type: 'message', ...message }));
    const tips: Record<string, string> = {};
    const others = [...state.worktrees.values()].map((worktree) => worktree.branch).concat(state.landing?.from ?? []);
    for (const name of branch ? [branch, ...others] : []) {
      const tip = await tipOf(repository, name);
      if (tip) tips[name] = tip;
    }
    const [head, own] = [`refs/heads/${branch}`, tips[branch ?? '']];
    const theirs = own && refs.has(head) ? await remote.fetch(head) : undefined;
    const isNews = own && !(theirs && (await isAncestor(repository, own, theirs)));
    if (isNews && theirs && !(await isAncestor(repository, theirs, own))) {
      const fix = `Merge ${remote.name}/${branch} into it first.`;
      throw last ? behind : new UserError(`${remote.name} has a branch ${branch} with other commits.`, fix, 3);
    }
    const unsafe = await whyUnsendable(remote, Object.values(tips), state);
    if (unsafe)
      throw new UserError(
        `Nothing was sent. ${unsafe}`,
        'Take that out of those commits. If it is harmless, push the branch yourself first.',
      );

    const unsent = [...Object.values(tips), '--not', `--remotes=${remote.name}`, ...(last ? [last] : [])];
    const commits = own ? await log(repository, ...unsent) : [];
    const reverts = new Set(state.ledger.undos.flatMap((undo) => undo.reverts.map(({ sha }) => sha)));
    const [dir, journal] = [posixRelative(repository.top, job.dir), await portable.journalOut(eventsOf(job.dir))];
    const commit = await commitPackedJob(repository, { format: 1, dir, branch, tips, files, journal }, last);
    const refusal = await remote.push({ [ref]: commit, ...(isNews && { [head]: own }) }, Object.values(tips));
    if (refusal) {
      const now = (await remote.list()).refs;
      if (now.get(ref) !== last || now.get(head) !== refs.get(head)) throw behind;
      throw repository.failure(['push'], refusal);
    }
    await updateRef(repository, syncedRef(remote, key), commit);
    const isYours = (sha: string): boolean => (!state.hasMade(sha) || state.ledger.yours.has(sha)) && !reverts.has(sha);
    const base = state.branch?.base;
    const baseTip = base && (await tipOf(repository, base));
    return {
      ref,
      branch,
      commits: commits.length,
      yours: brief(commits.filter(({ sha }) => isYours(sha))),
      ahead: own && baseTip && !(await isAncestor(repository, baseTip, own)) ? base : undefined,
      files: [...files.keys()],
      leftOut,
      uncommitted: await uncommittedIn(repository, state),
    };
  });
}

/** Resolves to the reason not to send those commits to the remote, if there is one. */
export async function whyUnsendable(
  { repository, name }: Remote,
  commits: readonly string[],
  state: JobState,
): Promise<Refusal> {
  return commits.length > 0 ? whyUnsafe(repository, [...commits, '--not', `--remotes=${name}`], state) : undefined;
}

/** Lists the uncommitted paths in the user's checkout and in the job's worktrees. */
export async function uncommittedIn({ top }: Repository, { worktrees }: JobState): Promise<string[]> {
  const trees = [top, ...[...worktrees.values()].map(({ dir }) => dir)].filter(isDirectory);
  const lists = await Promise.all(trees.map((dir) => listUncommitted(new Git(dir))));
  return [...new Set(lists.flat().map(({ path }) => path))];
}
