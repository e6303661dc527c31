// Proves work, records the findings, and tells the building agent what to do about them.

import { join } from 'node:path';
import type { Red } from '../engine/loop/goal.js';
import { FINAL, MAIN } from '../job/journal/events.js';
import type { Finding, Request } from '../job/journal/proof.js';
import { findingsOf, isVerified } from '../job/verdict.js';
import { type ProofRequest, prove } from './prove.js';
import type { ProofContext } from './subject.js';

/** Records the commit at which a phase begins. */
export async function beginPhase(run: ProofContext, phase: string, title: string): Promise<void> {
  await openLab(run);
  const { head, id } = await run.workspace.current();
  run.recorder.emit({ type: 'phase-start', phase, title, ...(head ? { head } : { checkpoint: id }) });
}

/** Call this before the first turn. Returns false for a job that runs no experiments. */
export async function openLab(run: ProofContext): Promise<boolean> {
  const isProven = run.job.phases.length + run.settings.verify.length > 0;
  return isProven && run.settings.proof === 'full' && !!run.workspace.repository && !!(await run.lab.open(run));
}

export interface WorkToProve extends Omit<ProofRequest, 'purpose' | 'phase'> {
  phase: string;
  /** Whether a turn is left to ask for missing evidence. Undefined for work that is never asked, such as a loop's. */
  mayAsk?: boolean;
  /** Set when the gate can prove nothing whatever its result, with the reason. */
  noCheck?: Finding;
  /** Another gate is proven on the same commit next. Until then the commit is not verified, so only a flaw is recorded. */
  isPartial?: boolean;
}

/** Returns a failure if the gate or the suite fails, or if the agent gets one turn to make a claim hold. */
export async function proveWork(
  run: ProofContext,
  { phase, mayAsk, noCheck, isPartial, ...request }: WorkToProve,
): Promise<Red | undefined> {
  const commit = request.commit ?? (await run.workspace.current()).head;
  const { lastTurn, changed } = run.state.phase(phase);
  const { asked } = run.state.proofs.of(phase);
  const mayBeUncommitted = phase === MAIN || !run.settings.commit;
  const purpose = phase === FINAL ? 'final' : 'phase';
  const { proof, red } = await prove(run, {
    hasChanged: changed,
    mayBeUncommitted,
    ...request,
    commit,
    purpose,
    phase: run.job.phases.find(({ name }) => name === phase),
  });
  if (noCheck) Object.assign(proof, { passes: noCheck, needsWork: noCheck });
  if (isPartial && !red && isVerified(proof)) return undefined;
  const isBroken = red?.guidance.template === 'broken';
  // A gate that has only old failures gets one turn through `askFor`. A gate that may need a parked task gets none.
  const isExcused = request.mayBeRed || (mayAsk !== undefined && proof.passes?.request !== undefined);
  const repair = isBroken || !isExcused ? red : undefined;
  // A review writes missing tests, and may find that the plan orders the change to an old test.
  const isReviewed = !!proof.followsPlan && !proof.followsPlan.isWaived;
  const leftToReview: (Request | false | undefined)[] = [
    isReviewed && 'add-test',
    proof.followsPlan?.awaitsReview && 'restore-tests',
  ];
  const isDue = ({ request: wish }: Finding): boolean =>
    !!mayAsk &&
    !repair &&
    !!wish &&
    ![...asked, ...leftToReview].includes(wish) &&
    (run.settings.commit || wish !== 'commit-missing');
  const due = findingsOf(proof).flatMap(([, finding]) => (isDue(finding) ? finding : []));
  const agentsReason =
    proof.testDiff && asked.includes('restore-tests') ? lastTurn?.claim.summary || lastTurn?.lastWords : undefined;
  const asks = due.flatMap((finding) => finding.request ?? []);
  run.recorder.emit({ type: 'proof', phase, proof: { ...proof, agentsReason }, asks, isRed: repair && true });
  return repair ?? askFor(run, due);
}

function askFor({ job, render }: ProofContext, due: readonly Finding[]): Red | undefined {
  if (due.length === 0) return undefined;
  const output = due.map(({ why }) => why).join('; ');
  const requests = due.map(({ request, why, files = [], tests = [], log }) =>
    render(`guidance/${request}`, { why, files, tests: tests.slice(0, 30), log: log ? join(job.dir, log) : '' }).trim(),
  );
  return {
    summary: `The work is not proven: ${output}.`,
    output,
    guidance: { template: 'unproven', data: { requests } },
  };
}
