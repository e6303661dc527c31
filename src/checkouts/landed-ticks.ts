// Shows in the user's plan file which phases are in their checkout.
import fs from 'fs-extra';
import type { ChecklistTask } from '../job/checklist.js';
import type { Job } from '../job/job.js';
import { verdictsOf } from '../job/job-verdict.js';
import type { JobState } from '../job/journal/state.js';
import { planHashOf } from '../job/plan-ticks.js';
import { DETACHED } from '../job/standing.js';
import { isAccepted } from '../job/verdict.js';
import { planFileOf, setPlanBoxes, withBoxes } from '../scaffold/plan-boxes.js';
import { decode } from '../system/encoding.js';
import { writeAtomic } from '../system/files.js';
import { currentBranch, headOf, idOf } from '../system/git/branches.js';
import { changesBetween, checkedOutBytes } from '../system/git/entries.js';
import { notBehind } from '../system/git/history.js';
import { Repository } from '../system/git/repository.js';
import { posixRelative } from '../system/paths.js';

const doneIn =
  (phases: readonly string[]) =>
  (phase: string, { done }: ChecklistTask): boolean =>
    done && phases.includes(phase);

const acceptedPhases = (job: Job, state: JobState): string[] =>
  verdictsOf(job, state).flatMap((verdict) => (isAccepted(verdict) ? verdict.name : []));

async function phasesInCheckout(job: Job, state: JobState, repository: Repository): Promise<string[]> {
  const [accepted, head] = [acceptedPhases(job, state), await headOf(repository)];
  if (!head || ((await currentBranch(repository)) ?? DETACHED) === state.mergedInto) return accepted;
  const shasOf = (phase: string): string[] => state.phase(phase).commits.map(({ sha }) => sha);
  const missing = await notBehind(repository, accepted.flatMap(shasOf), head);
  return accepted.filter((phase) => !shasOf(phase).some((sha) => missing.has(sha)));
}

/** `git stash` takes earlier ticks along, and `git stash pop` would then refuse a plan that has been ticked again. */
async function hasStashedTicks(repository: Repository, file: string): Promise<boolean> {
  const [stash, path] = [await idOf(repository, 'refs/stash'), posixRelative(repository.top, file)];
  const { from, to } =
    (stash && (await changesBetween(repository, `${stash}^`, stash)).find((change) => change.path === path)) || {};
  if (!from || !to) return false;
  const [before, after] = await Promise.all(
    [from, to].map(async (entry) => planHashOf(decode(await checkedOutBytes(repository, path, entry)))),
  );
  return before === after;
}

/** Resolves to the tasks that it has ticked. The ticks are left uncommitted, because the plan is the user's file. */
export async function tickLanded(job: Job, state: JobState, isDryRun = false): Promise<string[]> {
  const file = acceptedPhases(job, state).length > 0 && planFileOf(job);
  if (!file) return [];
  const repository = Repository.around(job.root);
  if (repository && (await hasStashedTicks(repository, file))) return [];
  const phases = repository ? await phasesInCheckout(job, state, repository) : acceptedPhases(job, state);
  return setPlanBoxes(job, doneIn(phases), true, isDryRun);
}

/** Git refuses a landing that changes an edited file. If ralphss's ticks are the plan's only edit, they are taken out first. */
export async function makeWayInPlan(
  { job, state }: { job: Job; state: JobState },
  repository: Repository,
  { from, to }: { from: string; to: string },
): Promise<void> {
  const file = planFileOf(job);
  const path = file && posixRelative(repository.top, file);
  const old = path && (await changesBetween(repository, from, to)).find((change) => change.path === path)?.from;
  if (!file || !path || !old) return;
  const [committed, saved] = [await checkedOutBytes(repository, path, old), fs.readFileSync(file)];
  const withoutTicks = (bytes: Buffer): Promise<Buffer> =>
    withBoxes(job, bytes, doneIn(acceptedPhases(job, state)), false);
  if (!saved.equals(committed) && (await withoutTicks(saved)).equals(await withoutTicks(committed)))
    writeAtomic(file, committed, fs.statSync(file).mode);
}
