// Changes to a job's files and branch that a kill must not leave half made.

import { join } from 'node:path';
import fs from 'fs-extra';
import { countTasks, readChecklist } from '../../job/checklist.js';
import { findTask, markTasks, removeTasks, withdrawRedo } from '../../job/checklist-changes.js';
import { queuedRequests } from '../../job/control/inbox.js';
import { applyRequests } from '../../job/control/requests.js';
import type { Job, JobPlace } from '../../job/job.js';
import type { EventBody, Undo } from '../../job/journal/events.js';
import type { Recorder } from '../../job/journal/recorder.js';
import { LOGS_DIR, pendingUpdateFile } from '../../job/layout.js';
import { loadJob } from '../../job/load.js';
import { untickInPlan } from '../../scaffold/plan-boxes.js';
import { writeAtomic } from '../../system/files.js';
import { advance } from '../../system/git/branches.js';
import type { Refusal } from '../../system/git/git.js';
import { Repository } from '../../system/git/repository.js';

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
  const { phase, reverts, from, branch, redoNote } = undo;
  const tasks = redoNote ? [] : undo.tasks;
  const record = (stage: 'done' | 'cancelled'): void => recorder.emit({ ...undo, type: 'undo', stage });
  const [repository, tip] = [Repository.around(job.root), reverts.at(-1)?.sha];
  const refusal = repository && tip && from ? await advance(repository, { branch, from, to: tip }) : undefined;
  if (refusal) {
    record('cancelled');
    return refusal;
  }
  // An update may have moved some of the tasks to another phase.
  const own = job.phases.flatMap((one) => (one.name === phase ? readChecklist(one.checklist) : []));
  const moved = tasks.filter((text) => !findTask(own, text));
  const dropped = tasks.filter((text) => recorder.state.ledger.droppedFrom(phase).includes(text));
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
    if (name === phase) removeTasks(checklist, dropped);
    if (name === phase && redoNote) withdrawRedo(checklist, undo.tasks[0] ?? '', redoNote);
    recorder.emit({ type: 'tasks', phase: name, ...countTasks(readChecklist(checklist)) });
  }
  record('done');
  return undefined;
}

/** Everything that an update will write. It is saved first, so that the next command can finish after a crash. */
interface PendingUpdate {
  /** The new texts, by path in the job. Null removes the file. */
  files: Record<string, string | null>;
  /** The folder for copies of the old files, relative to the job. */
  backup: string;
  event: Extract<EventBody, { type: 'plan-updated' }>;
}

/** Changes the job's files and records that, whole or not at all. */
export function changeJobFiles(
  place: JobPlace,
  recorder: Recorder,
  files: PendingUpdate['files'],
  what: Partial<PendingUpdate['event']>,
): void {
  const id = Date.now().toString(36);
  const event = {
    type: 'plan-updated' as const,
    id,
    reopened: [],
    moves: [],
    changes: [],
    hasNewChecks: false,
    ...what,
  };
  const pending: PendingUpdate = { files, backup: `${LOGS_DIR}/before-update-${id}`, event };
  writeAtomic(pendingUpdateFile(place.dir), JSON.stringify(pending));
  finishUpdate(place, recorder);
}

function finishUpdate({ dir }: JobPlace, recorder: Recorder): void {
  const pending: PendingUpdate | null = fs.readJsonSync(pendingUpdateFile(dir), { throws: false });
  if (!pending) return;
  if (recorder.state.lastUpdateId !== pending.event.id) recorder.emit(pending.event);
  for (const [name, text] of Object.entries(pending.files)) {
    const [path, copy] = [join(dir, name), join(dir, pending.backup, name)];
    if (fs.existsSync(path) && !fs.existsSync(copy)) fs.copySync(path, copy);
    if (text === null) fs.removeSync(path);
    else writeAtomic(path, text, name.endsWith('.sh') ? 0o755 : undefined);
  }
  fs.removeSync(pendingUpdateFile(dir));
}
