import type { Job, JobPlace } from '../../job/job.js';
import type { Undo } from '../../job/journal/events.js';
import { JobState } from '../../job/journal/state.js';
import { requirePhase } from '../../job/tasks.js';
import { UserError } from '../../system/errors.js';
import { inDependencyOrder } from '../../system/order.js';
import { listSome } from '../../system/text.js';
import { finishUndo } from './finish.js';
import { requirePerson, withIdleJob } from './idle-job.js';
import { inTheWay, withReverts } from './reverts.js';

export interface UndoRequest {
  /** With no phase, the last task is undone. */
  phase?: string;
  note?: string;
  /** Is shown what would be undone. If it returns false, nothing changes. */
  confirm?(undo: Undo): boolean | Promise<boolean>;
}

/** Takes work back with revert commits. Resolves to what was done. */
export async function undoWork(place: JobPlace, { phase, note, confirm }: UndoRequest): Promise<Undo | undefined> {
  requirePerson('undo work');
  const killed = JobState.read(place.dir).ledger.pendingUndo;
  return withIdleJob(
    place,
    async ({ job, state, recorder }) => {
      // The same command again after a kill must not take back one more task.
      const finished = state.ledger.undos.at(-1);
      if (killed && finished?.from === killed.from && (phase ?? killed.phase) === killed.phase) return finished;
      const work = chooseWork(job, state, phase);
      const builtOnIt = dependantsOf(job, work.phase).filter((name) => state.phase(name).commits.length > 0);
      const undo = await withReverts(job, state, { ...work, builtOnIt, note: note?.trim() || undefined });
      if (confirm && !(await confirm(undo))) return undefined;
      recorder.emit({ type: 'undo', stage: 'begun', ...undo });
      const refusal = await finishUndo(job, recorder, undo);
      if (refusal) throw inTheWay(refusal);
      return undo;
    },
    true,
  );
}

/** The phases that depend on a phase, directly or through other phases. */
function dependantsOf({ phases }: Job, phase: string): string[] {
  const found = new Set([phase]);
  for (const { name, dependsOn } of inDependencyOrder(phases))
    if (dependsOn.some((one) => found.has(one))) found.add(name);
  return [...found].slice(1);
}

export function builtOnWarning({ builtOnIt = [] }: Undo): string | undefined {
  if (builtOnIt.length === 0) return undefined;
  return `Later work was built on it, and may break: ${listSome(builtOnIt)}. That work stays, and is unverified until the next run has proven it again.`;
}

function chooseWork(job: Job, state: JobState, wanted: string | undefined): Omit<Undo, 'reverts'> {
  if (job.phases.length === 0)
    throw new UserError(`${job.name} has no tasks to take back.`, 'For a job without a plan, use `git revert`.');
  const { done } = state.ledger;
  if (wanted === undefined) {
    const last = done.at(-1);
    if (!last) throw new UserError(`${job.name} has done no task that can be taken back.`, 'See `ralphss status`.');
    return { phase: last.phase, isWhole: false, tasks: last.tasks, commits: last.commits };
  }
  const phase = state.phases.get(wanted)?.commits.length ? wanted : requirePhase(job, wanted).name;
  const tasks = done.flatMap((work) => (work.phase === phase ? work.tasks : []));
  const commits = state.phase(phase).commits.filter(({ sha }) => !state.ledger.yours.has(sha));
  if (tasks.length + commits.length === 0)
    throw new UserError(`${phase} has no work to take back.`, 'See `ralphss status`.');
  return { phase, isWhole: true, tasks, commits };
}
