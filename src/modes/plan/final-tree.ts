// Proves the tree that the last phase leaves, since a later phase or a later commit may have broken an earlier phase.

import type { Red } from '../../engine/loop/goal.js';
import type { Job, Phase } from '../../job/job.js';
import { FINAL, MESSAGE_STEP } from '../../job/journal/events.js';
import { type Proof, waived } from '../../job/journal/proof.js';
import { gateHashOf, isLeftOut, isPhaseDone } from '../../job/phase-standing.js';
import type { Settings } from '../../job/settings/setting-table.js';
import { isBehind } from '../../job/standing.js';
import { isVerified } from '../../job/verdict.js';
import { stillPasses } from '../../proof/experiments/still-passes.js';
import { checksGate, type Gate, gateOf, isGeneral } from '../../proof/gate.js';
import { proveWork } from '../../proof/prove-work.js';
import type { ProofContext } from '../../proof/subject.js';
import { recordPointers } from '../../review/pointers.js';
import { hashOf } from '../../system/text.js';
import { hasCheck } from './phase-end.js';

export function planChecksOf(job: Job, settings: Pick<Settings, 'verify'>): string[] {
  return [...new Set([...job.checks, ...settings.verify])];
}

/** Changes when any check of the job does, which makes a finished job worth checking again. */
export function checksHashOf(job: Job, settings: Pick<Settings, 'verify'>): string {
  return hashOf(JSON.stringify([planChecksOf(job, settings), job.phases.map(gateHashOf)]));
}

export interface RedGate {
  gate: Gate;
  red: Red;
}

export interface FinalOptions {
  /** A turn is left in which to ask for what the proof lacks. */
  mayAsk: boolean;
  /** No agent is at work, so the commit is tested and not the work tree, and every gate runs even after one fails. */
  isOfCommit?: boolean;
}

/** Resolves to the first thing that a builder would have to repair. */
export async function proveFinalTree(
  run: ProofContext,
  { mayAsk, isOfCommit }: FinalOptions,
): Promise<RedGate | undefined> {
  const { job, state, workspace } = run;
  // The work for a message is proven at once, while phases may still be open.
  const finished = job.phases.filter((phase) => isPhaseDone(phase, state));
  const phases = finished.filter((phase) => phase.recheck && hasCheck(phase) && !isLeftOut(phase, state));
  for (const { name, recheck: isDue } of job.phases)
    if (!isDue && state.proofs.of(name).proof?.stillPasses?.result === 'failed')
      run.recorder.emit({
        type: 'finding',
        phase: name,
        claim: 'stillPasses',
        finding: waived('`recheck = false` leaves it out'),
      });
  let first: RedGate | undefined;
  for (const phase of phases) {
    const red = await recheck(run, phase, isOfCommit);
    first ??= red && { gate: gateOf(phase), red };
    if (first && !isOfCommit) break;
  }
  if (first) return first;

  const { head } = await workspace.current();
  const judged = state.proofs.judgedCommit ?? state.start?.head;
  const base = judged && workspace.repository && (await isBehind(workspace.repository, judged, head)) ? judged : head;
  const checks = finished.length === job.phases.length ? planChecksOf(job, run.settings) : [];
  // Commits that belong to no phase may have changed the tests of any gate, so then every gate is proven.
  const own = base === head ? phases.slice(checks.length > 0 ? phases.length : -1) : phases;
  const hasSkips = job.phases.some(({ name }) => state.phase(name).end?.hasSkips);
  for (const gate of [...own.map(gateOf), ...(checks.length > 0 ? [checksGate(checks)] : [])]) {
    const mayBeRed = hasSkips && !(await isGeneral(run, gate));
    const request = { gate, base, mayAsk: mayAsk && !mayBeRed, mayBeRed, isOfCommit, isFromNothing: true };
    const red = await proveWork(run, { ...request, phase: FINAL, expect: 'any' });
    if (red) return { gate, red };
    if (!isVerified(state.proofs.of(FINAL).proof)) break;
  }
  if (state.phase(MESSAGE_STEP).changed || state.phase(FINAL).changed) await recordPointers(run, FINAL);
  return undefined;
}

async function recheck(run: ProofContext, phase: Phase, isOfCommit: boolean | undefined): Promise<Red | undefined> {
  const { finding, red } = await stillPasses(run, phase, { isOfCommit });
  const { proof } = run.state.proofs.of(phase.name);
  if (proof && (finding.result !== 'held' || proof.stillPasses || finding.commit !== proof.commit))
    run.recorder.emit({ type: 'finding', phase: phase.name, claim: 'stillPasses', finding });
  if (proof || red) return red;
  const unknown = waived('another runner finished the phase');
  const own: Proof = {
    level: 'gate',
    commit: finding.commit,
    testFiles: [],
    passes: finding,
    breaksNothing: unknown,
    needsWork: unknown,
  };
  run.recorder.emit({ type: 'proof', phase: phase.name, proof: own, asks: [] });
  return undefined;
}
