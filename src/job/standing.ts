// Whether what was proven is still on the branch.

import { currentBranch, hasBranch, headOf, idOf, tipOf } from '../system/git/branches.js';
import { hasObject, isAncestor, isBehind, notBehind } from '../system/git/history.js';
import { Repository } from '../system/git/repository.js';
import { hasContentOf, takenBack } from '../system/git/same-content.js';
import type { Job } from './job.js';
import { verdictsOf } from './job-verdict.js';
import { type EventBody, FINAL, type LandingState } from './journal/events.js';
import { notRun } from './journal/proof.js';
import { JobState } from './journal/state.js';
import { isAccepted } from './verdict.js';
import { followPointers } from './where-to-look.js';

export type LateFinding = Extract<EventBody, { type: 'finding' }>;

/** In place of a branch's name, for a job that began on a detached HEAD. */
export const DETACHED = 'HEAD';

/** The tip of the branch that a job lands on. A detached HEAD counts only while it has the job's starting commit. */
export async function usersTip(repository: Repository, { onto, shared }: LandingState): Promise<string> {
  if (onto !== DETACHED) return (await tipOf(repository, onto)) ?? shared;
  const head = (await currentBranch(repository)) ? undefined : await headOf(repository);
  return head && (await isBehind(repository, shared, head)) ? head : shared;
}

/** The branch that has all of the job's work, and its tip. Without such a branch, the tip is the checkout's HEAD. */
export async function tipOfJob(
  repository: Repository,
  { landing, branch: named }: JobState,
): Promise<{ branch?: string; tip?: string }> {
  const jobs = landing && (await tipOf(repository, landing.from));
  const isWaiting =
    landing &&
    jobs &&
    jobs !== landing.shared &&
    !(await isAncestor(repository, jobs, await usersTip(repository, landing)));
  const own = isWaiting ? landing.from : (named?.name ?? landing?.onto);
  const branch = own && (await hasBranch(repository, own)) ? own : undefined;
  return { branch, tip: await (branch ? tipOf(repository, branch) : headOf(repository)) };
}

/** The commits up to which the job's work may have been merged, newest first. */
function endsOfWork({ proofs, phases }: JobState): string[] {
  const proven = [...proofs.byPhase.values()].flatMap(({ proof }) => proof?.commit ?? []).reverse();
  const last = [...phases.values()].flatMap(({ commits }) => commits).at(-1)?.sha;
  return [...new Set([proofs.of(FINAL).proof?.commit, proofs.judgedCommit, ...proven, last])].flatMap((id) => id ?? []);
}

/** A phase that is skipped while it has a worktree keeps its commits there, and they never join the job's branch. */
export const isKeptApart = (state: JobState, phase: string): boolean =>
  state.phase(phase).end?.result === 'skipped' && state.worktrees.has(phase);

/** The phases of which all the work, or all of one task's work, has been reverted between `end` and `tip`. */
async function revertedPhases(
  repository: Repository,
  { phases, ledger }: JobState,
  range: { end: string; tip: string },
): Promise<string[]> {
  const whole = [...phases].map(([phase, { commits }]) => ({ phase, commits }));
  const reverted = [await takenBack(repository, ledger.done, range), await takenBack(repository, whole, range)];
  return reverted.flat().map(({ phase }) => phase);
}

/**
 * Finds the accepted phases whose work has left the branch. Content is compared, so a verdict survives a rebase or a
 * squash merge.
 */
export async function goneFindings(job: Job, state: JobState): Promise<LateFinding[]> {
  const proven = verdictsOf(job, state).flatMap(({ name: phase, ...verdict }) => {
    const { proof } = state.proofs.of(phase);
    const commit = proof?.stillPasses?.commit ?? proof?.commit ?? state.phase(phase).commits.at(-1)?.sha;
    const isPhase = job.phases.some(({ name }) => name === phase);
    return isPhase &&
      isAccepted(verdict) &&
      commit &&
      proof?.stillPasses?.result !== 'not-run' &&
      !isKeptApart(state, phase)
      ? { phase, commit }
      : [];
  });
  const repository = proven.length > 0 && !state.mergedInto && Repository.around(job.root);
  if (!repository) return [];
  const { branch, tip } = await tipOfJob(repository, state);
  let left = proven;
  for (const end of tip ? new Set([tip, ...endsOfWork(state), ...proven.map(({ commit }) => commit)]) : []) {
    if (left.length === 0 || !(await hasContentOf(repository, end, tip as string))) continue;
    const missing = await notBehind(
      repository,
      left.map(({ commit }) => commit),
      end,
    );
    left = left.filter(({ commit }) => missing.has(commit));
  }
  const [end] = endsOfWork(state);
  const reverted =
    tip && end && left.length === 0 && (await hasObject(repository, end))
      ? await revertedPhases(repository, state, { end, tip })
      : [];
  return [...left, ...proven.filter(({ phase }) => reverted.includes(phase))].map(({ phase, commit }) => {
    const why = `the work of its commit, ${commit.slice(0, 7)}, is no longer on ${branch ?? 'this branch'}`;
    const fix = 'If you have rewritten that work, `ralphss verify` proves it again.';
    return { type: 'finding', phase, claim: 'stillPasses', finding: notRun(why, { fix }) };
  });
}

/** The base of the job's branch, if the base has all of the job's work, either here or on origin. */
export async function mergedBase(repository: Repository, state: JobState): Promise<string | undefined> {
  const { name, base } = state.branch ?? {};
  if (!name || !base || name === base || !state.lastCommit || state.landing?.waiting) return undefined;
  const end = (await tipOf(repository, name)) ?? endsOfWork(state)[0];
  for (const tip of [await tipOf(repository, base), await idOf(repository, `refs/remotes/origin/${base}`)])
    if (end && tip && (await hasContentOf(repository, end, tip)))
      return (await revertedPhases(repository, state, { end, tip })).length === 0 ? base : undefined;
  return undefined;
}

/** The job's state, corrected by what git has today. This is for commands that only read, so nothing is written. */
export async function stateToday(job: Job, state: JobState = JobState.read(job.dir)): Promise<JobState> {
  const repository = state.phases.size > 0 && Repository.around(job.root);
  if (!repository) return state;
  if (state.workDone && !state.isReopened) state.mergedInto ??= await mergedBase(repository, state);
  for (const finding of await goneFindings(job, state)) state.proofs.apply(finding);
  const { tip } = state.pointers.inDiff.size > 0 ? await tipOfJob(repository, state) : {};
  if (tip) await followPointers(repository, tip, state);
  return state;
}
