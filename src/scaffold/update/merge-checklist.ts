import { type ChecklistTask, MARKS, openTasks, parseChecklist, stateOf, type TaskState } from '../../job/checklist.js';
import { findTask } from '../../job/checklist-changes.js';
import type { TaskEdit } from '../../job/journal/events.js';
import { clip } from '../../system/text.js';
import { detailsOf, hasSameKey, pairUp, sameKeyLikenesses, taskLikenesses } from './matching.js';
import type { MovedTasks } from './progress.js';
import { comparingWords, keyOfText, type WordsDiffer } from './wording.js';

/** One file of a job: as the old plan wrote it, as the new plan would write it, and as it is now. */
export type Versions = Record<'old' | 'next' | 'current', string>;

export interface MergedChecklist {
  text: string;
  /** Descriptions of the changes, to show to the user. */
  changes: string[];
  /** Changes of wording, which open no task. */
  rewordings: string[];
  edits: TaskEdit[];
  /** Work that may be done is now described in other words. */
  hasNewWords: boolean;
}

interface MergeContext {
  differ?: WordsDiffer;
  /** A model has read the plan, and may have given the same lines another title. */
  mayBeRetitled?: boolean;
  inherited?: ReadonlyMap<string, TaskState>;
  /** The tasks that the job's turns have ticked, even if that work was undone. */
  built?: readonly string[];
  /** No review will hold the work to new words, so each done task that has new words gets a task to follow it up. */
  isUnreviewed?: boolean;
}

const shown = ({ text }: ChecklistTask): string => `"${clip(text, 100)}"`;

/** Quotes both wordings from shortly before their first difference, so that the cut does not hide it. */
function shownApart(was: string, now: string): string {
  const first = was.split('').findIndex((letter, at) => letter !== now[at]);
  const start = was.lastIndexOf(' ', (first === -1 ? was.length : first) - 40) + 1;
  return [was, now].map((text) => `"${start > 0 ? '…' : ''}${clip(text.slice(start), 100)}"`).join(' as ');
}

const heightOf = ({ block }: ChecklistTask): number => block.split('\n').length;

