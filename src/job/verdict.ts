// The only place that decides a verdict. The terminal, the report, the page, the library and the exit code all show it.

import { listSome } from '../system/text.js';
import { CLAIM_NAMES, type ClaimName, type Finding, notRun, type Proof } from './journal/proof.js';

export interface Verdict {
  result: 'verified' | 'approved' | 'unverified' | 'skipped';
  /** Why the work is not verified. An approval keeps the reason that it overruled. */
  why?: string;
  fix?: string;
}

export interface Evidence {
  proof?: Proof;
  /** The tasks that the user skipped, or `all` for the whole phase. */
  skips?: readonly string[] | 'all';
  /** A person has accepted the work as it is. */
  isApproved?: boolean;
}

export const UNSKIP = 'To have it done after all, change `[>]` to `[ ]` in its fix_plan.md.';

/** A proof that lacks one of these claims is incomplete. The other claims are tested only when they apply. */
const ALWAYS_DUE: readonly ClaimName[] = ['passes', 'breaksNothing', 'needsWork'];

export function findingsOf(proof: Proof | undefined): [ClaimName, Finding][] {
  return CLAIM_NAMES.flatMap((name): [ClaimName, Finding][] => {
    const finding = proof?.[name] ?? (ALWAYS_DUE.includes(name) ? notRun('no proof was made') : undefined);
    return finding ? [[name, finding]] : [];
  });
}

/** The finding that keeps the work from being verified. The `passes` claim cannot be waived. */
function flawOf(proof: Proof | undefined): Finding | undefined {
  const findings = findingsOf(proof);
  const isMissing = ([name, { result, isWaived }]: [ClaimName, Finding]): boolean =>
    result !== 'held' && (!isWaived || name === 'passes');
  return (findings.find(([, { result }]) => result === 'failed') ?? findings.find(isMissing))?.[1];
}

export function judge({ proof, skips = [], isApproved }: Evidence): Verdict {
  if (skips === 'all') return { result: isApproved ? 'approved' : 'skipped', why: 'you skipped it', fix: UNSKIP };
  const flaw = flawOf(proof);
  if (!flaw && skips.length === 0) return { result: 'verified' };
  const result = isApproved ? 'approved' : 'unverified';
  if (skips.length === 0) return { result, why: flaw?.why, fix: flaw?.fix };
  const tasks = listSome(
    skips.map((task) => `"${task}"`),
    3,
  );
  return { result, why: `you skipped ${tasks}${flaw ? `, and ${flaw.why}` : ''}`, fix: UNSKIP };
}

/** Whether work with that verdict counts as a success. */
export const isAccepted = ({ result }: Verdict): boolean => result === 'verified' || result === 'approved';

export const isVerified = (proof: Proof | undefined): boolean => judge({ proof }).result === 'verified';
