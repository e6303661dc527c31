// The result of running a command, with functions that query the result.

import type { TestResult, TestStatus } from '../../ecosystems/ecosystem.js';
import type { TestCounts } from '../../job/journal/proof.js';
import { listSome } from '../../system/text.js';

export interface StepRun {
  command: string;
  exitCode?: number;
  /** A test runner named a failed test or an error, which explains the step's failing exit code. */
  isExplained: boolean;
}

export interface TestRun {
  /** The exit code of the first step that failed. Missing when the command timed out or was killed. */
  exitCode?: number;
  timedOut: boolean;
  /** Missing if no test runner reported. The command then counts as one test, judged by its exit code. */
  tests?: TestResult[];
  /** What went wrong outside any test. */
  errors: string[];
  /** Has one step, unless the command was split so that a failing step could not hide the others. */
  steps: StepRun[];
  /** The command did not run, because the checkout could not be prepared. */
  obstacle?: { step: 'install' | 'setup'; why: string };
  /** Tracked files that the command changed. */
  rewritten: string[];
  durationMs: number;
  /** Relative to the job directory. */
  log: string;
  tail: string;
}

/** A shell exits with 126 or 127 when a program cannot be executed or is missing. */
export const cannotStart = ({ exitCode }: Pick<StepRun, 'exitCode'>): boolean => exitCode === 126 || exitCode === 127;

/** If two tests have the same id, the worse result counts. */
export function statusesOf(...runs: (TestRun | undefined)[]): Map<string, TestStatus> {
  const statuses = new Map<string, TestStatus>();
  for (const { id, status } of runs.flatMap((run) => run?.tests ?? []))
    if (statuses.get(id) !== 'failed' && (status !== 'skipped' || !statuses.has(id))) statuses.set(id, status);
  return statuses;
}

export const idsThat = (wanted: TestStatus, ...runs: (TestRun | undefined)[]): string[] =>
  [...statusesOf(...runs)].flatMap(([id, status]) => (status === wanted ? id : []));

/** A pipe can hide a runner's exit code, so the runner's report counts too. */
export const isGreen = (run: TestRun): boolean =>
  run.exitCode === 0 && run.errors.length === 0 && idsThat('failed', run).length === 0;

/** Lists the steps that failed without naming a failed test or an error, as a linter does. */
export const redSteps = ({ steps }: TestRun): StepRun[] =>
  steps.filter(({ exitCode, isExplained }) => exitCode !== 0 && !isExplained);

/** Names every failed test, error and step. */
export const failuresOf = (run: TestRun): string[] => [
  ...idsThat('failed', run),
  ...run.errors,
  ...redSteps(run).map(({ command }) => `\`${command}\``),
];

const MOST_IDS = 200;

/** Cuts a list of test ids down to the number that the journal keeps. */
export const firstIds = (ids: readonly string[]): string[] => ids.slice(0, MOST_IDS);

export const nameSome = (ids: readonly string[], most = 3): string => listSome(ids, most);

export function countsOf(run: TestRun): TestCounts | undefined {
  const [passed, failing, skipped] = [idsThat('passed', run), idsThat('failed', run), idsThat('skipped', run)];
  return (
    run.tests && { passed: passed.length, failed: failing.length, skipped: skipped.length, failing: firstIds(failing) }
  );
}

/** Returns a test's id without its file, which stays the same when the test moves to another file. */
const nameOf = ({ id, file }: TestResult): string => (file ? id.replace(file, '') : id);

/** Lists tests that passed in `before` and are skipped or missing in `now`. A test that only moved is not lost. */
export function lostTests(before: TestRun, now: TestRun): string[] {
  const [had, has] = [statusesOf(before), statusesOf(now)];
  const arrived =
    now.tests?.flatMap((test) => (had.has(test.id) || test.status !== 'passed' ? [] : nameOf(test))) ?? [];
  const hasMoved = (test: TestResult): boolean => {
    const at = arrived.indexOf(nameOf(test));
    return at !== -1 && arrived.splice(at, 1).length > 0;
  };
  const lost = before.tests?.filter(({ id }) => had.get(id) === 'passed' && (has.get(id) ?? 'skipped') === 'skipped');
  return [...new Set(lost?.flatMap((test) => (hasMoved(test) ? [] : test.id)))];
}
