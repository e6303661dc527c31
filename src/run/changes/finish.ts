import { join } from 'node:path';
import { countTasks, readChecklist } from '../../job/checklist.js';
import { findTask, markTasks, removeTasks } from '../../job/checklist-changes.js';
import { queuedRequests } from '../../job/control/inbox.js';
import { applyRequests } from '../../job/control/requests.js';
import type { Job, JobPlace } from '../../job/job.js';
import type { Undo } from '../../job/journal/events.js';
import type { Recorder } from '../../job/journal/recorder.js';
import { GUIDE_FILES } from '../../job/layout.js';
import { loadJob } from '../../job/load.js';
import { untickInPlan } from '../../scaffold/plan-boxes.js';
import { keyOfText, lineKeysOf } from '../../scaffold/update/wording.js';
import { readTextIfPresent } from '../../system/files.js';
import { advance } from '../../system/git/branches.js';
import type { Refusal } from '../../system/git/git.js';
import { Repository } from '../../system/git/repository.js';
import { finishUpdate } from './change-files.js';

/** Completes what the user has asked of a job, where that was killed halfway or came too late for the last run. */
export async function finishChanges(place: JobPlace, recorder: Recorder): Promise<void> {
  const { state } = recorder;
  finishUpdate(place, recorder);
  if (state.ledger.pendingUndo) await finishUndo(loadJob(place), recorder, state.ledger.pendingUndo);
  if (queuedRequests(place.dir).length > 0) applyRequests({ job: loadJob(place), state, recorder });
}

/**
 * Moves the branch to the reverts, and unticks the tasks. If git refuses, nothing changes and its words are returned.
 */
export async function finishUndo(job: Job, recorder: Recorder, undo: Undo): Promise<Refusal> {
  const { phase, isWhole, tasks, commits, reverts, from, branch, note, builtOnIt } = undo;
  const record = (stage: 'done' | 'cancelled'): void =>
    recorder.emit({ type: 'undo', stage, phase, isWhole, tasks, commits, reverts, from, branch, note, builtOnIt });
  const [repository, tip] = [Repository.around(job.root), reverts.at(-1)?.sha];
  const refusal = repository && tip && from ? await advance(repository, { branch, from, to: tip }) : undefined;
  if (refusal) {
    record('cancelled');
    return refusal;
  }
  // An update may have moved some of the tasks to another phase.
  const own = job.phases.flatMap((one) => (one.name === phase ? readChecklist(one.checklist) : []));
  const moved = tasks.filter((text) => !findTask(own, text));
  // The plan may have brought a dropped task back.
  const planned = lineKeysOf(readTextIfPresent(join(job.dir, GUIDE_FILES.spec)) ?? '');
  const dropped = tasks.filter((text) => recorder.state.ledger.dropped.has(text) && !planned.includes(keyOfText(text)));
  await untickInPlan(job, phase, tasks);
  for (const { name, checklist } of job.phases) {
    markTasks(checklist, 'open', (all) => {
      const left = all.filter(({ done }) => done).reverse();
      if (name !== phase) return left.filter(({ text }) => moved.includes(text));
      return tasks.flatMap((text) => {
        // After a crash the task may be unticked already, and a task with similar wording must not be unticked instead.
        const task = findTask(
          all.some((one) => one.text === text) ? left.filter((one) => one.text === text) : left,
          text,
        );
        return task ? left.splice(left.indexOf(task), 1) : [];
      });
    });
    removeTasks(checklist, dropped);
    recorder.emit({ type: 'tasks', phase: name, ...countTasks(readChecklist(checklist)) });
  }
  record('done');
  return undefined;
}
