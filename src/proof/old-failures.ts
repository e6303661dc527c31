// Recognises failures from before the job. They are matched by name, and only against the project's test suite.

import { basename, join } from 'node:path';
import type { Job } from '../job/job.js';
import { GUIDE_FILES } from '../job/layout.js';
import { readTextIfPresent } from '../system/files.js';
import { cannotStart, failuresOf, idsThat, redSteps, type TestRun } from './lab/test-run.js';
import type { ProofContext } from './subject.js';
import { baselineOf, type SuitePart, suiteAt } from './suite.js';

const ASKS_FOR_ALL = /\b(fix|repair)\w* .{0,30}\b(failing|broken|red) (tests?|suite)\b/i;

/** Returns undefined if a failure has no name, as when an unsplit command just exits with 1. */
function namedFailures(result: TestRun): string[] | undefined {
  const hasUnnamedFailure = result.steps.length === 1 && redSteps(result).length > 0;
  return result.timedOut || result.obstacle || hasUnnamedFailure ? undefined : failuresOf(result);
}

/** Returns the names of a run's failures if every one of them also failed before the job. */
export async function onlyOldFailures(run: ProofContext, result: TestRun): Promise<string[] | undefined> {
  const names = namedFailures(result);
  if (!names?.length) return undefined;
  const start = run.state.start?.head;
  const old = new Set<string>();
  for (const part of await suiteAt(run, start))
    for (const name of namedFailures(await baselineOf(run, part, start)) ?? []) old.add(name);
  return names.every((name) => old.has(name)) ? names : undefined;
}

/**
 * Whether a run of the project's own test command, in which only old failures are left, can stand for a pass. A crash,
 * code that does not load and a step that never ran hide other tests, so none of them is forgiven.
 */
export function isForgivable(job: Job, { project }: SuitePart, result: TestRun): boolean {
  return (
    result.errors.length === 0 &&
    !result.steps.some(cannotStart) &&
    !(project.mayHideSteps && result.steps.length === 1) &&
    idsThat('passed', result).length > 0 &&
    askedFor(job, idsThat('failed', result)).length === 0
  );
}

/** Returns the failing tests that the plan names, and therefore wants fixed. */
function askedFor(job: Job, tests: readonly string[]): string[] {
  const plan = [join(job.dir, GUIDE_FILES.spec), ...job.phases.map(({ checklist }) => checklist)]
    .map(readTextIfPresent)
    .join('\n');
  const words = (text: string): string => ` ${text.replace(/[^\p{L}\p{N}_]+/gu, ' ').trim()} `;
  const planWords = words(plan);
  const isNamed = (test: string): boolean =>
    test.split(/::| [>›] /).some((part) => planWords.includes(words(basename(part))));
  return ASKS_FOR_ALL.test(plan) ? [...tests] : tests.filter(isNamed);
}
