import type { Job, Phase } from '../../job/job.js';
import { type Ending, isOwnFault } from '../../job/journal/ending.js';
import type { JobState } from '../../job/journal/state.js';
import { isPhaseDone } from '../../job/overview.js';
import type { Settings } from '../../job/settings/setting-table.js';
import { inDependencyOrder } from '../../system/order.js';

export interface ScheduleContext {
  job: Pick<Job, 'phases'>;
  state: JobState;
  settings: Pick<Settings, 'parallel'>;
  interruption: Ending | undefined;
}

/** Runs each open phase once those that it depends on are done, up to `--parallel` at a time. */
export async function runInOrder(
  run: ScheduleContext,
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
      if (ending) endings.set(phase.name, ending);
      // In a shared tree, the next phase would build on the mess.
      isOver ||= ending !== undefined && (run.settings.parallel <= 1 || !isOwnFault(ending));
    });
    running.set(phase.name, { worker, finished });
  };
  const nextReady = (): Phase | undefined => {
    // Asked afresh each time: a task can be added to a finished phase, or a phase to the job, during the run.
    const open = new Set<string>();
    return inDependencyOrder(run.job.phases).find((phase) => {
      const isTaken = running.has(phase.name) || endings.has(phase.name);
      if (!isTaken && isPhaseDone(phase, run.state)) return false;
      open.add(phase.name);
      return !isTaken && !phase.dependsOn.some((name) => open.has(name));
    });
  };
  try {
    for (;;) {
      const next = !isOver && !run.interruption && running.size < Math.max(1, run.settings.parallel) && nextReady();
      if (next) start(next);
      else if (running.size === 0) return run.interruption ?? combined([...endings], run.settings.parallel > 1);
      else await Promise.race([...running.values()].map(({ finished }) => finished));
    }
  } finally {
    await Promise.allSettled([...running.values()].map(({ finished }) => finished));
  }
}

function combined(endings: [phase: string, ending: Ending][], namesPhases: boolean): Ending | undefined {
  const all = endings.map(([, ending]) => ending);
  const chief = all.find((ending) => !isOwnFault(ending)) ?? all.find(({ reason }) => reason === 'blocked') ?? all[0];
  if (!chief || !namesPhases) return chief;
  const lines = endings.map(([phase, ending]) => (isOwnFault(ending) ? `${phase}: ${ending.message}` : ending.message));
  return { ...chief, message: [...new Set(lines)].join('\n') };
}
