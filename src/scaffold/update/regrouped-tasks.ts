// Two readings of nearly the same text may cut it into tasks differently. Progress follows the lines.
import { readChecklist, stateOf, type TaskState } from '../../job/checklist.js';
import { findTask } from '../../job/checklist-changes.js';
import type { Job } from '../../job/job.js';
import type { JobState } from '../../job/journal/state.js';
import type { PlanDraft } from '../plan-draft.js';
import { keyOfText, lineKeysOf } from './wording.js';

export interface Regrouping {
  /** The keys of the lines that both versions of the plan have. */
  unedited: ReadonlySet<string>;
  /** For each new task, by `keyOfText`: the state of the old tasks that had its lines, if they all agree. */
  inherited: ReadonlyMap<string, TaskState>;
}

export const NO_REGROUPING: Regrouping = { unedited: new Set(), inherited: new Map() };

export function regroupingOf(
  { job, state }: { job: Job; state: JobState },
  before: { draft: PlanDraft; text: string },
  after: { draft: PlanDraft; text: string },
): Regrouping {
  const oldLines = new Set(lineKeysOf(before.text));
  const unedited = new Set(lineKeysOf(after.text).filter((key) => oldLines.has(key)));
  const statesOfLine = new Map<string, TaskState[]>();
  for (const { name, tasks } of before.draft.phases) {
    const own = job.phases.flatMap((phase) => (phase.name === name ? readChecklist(phase.checklist) : []));
    for (const { text, details } of tasks) {
      const task = findTask(own, text);
      // Work in a worktree has not landed, and another phase would not have it.
      const found = task && !(task.done && state.worktrees.has(name)) ? stateOf(task) : 'open';
      for (const key of lineKeysOf(`${text}\n${details}`))
        statesOfLine.set(key, [...(statesOfLine.get(key) ?? []), found]);
    }
  }
  const inherited = new Map<string, TaskState>();
  for (const { text, details } of after.draft.phases.flatMap(({ tasks }) => tasks)) {
    const keys = [...lineKeysOf(text).filter((key) => unedited.has(key) || !details), ...lineKeysOf(details)];
    const [first, ...others] = keys.flatMap((key) => (unedited.has(key) ? (statesOfLine.get(key) ?? []) : 'open'));
    if (first && first !== 'open' && others.every((other) => other === first)) inherited.set(keyOfText(text), first);
  }
  return { unedited, inherited };
}
