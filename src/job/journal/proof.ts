// What the experiments found about a piece of work, as the journal keeps it. `job/verdict.ts` turns that into a
// verdict.

import type { Requirement } from './review.js';

export interface TestCounts {
  passed: number;
  failed: number;
  skipped: number;
  /** The ids of the first failed tests. */
  failing: string[];
}

/** In the order of a receipt. */
export const CLAIM_NAMES = ['passes', 'breaksNothing', 'needsWork', 'followsPlan', 'stillPasses', 'heldOut'] as const;
export type ClaimName = (typeof CLAIM_NAMES)[number];

/** What an agent can be asked to do about a finding, once. Each is a template of `guidance/`. */
export type Request =
  | 'commit-missing'
  | 'declare-packages'
  | 'run-tests'
  | 'add-test'
  | 'restore-tests'
  | 'old-failures'
  | 'missing-program'
  | 'holdout';

export interface Finding {
  result: 'held' | 'failed' | 'not-run';
  /** What was seen, or why the experiment was not run. */
  why: string;
  /** The experiment does not apply to this work, so the work can be verified without it. */
  isWaived?: boolean;
  /** What a person can do about the finding. */
  fix?: string;
  /** The ids of the first few tests that the finding is about. */
  tests?: string[];
  files?: string[];
  request?: Request;
  /** Some of the work has not been reviewed. */
  awaitsReview?: true;
  /** The experiment's output, relative to the job directory. */
  log?: string;
  /** The commit that the finding is about, if that is later than the proof's commit. */
  commit?: string;
}

export interface Proof extends Partial<Record<ClaimName, Finding>> {
  /** With `gate`, only the gate was run, and in the work tree. */
  level: 'full' | 'gate';
  base?: string;
  commit?: string;
  /** The test counts of the gate. */
  counts?: TestCounts;
  /** The changed files that were taken for tests or their set-up. */
  testFiles: string[];
  /** Where old tests no longer hold: what was done to them, and the agent's reason. */
  testDiff?: string;
  agentsReason?: string;
  /** The requirements that the review found, as they stand on this commit. */
  requirements?: Requirement[];
  /** The reviewer's test files that still fail, by path. */
  failingTests?: Record<string, string>;
}

export const held = (why: string, more?: Partial<Finding>): Finding => ({ result: 'held', why, ...more });
export const failed = (why: string, more?: Partial<Finding>): Finding => ({ result: 'failed', why, ...more });
export const notRun = (why: string, more?: Partial<Finding>): Finding => ({ result: 'not-run', why, ...more });
export const waived = (why: string): Finding => notRun(why, { isWaived: true });

export const formatCounts = ({ passed, failed, skipped }: TestCounts): string =>
  [`${passed} passed`, failed > 0 && `${failed} failed`, skipped > 0 && `${skipped} skipped`]
    .filter(Boolean)
    .join(', ');
