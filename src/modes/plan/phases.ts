// Runs a plan: each phase once those that it depends on are done, and then the final check.

import { landingOn } from '../../checkouts/rebasing.js';
import { buildAsTheLabDoes, closeWorktree, setUp } from '../../checkouts/worktrees.js';
import { shelveLooseEnds } from '../../engine/evidence/shelve.js';
import { answerMessages, takeRequests } from '../../engine/loop/iterate.js';
import { openTasks, readChecklist } from '../../job/checklist.js';
import type { Job, Phase } from '../../job/job.js';
import { type Ending, endsOnlyItsPart } from '../../job/journal/ending.js';
import { FINAL, type Part } from '../../job/journal/events.js';
import { isPhaseDone, waitOf } from '../../job/phase-standing.js';
import { describeQuestion, openQuestions, questionsEnding, recordParkedTasks } from '../../job/questions.js';
import { awaitingReview } from '../../job/review-scope.js';
import { checkBaseline } from '../../proof/baseline.js';
import { gateOf } from '../../proof/gate.js';
import { beginPhase, openLab } from '../../proof/prove-work.js';
import { inDependencyOrder } from '../../system/order.js';
import type { ModeContext } from '../mode.js';
import { finalCheck } from './final-check.js';
import { followUser, proveMoved, rebaseToLand } from './land.js';
import { DONE, endPhase, refusedAsUnverified, withdrawGone } from './phase-end.js';
import { type PhaseContext, runPhase } from './run-phase.js';

/** A user who commits faster than the work can be proven must not keep the run going forever. */
const MOST_LATE_REBASES = 3;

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
  const caps: PhaseContext['caps'] = new Map();
  const land = await landingOn(run, () => followUser(run));
  // A crash can fall between a phase's landing and the removal of its worktree.
  for (const phase of run.job.phases)
    if (isPhaseDone(phase, state) && state.phase(phase.name).end?.result !== 'skipped')
      await closeWorktree(run, phase.name);
  let isPauseDue = false;
  const work = async (phase: Phase, worker: number): Promise<Ending | undefined> => {
    if (isPauseDue && run.settings.approvePhases) run.steering.pause();
    isPauseDue = false;
    // Before the phase begins, so that what the user commits meanwhile is not taken for its work.
    if ((await run.steering.hold()) && takeRequests(run)) return undefined;
    const turns = state.turnCount;
    const ending = run.interruption ?? refusedAsUnverified(run) ?? (await runPhase(run, phase, { worker, land, caps }));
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

/** The phases that this run is for, in running order. */
export function phasesOf({ job, part }: { job: Pick<Job, 'phases'>; part: Part }): Phase[] {
  const all = inDependencyOrder(job.phases);
  if (part.phase) return all.filter(({ name }) => name === part.phase);
  return part.until ? all.slice(0, all.findIndex(({ name }) => name === part.until) + 1) : all;
}

/** The phases that can have a turn now, without those that are `taken`. */
function readyPhases(run: ModeContext, taken: ReadonlySet<string> = new Set()): Phase[] {
  const holding = new Set<string>();
  return phasesOf(run).filter((phase) => {
    const isTaken = taken.has(phase.name);
    if (!isTaken && isPhaseDone(phase, run.state)) return false;
    const wait = isTaken ? 'holding' : waitOf(phase, run.state);
    if (wait !== 'alone') holding.add(phase.name);
    return !wait && !phase.dependsOn.some((name) => holding.has(name));
  });
}

/** Runs each open phase once those that it depends on are done, up to `--parallel` at a time. */
async function runInOrder(
  run: ModeContext,
  work: (phase: Phase, worker: number) => Promise<Ending | undefined>,
): Promise<Ending | undefined> {
  const running = new Map<string, { worker: number; finished: Promise<void> }>();
  const endings = new Map<string, Ending>();
  let isOver = false;
  const start = (phase: Phase): void => {
    let worker = 1;
    while ([...running.values()].some((other) => other.worker === worker)) worker++;
    const finished = work(phase, worker).then((ending) => {
      running.delete(phase.name);
      // A question is not kept as an ending, because its answer can arrive while other phases run.
      if (ending?.questions || waitOf(phase, run.state))
        isOver ||= run.settings.onBlocked === 'stop' && openQuestions(run.job, run.state).length > 0;
      if (!ending || ending.questions) return;
      endings.set(phase.name, ending);
      // In a shared tree, the next phase would build on this phase's unfinished work.
      isOver ||= run.settings.parallel <= 1 || !endsOnlyItsPart(ending);
    });
    running.set(phase.name, { worker, finished });
  };
  try {
    for (;;) {
      const hasRoom = !isOver && !run.interruption && running.size < Math.max(1, run.settings.parallel);
      if (hasRoom) takeRequests(run);
      // Asked afresh each time: a task can be added to a finished phase, or a phase to the job, during the run.
      const [next] = hasRoom ? readyPhases(run, new Set([...running.keys(), ...endings.keys()])) : [];
      if (next) start(next);
      else if (running.size === 0) return run.interruption ?? combined(run, [...endings]);
      else {
        const asked = new Promise<void>((wake) => {
          run.steering.onMessage = wake;
        });
        await Promise.race([asked, ...[...running.values()].map(({ finished }) => finished)]);
      }
    }
  } finally {
    await Promise.allSettled([...running.values()].map(({ finished }) => finished));
  }
}

function combined(run: ModeContext, endings: [phase: string, ending: Ending][]): Ending | undefined {
  recordParkedTasks(run);
  const own = new Set(phasesOf(run).map(({ name }) => name));
  const questions = openQuestions(run.job, run.state).filter(({ phase }) => own.has(phase));
  const all = endings.map(([, ending]) => ending);
  const main =
    all.find((ending) => !endsOnlyItsPart(ending)) ?? all.find(({ reason }) => reason === 'blocked') ?? all[0];
  if (!main) return questions.length > 0 ? questionsEnding(questions) : undefined;
  if (run.settings.parallel <= 1 && (questions.length === 0 || !endsOnlyItsPart(main))) return main;
  const lines = endings.map(([phase, ending]) =>
    endsOnlyItsPart(ending) ? `${phase}: ${ending.message}` : ending.message,
  );
  const reason = endsOnlyItsPart(main) && questions.length > 0 ? 'blocked' : main.reason;
  return { ...main, reason, message: [...questions.map(describeQuestion), ...new Set(lines)].join('\n') };
}
