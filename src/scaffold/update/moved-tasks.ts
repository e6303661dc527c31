import type { TaskState } from '../../job/checklist.js';
import { readChecklist, stateOf } from '../../job/checklist.js';
import { findTask } from '../../job/checklist-changes.js';
import type { Job } from '../../job/job.js';
import type { JobState } from '../../job/journal/state.js';
import type { PlanDraft } from '../plan-draft.js';
import { keyOfText } from './wording.js';

/** A task that the plan now has in another phase. */
export interface MovedTask {
  from: string;
  to: string;
  /** The task's wording in the job's checklist. */
  text: string;
  state: TaskState;
  /** The task's details in the old plan. */
  details: string;
}

/** The moved tasks, by `keyOfText` of their text. */
export function movedTasks(job: Job, state: JobState, before: PlanDraft, after: PlanDraft): Map<string, MovedTask> {
  const holds = (draft: PlanDraft, name: string, key: string): boolean =>
    draft.phases.some((phase) => phase.name === name && phase.tasks.some(({ text }) => keyOfText(text) === key));
  const moved = new Map<string, MovedTask>();
  for (const phase of job.phases) {
    const own = readChecklist(phase.checklist);
    for (const { text, details } of before.phases.find(({ name }) => name === phase.name)?.tasks ?? []) {
      const key = keyOfText(text);
      const to = after.phases.find(({ name }) => holds(after, name, key) && !holds(before, name, key))?.name;
      if (!to || holds(after, phase.name, key)) continue;
      const task = findTask(own, text);
      // A task that the job has split cannot be found. It counts as done if all the tasks of its phase are done.
      const found = task ? stateOf(task) : own.every(({ done }) => done) ? 'done' : 'open';
      // Work in a worktree has not landed, and the other phase would not have it.
      const isLost = found === 'done' && state.worktrees.has(phase.name);
      moved.set(key, { from: phase.name, to, text: task?.text ?? text, state: isLost ? 'open' : found, details });
    }
  }
  return moved;
}
