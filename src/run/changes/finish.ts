import { join } from 'node:path';
import fs from 'fs-extra';
import { countTasks, readChecklist } from '../../job/checklist.js';
import { findTask, markTasks } from '../../job/checklist-changes.js';
import { queuedRequests } from '../../job/control/inbox.js';
import { applyRequests } from '../../job/control/requests.js';
import type { Job, JobPlace } from '../../job/job.js';
import type { EventBody, Undo } from '../../job/journal/events.js';
import type { Recorder } from '../../job/journal/recorder.js';
import { pendingUpdateFile } from '../../job/layout.js';
import { loadJob } from '../../job/load.js';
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

/** All that an update writes, kept in one file until it is done. */
export interface PendingUpdate {
  /** By path in the job. Null removes. */
  files: Record<string, string | null>;
  /** Where the files go as they were, relative to the job. */
  backup: string;
  event: Extract<EventBody, { type: 'plan-updated' }>;
}

export function finishUpdate({ dir }: JobPlace, recorder: Recorder): void {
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

/** Moves the branch to the reverts, and unticks the tasks. Resolves to git's refusal, and has then changed nothing. */
export async function finishUndo(job: Job, recorder: Recorder, undo: Undo): Promise<Refusal> {
  const { phase, isWhole, tasks, commits, reverts, from, branch, note } = undo;
  const record = (stage: 'done' | 'cancelled'): void =>
    recorder.emit({ type: 'undo', stage, phase, isWhole, tasks, commits, reverts, from, branch, note });
  const [repository, tip] = [Repository.around(job.root), reverts.at(-1)?.sha];
  const refusal = repository && tip && from ? await advance(repository, { branch, from, to: tip }) : undefined;
  if (refusal) {
    record('cancelled');
    return refusal;
  }
  // Of tasks that were ticked together, an update may have moved some.
  const own = job.phases.flatMap((one) => (one.name === phase ? readChecklist(one.checklist) : []));
  const moved = tasks.filter((text) => !findTask(own, text));
  for (const { name, checklist } of job.phases) {
    markTasks(checklist, 'open', (all) => {
      const left = all.filter(({ done }) => done).reverse();
      if (name !== phase) return left.filter(({ text }) => moved.includes(text));
      return tasks.flatMap((text) => {
        // After a crash it may be unticked already, and must not be mistaken for a task that only reads like it.
        const task = findTask(
          all.some((one) => one.text === text) ? left.filter((one) => one.text === text) : left,
          text,
        );
        return task ? left.splice(left.indexOf(task), 1) : [];
      });
    });
    recorder.emit({ type: 'tasks', phase: name, ...countTasks(readChecklist(checklist)) });
  }
  record('done');
  return undefined;
}
