import {
  type ChecklistTask,
  MARKS,
  openTasks,
  parseChecklist,
  stateOf,
  type TaskState,
  withoutBoxes,
} from '../../job/checklist.js';
import { findTask } from '../../job/checklist-changes.js';
import { clip, oneLine } from '../../system/text.js';
import { detailsOf, hasSameKey, pairUp, taskLikenesses } from './matching.js';
import type { MovedTasks } from './progress.js';
import { asksForMore, keyOfText } from './wording.js';

/** One file of a job: as the old plan wrote it, as the new plan would write it, and as it is now. */
export type Versions = Record<'old' | 'next' | 'current', string>;

export interface MergedChecklist {
  text: string;
  /** Descriptions of the changes, to show to the user. */
  changes: string[];
  /** Changes of wording, which leave the phase's proof standing. */
  rewordings: string[];
  /** Done tasks that the plan no longer has. They stay on the list, with their work. */
  dropped: string[];
}

const FOLLOW_UP = 'Bring this in line with the edited plan: ';

const shown = ({ text }: ChecklistTask): string => `"${clip(text, 100)}"`;
const heightOf = ({ block }: ChecklistTask): number => block.split('\n').length;

/** Applies the plan's edits to the checklist of `phase`, and keeps the job's progress. */
export function mergeChecklist(
  { old, next, current }: Versions,
  phase: string,
  moved: MovedTasks,
  unedited: ReadonlySet<string> = new Set(),
  inherited: ReadonlyMap<string, TaskState> = new Map(),
): MergedChecklist {
  const [before, after, now] = [parseChecklist(old), parseChecklist(next), parseChecklist(current)];
  const likenesses = taskLikenesses(unedited.size > 0);
  // A task that has moved is not the earlier wording of a task that stays.
  const stays = (task: ChecklistTask): boolean => !moved.has(keyOfText(task.text));
  const oldOf = pairUp(after, before, [
    hasSameKey,
    ...likenesses.map(
      (areAlike): typeof areAlike =>
        (a, b) =>
          stays(a) && stays(b) && areAlike(a, b),
    ),
  ]);
  // An agent may have added a note to a task's line.
  const currentOf = pairUp(before, now, [...likenesses, (own, { text }) => findTask([own], text) !== undefined]);
  const planned = new Set(currentOf.values());
  const unplanned = pairUp(
    after.filter((task) => !oldOf.has(task)),
    now.filter((task) => !planned.has(task)),
    [hasSameKey],
  );
  const inJob = (task: ChecklistTask): ChecklistTask | undefined =>
    currentOf.get(oldOf.get(task) as ChecklistTask) ?? unplanned.get(task);

  const lines: (string | undefined)[] = current.split('\n');
  const added = new Map<number, string[]>();
  const [changes, rewordings, dropped]: [string[], string[], string[]] = [[], [], []];
  const insert = (at: number, block: string): unknown => added.set(at, [...(added.get(at) ?? []), block]);
  const replace = (task: ChecklistTask, block: string | undefined): void => {
    lines.fill(undefined, task.line, task.line + heightOf(task));
    lines[task.line] = block;
  };
  const marked = (block: string, state: TaskState): string => block.replace(/\[.\]/, `[${MARKS[state]}]`);
  const endOf = (task: ChecklistTask | undefined): number => (task ? task.line + heightOf(task) : lines.length);

  const kept = new Set(oldOf.values());
  for (const task of before.filter((one) => !kept.has(one))) {
    const inChecklist = currentOf.get(task);
    const hasMoved = moved.get(keyOfText(task.text))?.from === phase;
    if (inChecklist && (hasMoved || !inChecklist.done)) replace(inChecklist, undefined);
    if (hasMoved) continue;
    if (inChecklist?.done) dropped.push(inChecklist.text);
    const note = !inChecklist
      ? ' The job has reworded or split this task, and that version stays. To drop it too, run `ralphss skip`.'
      : inChecklist.done
        ? ' It is done, and its work stays.'
        : '';
    changes.push(`Dropped ${shown(task)}.${note}`);
  }

  let nextPlace = now[0]?.line ?? lines.length;
  const followUp = (task: ChecklistTask): void => {
    const block = marked(task.block, 'open').replace('] ', `] ${FOLLOW_UP}`);
    const stale = now.find(({ text, done }) => !done && text === FOLLOW_UP + task.text);
    if (stale) replace(stale, block);
    else insert(nextPlace, block);
  };
  for (const [index, task] of after.entries()) {
    const [was, inChecklist] = [oldOf.get(task), inJob(task)];
    if (!was && !inChecklist) {
      const move = moved.get(keyOfText(task.text));
      const kept = move || task.done ? undefined : inherited.get(keyOfText(task.text));
      if (kept) {
        insert(nextPlace, marked(task.block, kept));
        rewordings.push(`Made ${shown(task)} from parts of earlier tasks. It is ${kept}, as they were.`);
        continue;
      }
      const state = move?.to === phase && !task.done ? move.state : undefined;
      insert(nextPlace, state ? marked(task.block, state) : task.block);
      changes.push(state ? `Moved ${shown(task)} here from ${move?.from}. It is ${state}.` : `Added ${shown(task)}.`);
      if (state !== 'done' || oneLine(withoutBoxes(move?.details ?? '')) === oneLine(detailsOf(task))) continue;
      followUp(task);
      changes.push(`Changed the details of ${shown(task)}.`);
      continue;
    }
    // If the job has split a task, new tasks that follow it go before the next task that can still be found.
    nextPlace = inChecklist
      ? endOf(inChecklist)
      : (after.slice(index).map(inJob).find(Boolean)?.line ?? endOf(now.at(-1)));
    if (!was) continue;
    const hasNewDetails = asksForMore(detailsOf(was), detailsOf(task), unedited) && !task.done;
    const isTickChanged = inChecklist && task.done !== was.done && task.done !== inChecklist.done;
    const state = isTickChanged ? stateOf(task) : inChecklist && stateOf(inChecklist);
    if (isTickChanged) changes.push(`${task.done ? 'Ticked' : 'Unticked'} ${shown(task)}, as in the plan.`);
    if (task.optional !== was.optional)
      changes.push(`${shown(task)} is now ${task.optional ? 'optional' : 'required'}.`);
    if (hasNewDetails) changes.push(`Changed the details of ${shown(task)}.`);
    const isReworded = keyOfText(task.text) !== keyOfText(was.text);
    if (isReworded)
      rewordings.push(
        `Reworded ${shown(was)} as ${shown(task)}.${state && state !== 'open' ? ` It stays ${state}.` : ''}`,
      );
    const isRewritten = task.block !== was.block && state === 'open';
    if (inChecklist && state && (isTickChanged || hasNewDetails || task.optional !== was.optional || isRewritten)) {
      // The journal identifies a done, skipped or parked task by its wording at the time, so that wording stays.
      const block =
        isReworded && state !== 'open'
          ? [inChecklist.block.split('\n')[0], detailsOf(task)].join('\n').trimEnd()
          : task.block;
      const linesAddedInJob = detailsOf(inChecklist)
        .split('\n')
        .filter((line) => line && !detailsOf(was).split('\n').includes(line));
      replace(inChecklist, marked([block, ...linesAddedInJob].join('\n'), state));
    }
    if (hasNewDetails && (!inChecklist || state === 'done')) followUp(task);
  }

  const edited = [...lines, undefined]
    .flatMap((line, at) => [...(added.get(at) ?? []), ...(line === undefined ? [] : [line])])
    .join('\n');
  const isReordered = [...oldOf.values()].some((task, at, all) => task.line < (all[at - 1]?.line ?? 0));
  const text = isReordered ? inOrderOf(after, edited) : edited;
  if (text !== edited) changes.push('Put the open tasks in their new order.');
  const [oldTail, newTail] = [tailOf(old, before), tailOf(next, after)];
  if (oldTail === newTail) return { text, changes, rewordings, dropped };
  changes.push('Changed the success criteria or the manual steps.');
  const rest =
    oldTail && text.includes(oldTail) ? text.replace(oldTail, () => newTail) : `${text.trimEnd()}\n\n${newTail}`;
  return { text: `${rest.trimEnd()}\n`, changes, rewordings, dropped };
}

/** The text after the last task: the criteria, and the steps that are left to a person. */
function tailOf(text: string, tasks: readonly ChecklistTask[]): string {
  const last = tasks.at(-1);
  const lines = last ? text.split('\n').slice(last.line + heightOf(last)) : [];
  return lines.join('\n').trim();
}

/** Puts the open tasks in the plan's order. All other lines stay where they are. */
function inOrderOf(planned: readonly ChecklistTask[], text: string): string {
  const wanted = [...pairUp(planned, openTasks(parseChecklist(text)), [hasSameKey]).values()];
  const lines = text.split('\n');
  const places = wanted.toSorted((a, b) => b.line - a.line);
  for (const [at, place] of places.entries())
    lines.splice(place.line, heightOf(place), wanted.at(-1 - at)?.block ?? '');
  return lines.join('\n');
}
