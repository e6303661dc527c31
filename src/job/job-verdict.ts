// Gives the judge the evidence for each part of a job, and sums up what it says.

import { listSome, plural } from '../system/text.js';
import { tasksThatAre } from './checklist.js';
import type { Job, Phase } from './job.js';
import type { Ending } from './journal/ending.js';
import { FINAL, MAIN } from './journal/events.js';
import type { JobState } from './journal/state.js';
import { traitsOf } from './kinds.js';
import { isPhaseDone } from './phase-standing.js';
import { type Evidence, isAccepted, judge, type Verdict } from './verdict.js';

export interface PartVerdict extends Verdict {
  /** A phase, `FINAL` or `MAIN`. */
  name: string;
  hasSkips?: boolean;
  /** The plan no longer has the phase, but the job's branch has its commits. */
  isDropped?: boolean;
}

export function evidenceOf(phase: Phase, state: JobState): Evidence {
  const isWhole = state.phase(phase.name).end?.result === 'skipped';
  return {
    ...state.proofs.of(phase.name),
    skips: isWhole ? 'all' : tasksThatAre('skipped', phase).map(({ text }) => text),
  };
}

/** Undefined for a phase that is not finished, or that has only optional tasks. */
export function phaseVerdict(phase: Phase, state: JobState): PartVerdict | undefined {
  const { end } = state.phase(phase.name);
  if (!end || !isPhaseDone(phase, state) || (end.result === 'skipped' && !end.hasSkips)) return undefined;
  return { name: phase.name, hasSkips: end.hasSkips, ...judge(evidenceOf(phase, state)) };
}

/** The verdict on the final tree, or on a prompt loop. Undefined if no proof has been made. */
export function wholeVerdict(job: Pick<Job, 'kind'>, state: JobState): PartVerdict | undefined {
  const name = traitsOf(job).loopsToGoal ? MAIN : FINAL;
  const evidence = state.proofs.of(name);
  return evidence.proof && { name, ...judge(evidence) };
}

/** Removing a phase from the plan does not accept its work. A phase that was verified needs no further verdict. */
function droppedVerdicts(job: Job, state: JobState): PartVerdict[] {
  if (job.phases.length === 0) return [];
  return [...state.phases].flatMap(([name, { base, end, commits, wasAccepted }]) => {
    const isDropped = !!base && name !== FINAL && !job.phases.some((phase) => phase.name === name);
    const hasEnded = end?.result === 'verified' || end?.result === 'unverified';
    const isOnJobsBranch = commits.length > 0 && (hasEnded || !state.worktrees.has(name));
    if (!isDropped || !isOnJobsBranch || (wasAccepted && !state.proofs.of(name).isApproved)) return [];
    return { name, isDropped, result: wasAccepted ? 'approved' : 'unverified', why: end?.why ?? 'it was not finished' };
  });
}

export function verdictsOf(job: Job, state: JobState): PartVerdict[] {
  const ofPhases = job.phases.flatMap((phase) => phaseVerdict(phase, state) ?? []);
  return ofPhases.concat(droppedVerdicts(job, state), wholeVerdict(job, state) ?? []);
}

/** The finished parts of a job that are neither verified nor approved. */
export const unverifiedParts = (job: Job, state: JobState): PartVerdict[] =>
  verdictsOf(job, state).filter((verdict) => !isAccepted(verdict));

/**
 * Words a finished run's ending by the current verdicts. Those can change after the run, for example by an approval.
 */
export function withVerdict(job: Job, state: JobState, ending: Ending): Ending {
  const verdicts = ending.reason === 'done' || ending.reason === 'part' ? verdictsOf(job, state) : [];
  if (verdicts.length === 0) return ending;
  const words = ending.reason === 'done' && job.phases.length > 0 && { fix: undefined, ...doneWords(verdicts) };
  return { ...ending, ...words, isUnverified: !verdicts.every(isAccepted) || undefined };
}

function doneWords(verdicts: readonly PartVerdict[]): Pick<Ending, 'message' | 'fix'> {
  const phases = verdicts.filter(({ name, isDropped }) => name !== FINAL && !isDropped);
  const others = (result: Verdict['result']): string[] =>
    verdicts
      .filter((verdict) => verdict.result === result && !phases.includes(verdict))
      .map(({ name }) => (name === FINAL ? 'the final check' : `the work of the removed ${name}`));
  const total = plural(phases.length, 'phase');
  const unproven = phases.filter((verdict) => !isAccepted(verdict));
  const approvedPhases = phases.filter(({ result }) => result === 'approved').length;
  const approved = [...(approvedPhases > 0 ? [approvedPhases] : []), ...others('approved')].join(' and ');
  const fix = 'Look at that work yourself. `ralphss approve PHASE` records that you accept it.';
  if (verdicts.every(isAccepted))
    return { message: `Done: ${total}, ${approved ? `with ${approved} approved by you` : 'verified'}.` };
  const doubted = others('unverified');
  if (unproven.length === 0)
    return {
      message: `Done: ${total}, but ${doubted.join(' and ')} ${doubted.length > 1 ? 'are' : 'is'} unverified.`,
      fix,
    };
  if (unproven.every(({ hasSkips }) => hasSkips))
    return { message: `Done, apart from what you skipped in ${listSome(unproven.map(({ name }) => name))}.` };
  return { message: `Done, with ${unproven.length} of ${total} unverified.`, fix };
}
