// Whether what was proven is still on the branch.
import { currentBranch, hasBranch, headOf, tipOf } from '../system/git/branches.js';
import { hasObject, isAncestor } from '../system/git/history.js';
import { Repository } from '../system/git/repository.js';
import type { Job } from './job.js';
import { verdictsOf } from './job-verdict.js';
import type { EventBody, LandingState } from './journal/events.js';
import { notRun } from './journal/proof.js';
import { JobState } from './journal/state.js';
import { isAccepted } from './verdict.js';

export type LateFinding = Extract<EventBody, { type: 'finding' }>;

/** In place of a branch's name, for a job that began on a detached HEAD. */
export const DETACHED = 'HEAD';

/** Of the branch that a job lands on. A detached HEAD counts only while it has what the job started from. */
export async function usersTip(repository: Repository, { onto, shared }: LandingState): Promise<string> {
  if (onto !== DETACHED) return (await tipOf(repository, onto)) ?? shared;
  const head = (await currentBranch(repository)) ? undefined : await headOf(repository);
  return head && (await isBehind(repository, shared, head)) ? head : shared;
}

/** Of the branch that has all of the job's work, or else of the checkout. */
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
  return {
    branch,
    tip: await repository.find(['rev-parse', '--verify', '--quiet', branch ? `refs/heads/${branch}` : 'HEAD']),
  };
}

export async function isBehind(repository: Repository, commit: string, tip: string | undefined): Promise<boolean> {
  return !!tip && (await hasObject(repository, commit)) && isAncestor(repository, commit, tip);
}

/** A proof is of a commit, and says nothing of a branch that no longer has it. */
export async function goneFindings(job: Job, state: JobState): Promise<LateFinding[]> {
  const proven = verdictsOf(job, state).flatMap(({ name: phase, ...verdict }) => {
    const { proof } = state.proofs.of(phase);
    const commit = proof?.stillPasses?.commit ?? proof?.commit ?? state.phase(phase).commits.at(-1)?.sha;
    const isPhase = job.phases.some(({ name }) => name === phase);
    return isPhase && isAccepted(verdict) && commit && proof?.stillPasses?.result !== 'not-run'
      ? { phase, commit }
      : [];
  });
  const repository = proven.length > 0 && Repository.around(job.root);
  if (!repository) return [];
  const { branch, tip } = await tipOfJob(repository, state);
  const gone: LateFinding[] = [];
  for (const { phase, commit } of proven) {
    if (await isBehind(repository, commit, tip)) continue;
    const why = `its commit, ${commit.slice(0, 7)}, is no longer on ${branch ?? 'this branch'}`;
    const fix = 'If it was rebased or squashed, `ralphss verify` proves it again.';
    gone.push({ type: 'finding', phase, claim: 'stillPasses', finding: notRun(why, { fix }) });
  }
  return gone;
}

/** The job's state as git has it today, for those who only look. Nothing is written. */
export async function stateToday(job: Job): Promise<JobState> {
  const state = JobState.read(job.dir);
  for (const finding of await goneFindings(job, state)) state.proofs.apply(finding);
  return state;
}
