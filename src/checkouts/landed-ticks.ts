// Shows in the user's plan file which phases have landed.
import fs from 'fs-extra';
import type { ChecklistTask } from '../job/checklist.js';
import type { Job } from '../job/job.js';
import { verdictsOf } from '../job/job-verdict.js';
import type { Reporter } from '../job/journal/recorder.js';
import type { JobState } from '../job/journal/state.js';
import { isAccepted } from '../job/verdict.js';
import { planFileOf, setPlanBoxes, withBoxes } from '../scaffold/plan-boxes.js';
import { writeAtomic } from '../system/files.js';
import { changesBetween, checkedOutBytes } from '../system/git/entries.js';
import type { Commit } from '../system/git/history.js';
import type { Repository } from '../system/git/repository.js';
import { posixRelative } from '../system/paths.js';

interface TickContext {
  job: Job;
  state: JobState;
  recorder: Reporter;
}

function landedTasks(
  { job, state }: TickContext,
  waiting: readonly Commit[],
): (phase: string, task: ChecklistTask) => boolean {
  const landed = verdictsOf(job, state)
    .filter((verdict) => isAccepted(verdict))
    .map(({ name }) => name)
    .filter((name) => !state.phase(name).commits.some(({ sha }) => waiting.some((commit) => commit.sha === sha)));
  return (phase, { done }) => done && landed.includes(phase);
}

/** `waiting` are the job's commits that are not on the user's branch. The ticks are left uncommitted, as the plan is the user's file. */
export async function tickLanded(context: TickContext, waiting: readonly Commit[] = []): Promise<void> {
  if (await setPlanBoxes(context.job, landedTasks(context, waiting), true))
    context.recorder.notice('info', `The finished tasks are ticked in ${context.job.source?.path}.`);
}

/** Git refuses a landing that changes an edited file. If ralphss's ticks are the plan's only edit, they are taken out first. */
export async function makeWayInPlan(
  context: TickContext,
  repository: Repository,
  { from, to }: { from: string; to: string },
): Promise<void> {
  const file = planFileOf(context.job);
  const path = file && posixRelative(repository.top, file);
  const old = path && (await changesBetween(repository, from, to)).find((change) => change.path === path)?.from;
  if (!file || !path || !old) return;
  const [committed, saved] = [await checkedOutBytes(repository, path, old), fs.readFileSync(file)];
  const withoutTicks = (bytes: Buffer): Promise<Buffer> =>
    withBoxes(context.job, bytes, landedTasks(context, []), false);
  if (!saved.equals(committed) && (await withoutTicks(saved)).equals(await withoutTicks(committed)))
    writeAtomic(file, committed, fs.statSync(file).mode);
}
