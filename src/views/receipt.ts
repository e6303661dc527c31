import type { ClaimName, Finding, Proof } from '../job/journal/proof.js';
import { findingsOf, isVerified } from '../job/verdict.js';
import { listSome } from '../system/text.js';

const CLAIMS: Record<ClaimName, string> = {
  passes: 'Passes',
  breaksNothing: 'Breaks nothing',
  needsWork: 'Needs the work',
  stillPasses: 'Still passes',
  heldOut: 'Held-out tests',
};

export function findingLine(claim: ClaimName, { result, why, isWaived }: Finding): string {
  if (result === 'not-run') return `${isWaived ? '–' : '?'} ${CLAIMS[claim]}: not run, since ${why}`;
  return `${result === 'held' ? '✓' : '✗'} ${CLAIMS[claim]}: ${why}`;
}

/** A proof in a few lines, the same in every view. */
export function receiptOf(proof: Proof | undefined): string[] {
  if (!proof) return [];
  const { commit, testFiles } = proof;
  return [
    commit ? `Commit ${commit.slice(0, 7)}` : 'No commit',
    ...findingsOf(proof).map(([claim, finding]) => findingLine(claim, finding)),
    ...(testFiles.length > 0 ? [`Taken for tests: ${listSome(testFiles)}`] : []),
  ];
}

/** On one line, where the work is verified with nothing to add. */
export function shortReceiptOf(proof: Proof | undefined): string | undefined {
  if (proof?.passes?.tests || !isVerified(proof)) return undefined;
  const claims = findingsOf(proof).map(([claim, { result }]) =>
    result === 'held' ? `✓ ${CLAIMS[claim]}` : `– ${CLAIMS[claim]}: not run`,
  );
  return [receiptOf(proof)[0], ...claims].join(' ');
}
