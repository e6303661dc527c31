// Progress follows a task that moves to another phase, and follows the lines if a new reading groups them differently.
import { readChecklist, stateOf, type TaskState } from '../../job/checklist.js';
import { findTask } from '../../job/checklist-changes.js';
import type { Job } from '../../job/job.js';
import type { JobState } from '../../job/journal/state.js';
import type { PlanPhase, PlanTask } from '../../plan/plan.js';
import { keyOfText, lineKeysOf } from './wording.js';

/** A task of the old plan, and how far the job has got with it. */
export interface OldTask extends PlanTask {
  /** The phase that had the task. */
  from: string;
  /** The task's wording in the job's checklist. */
  wording: string;
  state: TaskState;
}

/** The tasks that the plan now has in another phase, by `keyOfText` of their text. */
export type MovedTasks = ReadonlyMap<string, OldTask & { to: string }>;

export function oldTasksOf(job: Job, { worktrees }: JobState, before: readonly PlanPhase[]): OldTask[] {
  return job.phases.flatMap(({ name, checklist }) => {
    const own = readChecklist(checklist);
    // A task that the job has split cannot be found. It counts as done if all the tasks of its phase are done.
    const ifSplit = own.every(({ done }) => done) ? 'done' : 'open';
    return (before.find((phase) => phase.name === name)?.tasks ?? []).map((planned): OldTask => {
      const task = findTask(own, planned.text);
      const state = task ? stateOf(task) : ifSplit;
      // Work in a worktree has not landed, and another phase would not have it.
      const isLost = state === 'done' && worktrees.has(name);
      return { ...planned, from: name, wording: task?.text ?? planned.text, state: isLost ? 'open' : state };
    });
  });
}

export function movedTasks(
  old: readonly OldTask[],
  before: readonly PlanPhase[],
  after: readonly PlanPhase[],
): MovedTasks {
  const holdersOf = (key: string, phases: readonly PlanPhase[]): string[] =>
    phases.filter(({ tasks }) => tasks.some(({ text }) => keyOfText(text) === key)).map(({ name }) => name);
  return new Map(
    old.flatMap((task) => {
      const key = keyOfText(task.text);
      const holders = holdersOf(key, after);
      const to = !holders.includes(task.from) && holders.find((name) => !holdersOf(key, before).includes(name));
      return to ? [[key, { ...task, to }]] : [];
    }),
  );
}

/**
 * For each new task, by `keyOfText`: the state of the old tasks that had its lines, if they all agree. `unedited` has
 * the keys of the lines that both versions of the plan have.
 */
export function inheritedStates(
  old: readonly OldTask[],
  after: readonly PlanPhase[],
  unedited: ReadonlySet<string>,
): Map<string, TaskState> {
  const statesOfLine = new Map<string, TaskState[]>();
  for (const { text, details, state } of old)
    for (const key of lineKeysOf(`${text}\n${details}`))
      statesOfLine.set(key, [...(statesOfLine.get(key) ?? []), state]);
  const inherited = new Map<string, TaskState>();
  for (const { text, details } of after.flatMap(({ tasks }) => tasks)) {
    const keys = [...lineKeysOf(text).filter((key) => unedited.has(key) || !details), ...lineKeysOf(details)];
    const [first, ...others] = keys.flatMap((key) => (unedited.has(key) ? (statesOfLine.get(key) ?? []) : 'open'));
    if (first && first !== 'open' && others.every((other) => other === first)) inherited.set(keyOfText(text), first);
  }
  return inherited;
}
