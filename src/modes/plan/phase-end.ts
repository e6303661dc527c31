// How a phase is proven and ends, and when --strict ends the run for that.

import type { Red } from '../../engine/loop/goal.js';
import { tasksThatAre } from '../../job/checklist.js';
import { readGateScript } from '../../job/gate-script.js';
import type { Phase } from '../../job/job.js';
import { evidenceOf, unverifiedParts } from '../../job/job-verdict.js';
import type { Ending } from '../../job/journal/ending.js';
import { type Finding, notRun } from '../../job/journal/proof.js';
import { gateHashOf } from '../../job/phase-standing.js';
import { goneFindings } from '../../job/standing.js';
import { judge } from '../../job/verdict.js';
import { cannotFail } from '../../plan/commands/shell.js';
import { checksGate, gateOf } from '../../proof/gate.js';
import { baseOf } from '../../proof/own-base.js';
import { proveWork, type WorkToProve } from '../../proof/prove-work.js';
import type { ProofContext } from '../../proof/subject.js';

export const hasCheck = (phase: Phase): boolean => readGateScript(phase.gate).commands.length > 0;

/** The finding for a gate that cannot prove anything. No turn can fix that, because the gate is sealed. */
export function whyNoCheck(phase: Phase): Finding | undefined {
  const fix = 'Add a check to its verify.sh and run again.';
  if (!hasCheck(phase)) return notRun('it has no check', { fix });
  return readGateScript(phase.gate).commands.every(cannotFail) ? notRun('its check cannot fail', { fix }) : undefined;
}

/** Proves a phase's own work. A phase with no check gets an empty gate, so that the other experiments still run. */
export async function provePhase(run: ProofContext, phase: Phase, how: Partial<WorkToProve>): Promise<Red | undefined> {
  const noCheck = whyNoCheck(phase);
  return proveWork(run, {
    phase: phase.name,
    gate: hasCheck(phase) ? gateOf(phase) : { ...checksGate([]), name: phase.name },
    base: await baseOf(run, phase.name, how.commit),
    noCheck,
    ...how,
    expect: noCheck ? 'any' : (how.expect ?? phase.expect ?? 'red'),
    mayAsk: how.mayAsk && !noCheck,
  });
}

export function endPhase({ recorder, state }: ProofContext, phase: Phase): void {
  const { proof } = state.proofs.of(phase.name);
  const isRed = proof?.passes?.result === 'failed' || undefined;
  const common = { type: 'phase-end', phase: phase.name, gateHash: gateHashOf(phase), isRed } as const;
  const hasSkips = tasksThatAre('skipped', phase).length > 0 || undefined;
  const { result, why, fix } = judge({ ...evidenceOf(phase, state), isApproved: false });
  recorder.emit(
    tasksThatAre('parked', phase).length > 0
      ? { ...common, result: 'parked' }
      : { ...common, result: result === 'verified' ? result : 'unverified', why, fix, hasSkips },
  );
}

export async function withdrawGone({ job, state, recorder }: ProofContext): Promise<void> {
  for (const finding of await goneFindings(job, state)) recorder.emit(finding);
}

/**
 * The ending with which `--strict` refuses unverified work. The user's skips stop no later phase, and count only at the
 * end.
 */
export function refusedAsUnverified({ job, state, settings }: ProofContext, isEnd = false): Ending | undefined {
  const isDue = ({ name, hasSkips }: { name: string; hasSkips?: boolean }): boolean =>
    isEnd ||
    (!hasSkips && !state.proofs.of(name).proof?.stillPasses && job.phases.some((phase) => phase.name === name));
  const first = settings.strict ? unverifiedParts(job, state).find(isDue) : undefined;
  return first && { reason: 'unverified', message: `--strict refuses ${first.name}: ${first.why}.`, fix: first.fix };
}

/** `withVerdict` replaces this message when the run ends. */
export const DONE: Ending = { reason: 'done', message: 'Done.' };
