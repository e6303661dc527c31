import { takeRequests } from '../../engine/loop/iterate.js';
import type { Job, Phase } from '../../job/job.js';
import type { Ending } from '../../job/journal/ending.js';
import { endsOnlyItsPart } from '../../job/journal/ending.js';
import type { Part } from '../../job/journal/events.js';
import type { JobState } from '../../job/journal/state.js';
import { isPhaseDone, waitOf } from '../../job/phase-standing.js';
import { describeQuestion, openQuestions, questionsEnding, recordParkedTasks } from '../../job/questions.js';
import { inDependencyOrder } from '../../system/order.js';
import type { ModeContext } from '../mode.js';

/** The phases that this run is for, in running order. */
export function phasesOf({ job, part }: { job: Pick<Job, 'phases'>; part: Part }): Phase[] {
  const all = inDependencyOrder(job.phases);
  if (part.phase) return all.filter(({ name }) => name === part.phase);
  return part.until ? all.slice(0, all.findIndex(({ name }) => name === part.until) + 1) : all;
}

/** The phases that can have a turn now, without those that are `taken`. */
export function readyPhases(
  run: { job: Job; state: JobState; part: Part },
  taken: ReadonlySet<string> = new Set(),
): Phase[] {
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
export async function runInOrder(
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
