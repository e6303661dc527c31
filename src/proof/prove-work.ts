// Proves work, records the findings, and says what the builder has to do about them.

import { join } from 'node:path';
import type { Red } from '../engine/loop/goal.js';
import { FINAL, MAIN } from '../job/journal/events.js';
import type { Finding, Request } from '../job/journal/proof.js';
import { findingsOf } from '../job/verdict.js';
import { type ProofRequest, prove } from './prove.js';
import type { ProofContext } from './subject.js';

/** Notes the commit at which a phase begins. */
export async function beginPhase(run: ProofContext, phase: string, title: string): Promise<void> {
  await openLab(run);
  const { head, id } = await run.workspace.current();
  run.recorder.emit({ type: 'phase-start', phase, title, ...(head ? { head } : { checkpoint: id }) });
}

/** Comes before the first turn. False for a job that makes no experiments. */
export async function openLab(run: ProofContext): Promise<boolean> {
  const isProven = run.job.phases.length + run.settings.verify.length > 0;
  return isProven && run.settings.proof === 'full' && !!run.workspace.repository && !!(await run.lab.open(run));
}

export interface WorkToProve extends Omit<ProofRequest, 'purpose' | 'phase'> {
  phase: string;
  /** Whether a turn is left in which to ask for what the proof lacks. Missing for work that is never asked, as a loop's. */
  mayAsk?: boolean;
  /** Why the gate proves nothing, whatever it does. */
  noCheck?: Finding;
}

/** Red if the gate or the suite is, or if the builder gets one turn to make a claim hold. */
export async function proveWork(
  run: ProofContext,
  { phase, mayAsk, noCheck, ...request }: WorkToProve,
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
  const isBroken = red?.guidance.template === 'broken';
  // A plan's gate that is red only through old failures gets one turn, and one that may need a parked task gets none.
  const isExcused = request.mayBeRed || (mayAsk !== undefined && proof.passes?.request !== undefined);
  const repair = isBroken || !isExcused ? red : undefined;
  // A review brings the test that is missing, and may find that the plan orders the change of an old one.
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
