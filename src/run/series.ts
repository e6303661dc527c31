// Several plans, one after another, under one budget.

import type { JobPlace } from '../job/job.js';
import type { Ending } from '../job/journal/ending.js';
import { JobState } from '../job/journal/state.js';
import { budgetUse } from '../job/journal/usage.js';
import { loadJob } from '../job/load.js';
import { isPhaseDone, waitOf } from '../job/phase-standing.js';
import { resolveSettings } from '../job/settings/settings.js';
import type { RunOptions } from './run.js';

export interface SeriesOptions<Result> {
  /** A plan's `job` is called only when that plan is next, because an earlier plan may create the project. */
  plans: { existing?: JobPlace; job(): Promise<JobPlace> }[];
  run(job: JobPlace, series: RunOptions['series']): Promise<Result>;
}

/**
 * Each plan is assumed to build on the earlier ones, so it starts only if they are done or wait on nothing that it
 * needs.
 */
export async function runSeries<Result extends Pick<Ending, 'reason'>>({
  plans,
  run,
}: SeriesOptions<Result>): Promise<Result[]> {
  const places = plans.map(({ existing }) => existing);
  const results: Result[] = [];
  for (const [index, plan] of plans.entries()) {
    const place = await plan.job();
    places[index] = place;
    const others = places.flatMap((other) => (other && other.dir !== place.dir ? JobState.read(other.dir).used : []));
    const elsewhere = budgetUse((key) => others.reduce((total, used) => total + used[key], 0));
    const before = places[index - 1];
    // A plan that has not run yet gets the flags that the series was begun with, even after a crash.
    const { landing, remembered } = before ? JobState.read(before.dir) : {};
    const after = landing?.waiting ? landing.from : landing?.after;
    const result = await run(place, { elsewhere, isFollowed: index < plans.length - 1, after, remembered });
    results.push(result);
    if (result.reason !== 'done' && !(result.reason === 'blocked' && holdsNothingBack(place))) break;
  }
  return results;
}

function holdsNothingBack(place: JobPlace): boolean {
  const [job, state] = [loadJob(place), JobState.read(place.dir)];
  const { onBlocked } = resolveSettings({ root: job.root, flags: state.run?.flags, job: job.settings });
  const waits = job.phases.filter((phase) => !isPhaseDone(phase, state)).map((phase) => waitOf(phase, state));
  return onBlocked === 'continue' && waits.length > 0 && waits.every((wait) => wait === 'alone');
}

/** The result that stands for a whole series: the last one that failed, or else the last one. */
export const overallResultOf = <Result extends { exitCode: number }>(results: readonly Result[]): Result =>
  (results.findLast(({ exitCode }) => exitCode !== 0) ?? results.at(-1)) as Result;
