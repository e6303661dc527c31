import { Landing } from '../../checkouts/landing.js';
import { buildAsTheLabDoes, closeWorktree, setUp } from '../../checkouts/worktrees.js';
import { shelveLooseEnds } from '../../engine/evidence/shelve.js';
import { answerMessages, takeRequests } from '../../engine/loop/iterate.js';
import { openTasks, readChecklist } from '../../job/checklist.js';
import type { Phase } from '../../job/job.js';
import type { Ending } from '../../job/journal/ending.js';
import { FINAL } from '../../job/journal/events.js';
import { isPhaseDone } from '../../job/phase-standing.js';
import { recordParkedTasks } from '../../job/questions.js';
import { awaitingReview } from '../../job/review-scope.js';
import { checkBaseline } from '../../proof/baseline.js';
import { gateOf } from '../../proof/gate.js';
import { beginPhase, openLab } from '../../proof/prove-work.js';
import type { ModeContext } from '../mode.js';
import { finalCheck } from './final-check.js';
import { followUser, proveMoved, rebaseToLand } from './land.js';
import { DONE, endPhase, refusedAsUnverified, withdrawGone } from './phase-end.js';
import type { CapUse } from './run-phase.js';
import { runPhase } from './run-phase.js';
import { phasesOf, readyPhases, runInOrder } from './schedule.js';

/** A user who commits faster than the work can be proven must not keep the run going forever. */
const MOST_LATE_REBASES = 3;

/** Runs a plan: each phase to its gate, then the final check. */
export async function runPhases(run: ModeContext): Promise<Ending> {
  const { state } = run;
  await withdrawGone(run);
  takeRequests(run);
  recordParkedTasks(run);
  if (state.run?.turns === 0)
    for (const { name, title } of awaitingReview(run.job, state)) await beginPhase(run, name, title);
  // A machine that a job is handed to has only a clone.
  const unprepared = (run.otherMachines && (await setUp(run, 'run-start'))) ?? (await runBaseline(run));
  if (unprepared) return unprepared;
  // A phase opens again when a later turn unticks or adds a task. Its earlier turns still count against its cap.
  const caps = new Map<string, CapUse>();
  const landing = await Landing.on(run, () => followUser(run));
  // A crash can fall between a phase's landing and the removal of its worktree.
  for (const phase of run.job.phases)
    if (
      state.worktrees.has(phase.name) &&
      isPhaseDone(phase, state) &&
      state.phase(phase.name).end?.result !== 'skipped'
    )
      await closeWorktree(run, phase.name);
  let isPauseDue = false;
  const work = async (phase: Phase, worker: number): Promise<Ending | undefined> => {
    if (isPauseDue && run.settings.approvePhases) run.steering.pause();
    isPauseDue = false;
    // Before the phase begins, so that what the user commits meanwhile is not taken for its work.
    if ((await run.steering.hold()) && takeRequests(run)) return undefined;
    const turns = state.turnCount;
    const ending =
      run.interruption ?? refusedAsUnverified(run) ?? (await runPhase(run, phase, { worker, landing, caps }));
    isPauseDue ||= state.turnCount > turns;
    return ending;
  };
  const areAllDone = (): boolean => run.job.phases.every((phase) => isPhaseDone(phase, state));
  let lateRebases = 0;
  const hasRebased = async (): Promise<boolean> =>
    lateRebases < MOST_LATE_REBASES && (await rebaseToLand(run)) && ++lateRebases > 0;
  for (;;) {
    const stop = (await runInOrder(run, work)) ?? refusedAsUnverified(run);
    if (stop) return stop;
    await proveMoved(run);
    if ((await hasRebased()) || readyPhases(run).length > 0) continue;
    if (!areAllDone() || (run.otherMachines && run.part.phase)) return partEnding(run);
    await shelveLooseEnds(run, FINAL);
    const ending = await finalCheck(run);
    if (ending) return ending;
    // A message that arrived during the last gates still gets its answer.
    const late = await answerMessages(run, { phase: FINAL });
    if (late.ending) return late.ending;
    if (late.answered > 0 || takeRequests(run) || !areAllDone()) continue;
    for (const phase of run.job.phases) if (!state.phase(phase.name).end) endPhase(run, phase);
    if (await hasRebased()) continue;
    await withdrawGone(run);
    return refusedAsUnverified(run, true) ?? DONE;
  }
}

function partEnding({ part }: ModeContext): Ending {
  const done = part.phase ?? `Every phase up to ${part.until}`;
  return { reason: 'part', message: `${done} is done. The rest is left for a later run.` };
}

async function runBaseline(run: ModeContext): Promise<Ending | undefined> {
  const open = phasesOf(run).filter(({ checklist }) => openTasks(readChecklist(checklist)).length > 0);
  if (!(await openLab(run)) || run.state.turnCount > 0 || open.length === 0) return undefined;
  const builds = run.state.proofs.labCommands;
  const ending = await checkBaseline(run, open.map(gateOf));
  const isBuildDue = run.workspace.isOwn && run.state.proofs.labCommands !== builds;
  return ending ?? (isBuildDue ? buildAsTheLabDoes(run, 'run-start') : undefined);
}