/** Applies the plan's edits to the checklist of `phase`, and keeps the job's progress. */
export function mergeChecklist(
  { old, next, current }: Versions,
  phase: string,
  moved: MovedTasks,
  { differ = comparingWords(), mayBeRetitled = false, inherited, built = [], isUnreviewed }: MergeContext = {},
): MergedChecklist {
  const [before, after, now] = [parseChecklist(old), parseChecklist(next), parseChecklist(current)];
  const [byKey, likenesses] = [sameKeyLikenesses(before, after, now), taskLikenesses(mayBeRetitled)];
  // An agent may have added a note to a task's line.
  const currentOf = pairUp(before, now, [
    ...byKey,
    ...likenesses,
    (own, { text }) => findTask([own], text) !== undefined,
  ]);
  // ralphss ticks finished tasks in the plan, so a ticked line that replaces a done task is that task, rewritten.
  const isRewrittenUnderTick: typeof hasSameKey = (was, task) =>
    task.done && !!currentOf.get(was)?.done && !now.some((own) => hasSameKey(own, task));
  // A task that has moved is not the earlier wording of a task that stays.
  const stays = (task: ChecklistTask): boolean => !moved.has(keyOfText(task.text));
  const oldOf = pairUp(after, before, [
    ...byKey,
    ...[...likenesses, isRewrittenUnderTick].map(
      (areAlike): typeof areAlike =>
        (a, b) =>
          stays(a) && stays(b) && areAlike(a, b),
    ),
  ]);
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
  const [changes, rewordings, edits]: [string[], string[], TaskEdit[]] = [[], [], []];
  let hasNewWords = false;
  // The journal has a task's words from before its turn, to which the agent may have added a note.
  const record = (versions: readonly ChecklistTask[], to?: string): void => {
    for (const from of new Set(versions.map(({ text }) => text))) edits.push({ phase, from, to });
  };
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
    if (inChecklist?.done) record([task, inChecklist]);
    const note = !inChecklist
      ? ' The job has reworded or split this task, and that version stays. To drop it too, run `ralphss skip`.'
      : inChecklist.done
        ? ' It is done, and its work stays.'
        : '';
    changes.push(`Dropped ${shown(task)}.${note}`);
  }

  let nextPlace = now[0]?.line ?? lines.length;
  const followUp = (task: ChecklistTask): void => {
    const text = `Bring this in line with the edited plan: ${task.text}`;
    for (const earlier of openTasks(now)) if (earlier.text === text) replace(earlier, undefined);
    insert(nextPlace, `- [ ] ${text}\n${detailsOf(task)}`.trimEnd());
    changes.push(`Added a task to bring ${shown(task)} in line with its new words.`);
  };
  for (const [index, task] of after.entries()) {
    const [was, inChecklist] = [oldOf.get(task), inJob(task)];
    if (!was && !inChecklist) {
      const move = moved.get(keyOfText(task.text));
      const kept = move || task.done ? undefined : inherited?.get(keyOfText(task.text));
      if (kept) {
        insert(nextPlace, marked(task.block, kept));
        rewordings.push(`Made ${shown(task)} from parts of earlier tasks. It is ${kept}, as they were.`);
        continue;
      }
      const state = move?.to === phase && !task.done ? move.state : undefined;
      insert(nextPlace, state ? marked(task.block, state) : task.block);
      changes.push(state ? `Moved ${shown(task)} here from ${move?.from}. It is ${state}.` : `Added ${shown(task)}.`);
      if (state !== 'done' || !differ(move?.details ?? '', detailsOf(task))) continue;
      hasNewWords = true;
      if (isUnreviewed) followUp(task);
      rewordings.push(`Changed the details of ${shown(task)}.`);
      continue;
    }
    // If the job has split a task, new tasks that follow it go before the next task that can still be found.
    nextPlace = inChecklist
      ? endOf(inChecklist)
      : (after.slice(index).map(inJob).find(Boolean)?.line ?? endOf(now.at(-1)));
    if (!was) {
      // The plan may have brought a dropped task back.
      if (inChecklist?.done) record([task], task.text);
      continue;
    }
    const [hasNewText, hasNewDetails] = [differ(was.text, task.text), differ(detailsOf(was), detailsOf(task))];
    // A stash or a checkout takes ralphss's own ticks out of the plan, and must not have the work done again.
    // It can also bring back a tick that `undo` or `redo` took out.
    const isBuilt = inChecklist && [was, inChecklist].some(({ text }) => built.includes(text));
    const isTickChanged = inChecklist && !isBuilt && task.done !== was.done && task.done !== inChecklist.done;
    const state = isTickChanged ? stateOf(task) : inChecklist && stateOf(inChecklist);
    if (isTickChanged) changes.push(`${task.done ? 'Ticked' : 'Unticked'} ${shown(task)}, as in the plan.`);
    if (isBuilt && task.done && !was.done && !inChecklist.done)
      rewordings.push(
        `${shown(task)} stays open, as you opened it again. If you have done it, tick it in fix_plan.md.`,
      );
    if (task.optional !== was.optional)
      changes.push(`${shown(task)} is now ${task.optional ? 'optional' : 'required'}.`);
    if (hasNewDetails) rewordings.push(`Changed the details of ${shown(task)}.`);
    const isReworded = keyOfText(task.text) !== keyOfText(was.text);
    if (isReworded)
      rewordings.push(
        `Reworded ${shownApart(was.text, task.text)}.${state && state !== 'open' ? ` It stays ${state}.` : ''}`,
      );
    const isRewritten = hasNewText || hasNewDetails || (task.block !== was.block && state === 'open');
    if (inChecklist && state && (isTickChanged || task.optional !== was.optional || isRewritten)) {
      // A review that stands knows a task by its wording at the time, so a corrected typo stays out of the checklist.
      const keepsText = isReworded && !hasNewText && state !== 'open';
      const block = keepsText ? [inChecklist.block.split('\n')[0], detailsOf(task)].join('\n').trimEnd() : task.block;
      if (!keepsText && state !== 'open') record([was, inChecklist], task.text);
      const linesAddedInJob = detailsOf(inChecklist)
        .split('\n')
        .filter((line) => line && !detailsOf(was).split('\n').includes(line));
      replace(inChecklist, marked([block, ...linesAddedInJob].join('\n'), state));
    }
    if (!(hasNewText || hasNewDetails) || (inChecklist && state !== 'done')) continue;
    hasNewWords = true;
    if (isUnreviewed) followUp(task);
  }

  const edited = [...lines, undefined]
    .flatMap((line, at) => [...(added.get(at) ?? []), ...(line === undefined ? [] : [line])])
    .join('\n');
  const isReordered = [...oldOf.values()].some((task, at, all) => task.line < (all[at - 1]?.line ?? 0));
  const text = isReordered ? inOrderOf(after, edited) : edited;
  if (text !== edited) changes.push('Put the open tasks in their new order.');
  const [oldTail, newTail] = [tailOf(old, before), tailOf(next, after)];
  if (oldTail === newTail) return { text, changes, rewordings, edits, hasNewWords };
  rewordings.push('Changed the success criteria or the manual steps.');
  const rest =
    oldTail && text.includes(oldTail) ? text.replace(oldTail, () => newTail) : `${text.trimEnd()}\n\n${newTail}`;
  return { text: `${rest.trimEnd()}\n`, changes, rewordings, edits, hasNewWords };
}

/** The text after the last task: the criteria, and the steps that are left to a person. */
function tailOf(text: string, tasks: readonly ChecklistTask[]): string {
  const last = tasks.at(-1);
  const lines = last ? text.split('\n').slice(last.line + heightOf(last)) : [];
  return lines.join('\n').trim();
}

/** Puts the open tasks in the plan's order. All other lines stay where they are. */
function inOrderOf(planned: readonly ChecklistTask[], text: string): string {
  const tasks = parseChecklist(text);
  const wanted = openTasks([...pairUp(planned, tasks, sameKeyLikenesses(planned, tasks)).values()]);
  const lines = text.split('\n');
  const places = wanted.toSorted((a, b) => b.line - a.line);
  for (const [at, place] of places.entries())
    lines.splice(place.line, heightOf(place), wanted.at(-1 - at)?.block ?? '');
  return lines.join('\n');
}
