// The verdict on a piece of work, as the journal keeps it and every view prints it.

export interface TestCounts {
  passed: number;
  failed: number;
  skipped: number;
  /** The names of the failed tests, as far as the runner printed them. */
  failing: string[];
}

export const CLAIM_NAMES = ['passes', 'needsWork', 'keepsTests'] as const;
export type ClaimName = (typeof CLAIM_NAMES)[number];

export interface ProofClaim {
  result: 'held' | 'failed' | 'untested' | 'dropped';
  /** For one that did not hold. */
  why?: string;
  fix?: string;
  /** The files that it is about. */
  files?: string[];
  /** What an agent can be asked to do about it: a template of `guidance/`. */
  request?: 'commit-missing' | 'run-tests' | 'add-test' | 'restore-tests';
  /** The experiment's output, relative to the job directory. */
  log?: string;
}

export interface Proof extends Record<ClaimName, ProofClaim> {
  /** With `gate`, all that is known is that the gate was green in the work tree. */
  level: 'full' | 'gate';
  base?: string;
  commit?: string;
  counts?: TestCounts;
  /** The changed files that were taken for tests or their set-up. */
  testFiles: string[];
  /** Where old tests fail: what was done to them, and the agent's reason. */
  testDiff?: string;
  agentsReason?: string;
}

export const HELD: ProofClaim = { result: 'held' };

/** The first claim that keeps the work from being verified. */
export function flawOf(proof: Proof | undefined): ProofClaim | undefined {
  const claims = CLAIM_NAMES.flatMap((name) => proof?.[name] ?? []);
  return claims.find(({ result }) => result === 'failed') ?? claims.find(({ result }) => result === 'untested');
}

export const formatCounts = ({ passed, failed, skipped }: TestCounts): string =>
  [`${passed} passed`, failed > 0 && `${failed} failed`, skipped > 0 && `${skipped} skipped`]
    .filter(Boolean)
    .join(', ');
