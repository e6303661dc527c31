// Whether a phase is done, waits or is open, by its files and the journal.
import { hashOf } from '../system/text.js';
import { countTasks, openTasks, readChecklist } from './checklist.js';
import { readGateScript } from './gate-script.js';
import type { Phase } from './job.js';
import type { JobState } from './journal/state.js';

export function gateHashOf(phase: Phase): string {
  return hashOf(readGateScript(phase.gate).code.join('\n'));
}

/** No task of the phase is required or done, so its gate has nothing to prove. */
export function isAllOptional({ checklist }: Phase): boolean {
  const tasks = readChecklist(checklist);
  return tasks.length > 0 && tasks.every(({ optional, done }) => optional && !done);
}

/** Whether the final check skips the phase's gate: it never passed, or a person has accepted that it no longer does. */
export function isLeftOut(phase: Phase, state: JobState): boolean {
  const { proof, isApproved } = state.proofs.of(phase.name);
  return (
    isAllOptional(phase) ||
    state.phase(phase.name).end?.result === 'skipped' ||
    (!!proof && proof.passes?.result !== 'held') ||
    (!!isApproved && proof?.stillPasses?.result === 'failed')
  );
}

/** A finished phase opens again when it gains a task, and an unverified one when its gate is rewritten. */
export function isPhaseDone(phase: Phase, state: JobState): boolean {
  const { end } = state.phase(phase.name);
  if (phase.passedBefore) return true;
  if (!end || end.result === 'parked') return false;
  const { open, skipped } = countTasks(readChecklist(phase.checklist));
  if (open > 0) return false;
  if (end.result === 'skipped') return end.hasSkips ?? isAllOptional(phase);
  if (Boolean(skipped) !== Boolean(end.hasSkips)) return false;
  return end.result === 'verified' || end.gateHash === gateHashOf(phase);
}

/** Whether a phase can only wait for a person. With `holding`, the phases that depend on it must wait too. */
export function waitOf(phase: Phase, state: JobState): 'holding' | 'alone' | undefined {
  if (state.dialogue.blocking(phase.name).some(({ holds }) => holds)) return 'holding';
  const { end } = state.phase(phase.name);
  if (end?.result !== 'parked' || end.gateHash !== gateHashOf(phase)) return undefined;
  const tasks = readChecklist(phase.checklist);
  if (openTasks(tasks).length > 0 || countTasks(tasks).open === 0) return undefined;
  return end.isRed ? 'holding' : 'alone';
}

/** Whether an agent has finished a task or made a commit. */
export const hasBegun = ({ phases }: { phases: readonly Phase[] }, state: JobState): boolean =>
  state.ledger.done.length > 0 || phases.some(({ name }) => state.phase(name).commits.length > 0);
