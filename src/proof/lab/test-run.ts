// One run of a command, and the questions that experiments ask of it.

import type { TestResult, TestStatus } from '../../ecosystems/ecosystem.js';
import type { TestCounts } from '../../job/journal/proof.js';
import { listSome } from '../../system/text.js';

export interface StepRun {
  command: string;
  exitCode?: number;
  /** A test runner named a failed test or an error in it, which explains a red exit. */
  isExplained: boolean;
}

export interface TestRun {
  /** Of the first step that failed. Missing when the command timed out or was killed. */
  exitCode?: number;
  timedOut: boolean;
  /** Missing where no runner reported. The command is then one test, and its exit code is the result. */
  tests?: TestResult[];
  /** What went wrong outside any test. */
  errors: string[];
  /** One, unless the command was split so that a red step could not hide the others. */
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

/** The exit codes of a shell for a program that is missing or cannot be executed. */
export const cannotStart = ({ exitCode }: Pick<StepRun, 'exitCode'>): boolean => exitCode === 126 || exitCode === 127;

/** Of two tests with one id, the worse result counts. */
export function statusesOf(...runs: (TestRun | undefined)[]): Map<string, TestStatus> {
  const statuses = new Map<string, TestStatus>();
  for (const { id, status } of runs.flatMap((run) => run?.tests ?? []))
    if (statuses.get(id) !== 'failed' && (status !== 'skipped' || !statuses.has(id))) statuses.set(id, status);
  return statuses;
}

export const idsThat = (wanted: TestStatus, ...runs: (TestRun | undefined)[]): string[] =>
  [...statusesOf(...runs)].flatMap(([id, status]) => (status === wanted ? id : []));

/** A pipe can hide a runner's exit code, so its report counts too. */
export const isGreen = (run: TestRun): boolean =>
  run.exitCode === 0 && run.errors.length === 0 && idsThat('failed', run).length === 0;

/** The steps that failed with no failed test or error to show for it, such as a linter's. */
export const redSteps = ({ steps }: TestRun): StepRun[] =>
  steps.filter(({ exitCode, isExplained }) => exitCode !== 0 && !isExplained);

/** The name of each thing that went wrong. */
export const failuresOf = (run: TestRun): string[] => [
  ...idsThat('failed', run),
  ...run.errors,
  ...redSteps(run).map(({ command }) => `\`${command}\``),
];

const MOST_IDS = 200;

/** As many as the journal keeps. */
export const firstIds = (ids: readonly string[]): string[] => ids.slice(0, MOST_IDS);

export const nameSome = (ids: readonly string[], most = 3): string => listSome(ids, most);

export function countsOf(run: TestRun): TestCounts | undefined {
  const [passed, failing, skipped] = [idsThat('passed', run), idsThat('failed', run), idsThat('skipped', run)];
  return (
    run.tests && { passed: passed.length, failed: failing.length, skipped: skipped.length, failing: firstIds(failing) }
  );
}

/** A test that has moved to another file keeps this. */
export const nameOf = ({ id, file }: TestResult): string => (file ? id.replace(file, '') : id);

/** The tests that passed in `before`, and are skipped or missing in `now`. One that has only moved is not lost. */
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
