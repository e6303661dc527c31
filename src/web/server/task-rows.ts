import { basename, join, resolve } from 'node:path';
import { parseChecklist, stateOf, type TaskState } from '../../job/checklist.js';
import type { Job } from '../../job/job.js';
import type { JobState } from '../../job/journal/state.js';
import { postedTasksDir } from '../../job/layout.js';
import { resolveSettings } from '../../job/settings/settings.js';
import { versionOf } from '../../modes/queue/task-file.js';
import { NEVER_A_TASK } from '../../modes/queue/watch.js';
import { isFile, listDir } from '../../system/files.js';
import { displayPath } from '../../system/paths.js';

export interface TaskRow {
  text: string;
  state: TaskState | 'waiting' | 'working' | 'set aside';
  /** Only a plan's tasks have a number. It tells two tasks with the same text apart. */
  number?: number;
  /** Why a queue set the task aside. */
  fault?: string;
}

export const checklistRows = (text: string): TaskRow[] =>
  parseChecklist(text).map((task) => ({ text: task.text, state: stateOf(task) }));

/** A queue's files: those that the journal has seen end, and those that wait in its folders. */
export function queueRows(job: Job, state: JobState, isRunning: boolean): TaskRow[] {
  const rows = new Map<string, TaskRow>();
  for (const [text, { fault }] of state.queued) rows.set(text, { text, state: fault ? 'set aside' : 'done', fault });
  const { watch } = resolveSettings({ root: job.root, flags: state.run?.flags, job: job.settings });
  const folders = [...watch.map((dir) => resolve(job.root, dir)), postedTasksDir(job.dir)];
  const working = isRunning ? [...state.openTurns.values()].map(({ task }) => task) : [];
  for (const path of folders.flatMap((dir) => listDir(dir).map((name) => join(dir, name)))) {
    const text = displayPath(job.root, path);
    const version = isFile(path) && !NEVER_A_TASK.test(basename(path)) && versionOf(path);
    if (version && version !== state.queued.get(text)?.version)
      rows.set(text, { text, state: working.includes(basename(path)) ? 'working' : 'waiting' });
  }
  return [...rows.values()];
}
