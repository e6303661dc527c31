// Compares two versions of a checklist, and edits one.

import { distance } from 'fastest-levenshtein';
import { readTextIfPresent, writeAtomic } from '../system/files.js';
import { printable } from '../system/text.js';
import type { ChecklistTask, TaskState } from './checklist.js';
import { MARKS, parseChecklist, stateOf } from './checklist.js';
import { PHASE_REDO } from './journal/events.js';

export interface ChecklistChange {
  ticked: ChecklistTask[];
  /** Open tasks that were deleted, commented out or marked optional. */
  vanished: ChecklistTask[];
  /** Marks that only a person may change, with their earlier state. The tasks come from the later version. */
  overruled: [task: ChecklistTask, was: TaskState][];
}

/** Without `mayTick`, a tick is overruled too. */
export function compareChecklists(
  before: readonly ChecklistTask[],
  after: readonly ChecklistTask[],
  mayTick = true,
): ChecklistChange {
  const byText = new Map<string, ChecklistTask[]>();
  for (const task of after) byText.set(task.text, [...(byText.get(task.text) ?? []), task]);
  const exact = before.map((task) => byText.get(task.text)?.shift());
  const unmatched = new Set([...byText.values()].flat());
  const change: ChecklistChange = { ticked: [], vanished: [], overruled: [] };
  before.forEach((task, index) => {
    const now = exact[index] ?? [...unmatched].find((other) => isRewording(task.text, other.text));
    if (now) unmatched.delete(now);
    if (task.done) return;
    const isAsideChanged = now?.aside !== task.aside && (task.aside || now?.aside === 'skipped');
    if (now && (isAsideChanged || (now.done && !mayTick))) change.overruled.push([now, stateOf(task)]);
    else if (now?.done) change.ticked.push(task);
    else if (!task.optional && (!now || now.optional)) change.vanished.push(task);
  });
  return change;
}

/** Agents add notes to a task's line and tidy its wording; that is still the same task. */
function isRewording(original: string, candidate: string): boolean {
  const words = (text: string): string => ` ${(text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join(' ')} `;
  const digits = (text: string): string => text.replace(/\D+/g, ' ').trim();
  const [from, to] = [words(original), words(candidate)];
  return to.includes(from) || (digits(from) === digits(to) && distance(from, to) <= from.length / 5);
}

/** The checklist's text with those tasks open again, each before the task that used to follow it. */
export function withTasksRestored(
  text: string,
  before: readonly ChecklistTask[],
  lost: readonly ChecklistTask[],
): string {
  const present = new Map(parseChecklist(text).map((task) => [task.text, task.block]));
  let restored = `\n${text.trimEnd()}\n`;
  for (const task of lost) {
    const follower = before.slice(before.indexOf(task) + 1).find((next) => present.has(next.text));
    const at = follower ? restored.indexOf(`\n${present.get(follower.text)}\n`) : -1;
    restored =
      at === -1 ? `${restored}${task.block}\n` : `${restored.slice(0, at)}\n${task.block}${restored.slice(at)}`;
  }
  const isBack = compareChecklists(before, parseChecklist(restored)).vanished.length === 0;
  // If a fence or a comment would still hide the restored tasks, they go at the top of the file, where nothing can.
  return isBack ? restored.slice(1) : `${lost.map((task) => task.block).join('\n')}\n\n${text}`;
}

/** The task that a text names, though its wording may have been tidied since. */
export function findTask(tasks: readonly ChecklistTask[], text: string): ChecklistTask | undefined {
  return tasks.find((task) => task.text === text) ?? tasks.find((task) => isRewording(text, task.text));
}

export function withMarks(text: string, marks: readonly (readonly [ChecklistTask, TaskState])[]): string {
  const lines = text.split('\n');
  for (const [{ line }, state] of marks) lines[line] = (lines[line] ?? '').replace(/\[.\]/, `[${MARKS[state]}]`);
  return lines.join('\n');
}

/** Gives a new state to the tasks of a checklist that `choose` picks, and returns them. */
export function markTasks(
  path: string,
  state: TaskState,
  choose: (tasks: ChecklistTask[]) => ChecklistTask | ChecklistTask[] | undefined,
): ChecklistTask[] {
  const text = readTextIfPresent(path) ?? '';
  const chosen = [choose(parseChecklist(text)) ?? []].flat();
  const marks = chosen.map((task) => [task, state] as const);
  if (marks.length > 0) writeAtomic(path, withMarks(text, marks));
  return chosen;
}

export function removeTasks(path: string, texts: readonly string[]): void {
  const lines = (readTextIfPresent(path) ?? '').split('\n');
  const toRemove = parseChecklist(lines.join('\n')).filter(({ text }) => texts.includes(text));
  for (const { line, block } of toRemove.toReversed()) lines.splice(line, block.split('\n').length);
  if (toRemove.length > 0) writeAtomic(path, lines.join('\n'));
}

/**
 * Formats someone's words as a task's details. They are quoted, so that a box or a fence in them cannot add or hide a
 * task.
 */
export const quotedDetails = (text: string): string =>
  printable(text).trim().replace(/^/gm, '  > ').replace(/ +$/gm, '');

/** The lines that a redo adds under its task. */
export const redoDetails = (note: string): string =>
  `  This was done once, and that work is still there. The user wants it changed as follows:\n${quotedDetails(note)}`;

/** Takes a redo's note out from under a task, and the task too if the redo had added it. */
export function withdrawRedo(path: string, text: string, note: string): void {
  const [checklist, details] = [readTextIfPresent(path) ?? '', `\n${redoDetails(note)}`];
  const task = parseChecklist(checklist).findLast((one) => findTask([one], text) && one.block.endsWith(details));
  if (!task) return;
  const lines = checklist.split('\n');
  const rest = task.block.slice(0, -details.length);
  const wasAdded = text.startsWith(PHASE_REDO) && !rest.includes('\n');
  lines.splice(task.line, task.block.split('\n').length, ...(wasAdded ? [] : [rest]));
  writeAtomic(path, lines.join('\n'));
}
