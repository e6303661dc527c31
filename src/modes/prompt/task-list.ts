import { join } from 'node:path';
import { countTasks, parseChecklist } from '../../job/checklist.js';
import { TASKS_FILE } from '../../job/layout.js';
import { readTextIfPresent } from '../../system/files.js';
import { clip, localDate } from '../../system/text.js';

export interface TaskList {
  path: string;
  open: number;
  done: number;
  lastSummary?: string;
  today: string;
}

/** Reads the `tasks.md` that the agent of a prompt job maintains. */
export function readTaskList(jobDir: string): TaskList {
  const path = join(jobDir, TASKS_FILE);
  const text = readTextIfPresent(path) ?? '';
  const summary = text.split(/^(?=#)/m).findLast((section) => /^#.*\d{4}-\d\d-\d\d/.test(section));
  return {
    path,
    ...countTasks(parseChecklist(text)),
    lastSummary: summary && clip(summary.trim(), 2000),
    today: localDate(new Date()),
  };
}
