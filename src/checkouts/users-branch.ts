// The branch where a job began. Only verified or approved work goes onto it, and only by a fast-forward.

import { basename, join, posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import pLimit, { type LimitFunction } from 'p-limit';
import { detectToolchains } from '../ecosystems/registry.js';
import { jobsWritingAround } from '../job/control/lock.js';
import { verdictsOf } from '../job/job-verdict.js';
import { FINAL, type LandingState } from '../job/journal/events.js';
import type { JobState } from '../job/journal/state.js';
import { WHOLE_JOB } from '../job/layout.js';
import { DETACHED, usersTip } from '../job/standing.js';
import { isAccepted } from '../job/verdict.js';
import { advance, currentBranch, hasBranch, headOf, holderOf, tipOf } from '../system/git/branches.js';
import { changesBetween, MODES } from '../system/git/entries.js';
import { Git } from '../system/git/git.js';
import type { Obstacle } from '../system/git/health.js';
import { type Commit, changesIn, isAncestor, isBehind, type LoggedCommit, log } from '../system/git/history.js';
import type { Repository } from '../system/git/repository.js';
import { fetchSubmodules } from '../system/git/worktrees.js';
import { shellQuote } from '../system/process/shell.js';
import { listSome, plural } from '../system/text.js';
import { makeWayInPlan, tickLanded } from './landed-ticks.js';
import type { RecordedJob } from './worktrees.js';

export interface LandingOptions {
  /** The job is finished, so commits that belong to no phase land too, such as an undo's reverts. */
  isFinished?: boolean;
  /** The user has just asked for the landing, so the branch moves even if another branch is checked out. */
  isAskedFor?: boolean;
}

/** Every move of the job's or the user's branch goes through this queue, so that two moves never overlap. */
export const movingBranches: LimitFunction = pLimit(1);

/** The commits of the job's branch that have not landed, oldest first. */
export async function waitingCommits(repository: Repository, landing: LandingState): Promise<LoggedCommit[]> {
  const others = [await usersTip(repository, landing), landing.shared];
  return log(repository, '--topo-order', '--ignore-missing', `refs/heads/${landing.from}`, '--not', ...others);
}

/** A job of a series builds on the previous job, and so cannot land before that job has. */
async function waitsForEarlierJob(repository: Repository, landing: LandingState): Promise<boolean> {
  const earlier = landing.after && (await tipOf(repository, landing.after));
  return !!earlier && !(await isAncestor(repository, earlier, await usersTip(repository, landing)));
}

/** The tip of the user's branch, if they have added to it or rewritten it since the job's branch last had all of it. */
export async function usersNewTip(repository: Repository, landing: LandingState): Promise<string | undefined> {
  const tip = await usersTip(repository, landing);
  const isKnown =
    (await isAncestor(repository, tip, `refs/heads/${landing.from}`)) &&
    (await isBehind(repository, landing.shared, tip));
  return isKnown || (await waitsForEarlierJob(repository, landing)) ? undefined : tip;
}

/** The waiting commits that may land: all up to the last proven commit that has only accepted work before it. */
export function acceptedAmong(
  { job, state }: Pick<RecordedJob, 'job' | 'state'>,
  waiting: readonly LoggedCommit[],
  isFinished = false,
): LoggedCommit[] {
  const verdicts = verdictsOf(job, state);
  const accepted = verdicts.filter(isAccepted).map(({ name }) => name);
  const proven = new Set(accepted.map((name) => state.proofs.of(name).proof?.commit));
  const hasFinalDoubt = verdicts.some(({ name }) => name === FINAL) && !accepted.includes(FINAL);
  const parts = [...job.phases, ...verdicts].map(({ name }) => name);
  const doubted = [...parts, ...(isFinished ? [] : [FINAL])].filter((name) => !accepted.includes(name));
  const held = new Set(doubted.flatMap((name) => state.phase(name).commits.map(({ sha }) => sha)));
  const firstHeld = waiting.findIndex(({ sha }) => held.has(sha));
  if (isFinished && firstHeld === -1 && !hasFinalDoubt) return [...waiting];
  const free = firstHeld === -1 ? waiting : waiting.slice(0, firstHeld);
  // Work that the user has taken back lands only together with its reverts.
  const has = (commits: readonly Commit[], among: readonly Commit[]): boolean =>
    among.some(({ sha }) => commits.some((commit) => commit.sha === sha));
  const splitsUndo = (at: number): boolean =>
    state.undos.some(
      ({ commits, reverts }) => has(commits, free.slice(0, at + 1)) && has(reverts, waiting.slice(at + 1)),
    );
  return free.slice(0, free.findLastIndex(({ sha }, at) => proven.has(sha) && !splitsUndo(at)) + 1);
}

/** Lands all that may land, and records what still waits. Resolves to what keeps accepted work from landing. */
export function landAccepted(
  context: RecordedJob,
  repository: Repository,
  options: LandingOptions = {},
): Promise<Obstacle | undefined> {
  return movingBranches(async () => {
    const { state, recorder } = context;
    const { landing } = state;
    if (!landing || !(await hasBranch(repository, landing.from))) return undefined;
    const waiting = await waitingCommits(repository, landing);
    const isEarly = await waitsForEarlierJob(repository, landing);
    const accepted = isEarly ? [] : acceptedAmong(context, waiting, options.isFinished);
    const tip = accepted.at(-1)?.sha;
    const obstacle = tip
      ? (exposureIn(state, accepted) ?? (await moveTo(context, repository, tip, options.isAskedFor)))
      : undefined;
    const landed = obstacle ? 0 : accepted.length;
    if (landed > 0)
      recorder.notice('info', `${plural(landed, 'commit')} landed on ${landing.onto}, up to ${tip?.slice(0, 7)}.`);
    if (tip && (await tickLanded(context.job, state)).length > 0)
      recorder.notice('info', `The finished tasks are ticked in ${context.job.source?.path}.`);
    const why = isEarly ? `It builds on ${landing.after}, which has not landed.` : obstacle?.message;
    // A kill can fall between a landing and its record.
    const own = `refs/heads/${landing.from}`;
    const theirs = await usersTip(repository, landing);
    const isAhead = (await isBehind(repository, landing.shared, theirs)) && (await isAncestor(repository, theirs, own));
    const shared = isAhead ? theirs : (landed > 0 && tip) || landing.shared;
    const now = { ...landing, shared, waiting: waiting.length - landed, why };
    if (!isDeepStrictEqual(now, { why: undefined, ...landing })) recorder.emit({ type: 'landing', landing: now });
    return obstacle;
  });
}

/**
 * Keeps commits with a key or a file of the user's from landing. What only looks like a secret may be test data, and
 * lands.
 */
function exposureIn({ exposed }: JobState, commits: readonly LoggedCommit[]): Obstacle | undefined {
  const ids = new Set(changesIn(commits).map(({ to }) => to?.id));
  const messages = new Set(commits.map(({ sha }) => sha.slice(0, 7)));
  const paths = [...exposed.values()]
    .flatMap(({ files }) => files)
    .flatMap(({ id, path, why }) =>
      why !== 'secret' && (id ? ids.has(id) : messages.has(path.slice(-7))) ? path : [],
    );
  if (paths.length === 0) return undefined;
  return {
    message: `The job's commits hold a key or an uncommitted file of yours: ${listSome([...new Set(paths)])}.`,
    fix: 'Have the agent take that out with `ralphss say`. If it is harmless, merge the branch yourself.',
  };
}

async function moveTo(
  context: RecordedJob,
  repository: Repository,
  to: string,
  isAskedFor?: boolean,
): Promise<Obstacle | undefined> {
  const { state, recorder } = context;
  const landing = state.landing as LandingState;
  const { onto, wasOn } = landing;
  if (await usersNewTip(repository, landing))
    return { message: `${onto} has changed since the work was proven.`, fix: 'Run again, to rebase and prove it.' };
  const from = await usersTip(repository, landing);
  const isThere = ((await currentBranch(repository)) ?? DETACHED) === onto;
  if (onto === DETACHED ? !isThere || (await headOf(repository)) !== from : !isThere && wasOn === onto && !isAskedFor)
    return { message: `Your checkout has left ${onto}.`, fix: 'Run again to land the work.' };

  const branch = onto === DETACHED ? undefined : onto;
  const holder = branch ? await holderOf(repository, branch) : repository.top;
  // A job that is working there would mistake the landed commits for its own agent's.
  const [rival] = holder ? jobsWritingAround(holder) : [];
  if (rival)
    return {
      message: `Another job, ${basename(rival)}, is working in ${holder}.`,
      fix: 'Run again when that job has ended.',
    };
  const worktree = state.worktrees.get(WHOLE_JOB)?.dir;
  if (worktree) await fetchSubmodules(repository, worktree);
  const installsDue = holder ? await whatToInstall(holder, from, to) : undefined;
  if (isThere) await makeWayInPlan(context, repository, { from, to });
  const refusal = await advance(repository, { branch, from, to });
  if (refusal)
    return {
      message: `Git would not move ${onto}:\n${refusal.replace(/\n(Please |Aborting).*/g, '')}`,
      fix: `Commit or move what is in the way, and run again. \`git diff ${shellQuote(`${onto}...${landing.from}`)}\` shows the work.`,
    };
  for (const command of (await installsDue?.()) ?? [])
    recorder.report(`The work that landed changes what is installed. In your checkout, run ${command}.`);
  return undefined;
}

const foldersAbove = (path: string): string[] =>
  path === '.' ? [] : [posix.dirname(path), ...foldersAbove(posix.dirname(path))];

/** Call this before a checkout moves between the commits. Afterwards, the returned function lists the installs due. */
async function whatToInstall(top: string, from: string, to: string): Promise<() => Promise<string[]>> {
  const changes = await changesBetween(new Git(top), from, to);
  const folders = [...new Set(changes.flatMap(({ path }) => foldersAbove(path)))].sort((a, b) => a.length - b.length);
  const declared = async (): Promise<Map<string, { folder: string; install: string; declared: string }>> => {
    const found = new Map();
    for (const folder of folders)
      for (const { name, packages } of await detectToolchains(join(top, folder)))
        if (packages) found.set(`${folder} ${name}`, { folder, ...packages });
    return found;
  };
  const before = await declared();
  return async () => {
    const due = [...(await declared())].flatMap(([key, now]) =>
      now.declared === before.get(key)?.declared ? [] : now,
    );
    // An install at the top of a monorepo also covers the monorepo's packages.
    const atTop = due.flatMap(({ folder, install }) => (folder === '.' ? install : []));
    return [
      ...(changes.some((change) => change.to?.mode === MODES.repository) ? ['`git submodule update --init`'] : []),
      ...due.flatMap(({ folder, install }) =>
        folder === '.' ? `\`${install}\`` : atTop.includes(install) ? [] : `\`${install}\` in ${folder}`,
      ),
    ];
  };
}
