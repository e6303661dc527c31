import { FINAL, PLAN_CHECKS, SUITE } from '../../job/journal/events.js';
import type { JobState } from '../../job/journal/state.js';
import { shownSpend } from '../../job/journal/usage.js';
import type { Overview } from '../../job/overview.js';
import type { PhaseOverview } from '../../job/phase-overview.js';

/** A plan's final check as one more phase, where there is something to see: a repair, a flaw or an approval. */
export function finalCheckOf(state: JobState, { status, finalVerdict }: Overview): PhaseOverview | undefined {
  const { commits, spend, durationMs } = state.phase(FINAL);
  const gates = [PLAN_CHECKS, SUITE].flatMap((name) => state.gates.get(name) ?? []);
  if (spend.turns === 0 && !finalVerdict?.why) return undefined;
  const isDone = status === 'done';
  return {
    name: FINAL,
    title: 'Final check',
    status: isDone ? (finalVerdict?.result ?? 'done') : 'started',
    why: finalVerdict?.why,
    fix: finalVerdict?.fix,
    proof: state.proofs.of(FINAL).proof,
    tasks: { open: 0, done: 0 },
    openTasks: [],
    commits,
    spend: shownSpend(spend),
    durationMs,
    // In a job that is done, a red one was red before the job too.
    gate: isDone ? undefined : gates.find(({ passed }) => !passed),
  };
}
