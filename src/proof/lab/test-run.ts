// The result of running a command.

import type { TestReport, TestResult, TestStatus } from '../../ecosystems/ecosystem.js';
import type { TestCounts } from '../../job/journal/proof.js';
import { listSome } from '../../system/text.js';

export interface StepRun {
  command: string;
  /** Missing when the command timed out or was killed. */
  exitCode?: number;
  timedOut: boolean;
  tail: string;
  /** Missing if no test runner reported. The command then counts as one test, judged by its exit code. */
  report?: TestReport;
}

/** The exit code and the tail are those of the first step that failed. */
export interface TestRun extends Pick<StepRun, 'exitCode' | 'timedOut' | 'tail'>, TestReport {
  /** Has one step, unless the command was split so that a failing step could not hide the others. */
  steps: StepRun[];
  /** The steps that failed without naming a failed test or an error, as a linter does. */
  redSteps: StepRun[];
  statuses: Map<string, TestStatus>;
  passed: string[];
  failed: string[];
  /** Names every failed test, error and step. */
  failures: string[];
  /** An unsplit command failed without naming a test or an error, so nothing tells one failure from another. */
  hasUnnamedFailure: boolean;
  /** A pipe can hide a runner's exit code, so the runner's report counts too. */
  isGreen: boolean;
  /** Missing if no test runner reported. */
  counts?: TestCounts;
  /** The command did not run, because the checkout could not be prepared. */
  obstacle?: { step: 'install' | 'setup'; why: string };
  /** Tracked files that the command changed. */
  rewritten: string[];
  /** Relative to the job directory. */
  log: string;
}

export function testRunOf(steps: StepRun[], log: string): TestRun {
  const { exitCode, timedOut, tail } = steps.find((step) => step.exitCode !== 0) ?? (steps.at(-1) as StepRun);
  const reports = steps.flatMap(({ report }) => report ?? []);
  const errors = reports.flatMap((report) => report.errors);
  const statuses = statusesOf(reports);
  const [passed, failed] = [idsThat('passed', reports), idsThat('failed', reports)];
  const skipped = statuses.size - passed.length - failed.length;
  const counts = { passed: passed.length, failed: failed.length, skipped, failing: firstIds(failed) };
  const redSteps = steps.filter((step) => step.timedOut || (step.exitCode !== 0 && !namesFailure(step.report)));
  const failures = [...failed, ...errors, ...redSteps.map(nameOfStep)];
  return {
    exitCode,
    timedOut,
    tail,
    tests: reports.flatMap(({ tests }) => tests),
    errors,
    steps,
    redSteps,
    statuses,
    passed,
    failed,
    failures,
    hasUnnamedFailure: steps.length === 1 && redSteps.length > 0,
    isGreen: failures.length === 0,
    counts: reports.length > 0 ? counts : undefined,
    rewritten: [],
    log,
  };
}

const namesFailure = (report?: TestReport): boolean =>
  !!report && (report.errors.length > 0 || report.tests.some(({ status }) => status === 'failed'));
const nameOfStep = ({ command }: StepRun): string => `\`${command}\``;

export const greenSteps = ({ steps }: TestRun): string[] =>
  steps.filter(({ exitCode }) => exitCode === 0).map(nameOfStep);

/** A shell exits with 126 or 127 when a program cannot be executed or is missing. */
export const cannotStart = ({ exitCode }: Pick<StepRun, 'exitCode'>): boolean => exitCode === 126 || exitCode === 127;

/** If two tests have the same id, the worse result counts. */
export function statusesOf(reports: readonly TestReport[]): Map<string, TestStatus> {
  const statuses = new Map<string, TestStatus>();
  for (const { id, status } of reports.flatMap(({ tests }) => tests))
    if (statuses.get(id) !== 'failed' && (status !== 'skipped' || !statuses.has(id))) statuses.set(id, status);
  return statuses;
}

export const idsThat = (wanted: TestStatus, reports: readonly TestReport[]): string[] =>
  [...statusesOf(reports)].flatMap(([id, status]) => (status === wanted ? id : []));

/** Lists the files that hold those tests, as far as the runner names them. */
export function filesOf({ tests }: TestReport, ids: readonly string[]): string[] {
  const wanted = new Set(ids);
  return [...new Set(tests.flatMap(({ id, file }) => (wanted.has(id) && file) || []))];
}

/** Narrows `ids` to the tests of those files, unless the runner places none of them there. */
export function preferringFiles({ tests }: TestReport, ids: readonly string[], files: readonly string[]): string[] {
  const own = tests.flatMap(({ id, file }) => (file && files.includes(file) && ids.includes(id) ? id : []));
  return firstIds(own.length > 0 ? own : ids);
}

/** Cuts a list of test ids down to the number that the journal keeps. */
export const firstIds = (ids: readonly string[]): string[] => ids.slice(0, 200);

/** Names the first few tests. A verb agrees with them, as in "a fails" and "a, b fail". */
export const nameSome = (ids: readonly string[], verb?: string): string =>
  verb ? `${listSome(ids, 3)} ${verb}${ids.length === 1 ? 's' : ''}` : listSome(ids, 3);

/** Lists tests that passed in `before` and are skipped or missing in `now`. A test that only moved is not lost. */
export function lostTests(before: TestRun, now: TestRun): string[] {
  const nameOf = ({ id, file }: TestResult): string => (file ? id.replace(file, '') : id);
  const arrived = now.tests.filter(({ id, status }) => status === 'passed' && !before.statuses.has(id)).map(nameOf);
  const hasMoved = (test: TestResult): boolean => {
    const at = arrived.indexOf(nameOf(test));
    return at !== -1 && arrived.splice(at, 1).length > 0;
  };
  const isGone = ({ id }: TestResult): boolean =>
    before.statuses.get(id) === 'passed' && (now.statuses.get(id) ?? 'skipped') === 'skipped';
  return [...new Set(before.tests.flatMap((test) => (isGone(test) && !hasMoved(test) ? test.id : [])))];
}
