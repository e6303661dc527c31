import { changedPaths } from '../engine/evidence/checkpoints/checkpoint.js';
import { answerMessages } from '../engine/loop/iterate.js';
import type { Ending } from '../job/journal/ending.js';
import { MESSAGE_STEP } from '../job/journal/events.js';
import { isPhaseDone } from '../job/phase-standing.js';
import type { Mode, ModeContext } from '../modes/mode.js';
import { finalCheck } from '../modes/plan/final-check.js';
import { checksHashOf } from '../modes/plan/final-tree.js';

/** The work of a run that only answers the user's queued messages. `wasDone` says whether the job was finished. */
export async function answerOnly(run: ModeContext, wasDone: boolean, mode: Mode): Promise<Ending> {
  const [done, before] = [run.state.workDone, await run.workspace.current()];
  const { ending } = await answerMessages(run, { phase: MESSAGE_STEP });
  const after = await run.workspace.current();
  // If the answer changed nothing, the earlier proof still holds.
  const isUntouched = after.head === before.head && changedPaths(before, after).length === 0;
  if (!ending && wasDone && done?.checksHash === checksHashOf(run.job, run.settings) && isUntouched)
    return { reason: 'done', message: done.message };
  // Work for a message is proven like any other work. If a phase is under way, its proof will cover that work.
  const isBetweenPhases = run.job.phases.every(
    (phase) => isPhaseDone(phase, run.state) || !run.state.phase(phase.name).base,
  );
  const isProofDue = !ending && !isUntouched && run.job.phases.length > 0 && isBetweenPhases;
  if (isProofDue && wasDone) return mode.run(run);
  const setback = isProofDue ? await finalCheck(run) : ending;
  return setback ?? { reason: 'answered', message: 'The agent has answered your message.' };
}
