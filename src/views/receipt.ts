import type { ClaimName, Finding, Proof } from '../job/journal/proof.js';
import { findingsOf, isVerified } from '../job/verdict.js';
import { clip, listSome } from '../system/text.js';

const CLAIMS: Record<ClaimName, string> = {
  passes: 'Passes',
  breaksNothing: 'Breaks nothing',
  needsWork: 'Needs the work',
  followsPlan: 'Does what the plan says',
  stillPasses: 'Still passes',
  heldOut: 'Held-out tests',
};

export function findingLine(claim: ClaimName, { result, why, isWaived }: Finding): string {
  if (result === 'not-run') return `${isWaived ? '–' : '?'} ${CLAIMS[claim]}: not run, since ${why}`;
  return `${result === 'held' ? '✓' : '✗'} ${CLAIMS[claim]}: ${why}`;
}

export interface RequirementRow {
  mark: string;
  quote: string;
  /** The requirement's test, or `read` or `not met` with the reason. */
  evidence: string;
  code: string;
}

/** The plan's own requirements, as the rows of a table. */
export function requirementRows(proof: Proof | undefined): RequirementRow[] {
  return (proof?.requirements ?? []).map(({ verdict, quote, why, tests, command, code }) => ({
    mark: { tested: '✓', read: '○', 'not-met': '✗' }[verdict],
    quote: clip(quote, 100),
    evidence:
      verdict === 'tested'
        ? listSome(tests, 2) || (command ? `\`${command}\`` : 'the gate')
        : `${verdict === 'read' ? 'read' : 'not met'}: ${clip(why ?? '', 200)}`,
    code: listSome(code, 3),
  }));
}

const rowLine = ({ mark, quote, evidence, code }: RequirementRow): string =>
  `  ${mark} ${[quote, evidence, code].filter(Boolean).join(' · ')}`;

/** A proof in a few lines, the same in every view. */
export function receiptOf(proof: Proof | undefined): string[] {
  if (!proof) return [];
  const { commit, testFiles } = proof;
  return [
    commit ? `Commit ${commit.slice(0, 7)}` : 'No commit',
    ...findingsOf(proof).flatMap(([claim, finding]) => [
      findingLine(claim, finding),
      ...(claim === 'followsPlan' ? requirementRows(proof).map(rowLine) : []),
    ]),
    ...(testFiles.length > 0 ? [`Treated as tests: ${listSome(testFiles)}`] : []),
  ];
}

/** The receipt on one line, if the work is verified and there is nothing to add. */
export function shortReceiptOf(proof: Proof | undefined): string | undefined {
  if (proof?.passes?.tests || proof?.breaksNothing?.tests || !isVerified(proof)) return undefined;
  const claims = findingsOf(proof).map(([claim, { result, why }]) =>
    result === 'held'
      ? `✓ ${CLAIMS[claim]}`
      : `– ${CLAIMS[claim]}: not run${claim === 'followsPlan' ? `, since ${why}` : ''}`,
  );
  return [receiptOf(proof)[0], ...claims].join(' ');
}
