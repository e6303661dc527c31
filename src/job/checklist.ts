import { distance } from 'fastest-levenshtein';
import { readTextIfPresent } from '../system/files.js';

export interface ChecklistTask {
  text: string;
  done: boolean;
  /** An optional task does not hold its phase open. */
  optional: boolean;
  /** The task's line and those that belong to it, as they stand in the file. */
  block: string;
}

export interface TaskCounts {
  open: number;
  done: number;
}

const BOX = /^([ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]+)\[([ xX~-])\](\*?)(?:[ \t]+(.*))?$/s;
const FENCE = /^([ \t]*)(`{3,}(?=[^`]*$)|~{3,})(.*)$/s;
/** Only at either end: "Add a `name` (optional) field" is required work. */
const OPTIONAL = /^\(optional\)|\(optional\)[.*_\s]*$/i;

/**
 * For each line, whether it is inside a fence or a comment. A line scanner rather than a markdown parser, because
 * this runs around every turn, and because a fence left open in one task must not hide the tasks after it.
 */
function literalLines(lines: readonly string[]): boolean[] {
  let open: { indented: boolean; closes(line: string): boolean } | undefined;
  return lines.map((line) => {
    if (open?.indented && /^\S/.test(line) && !open.closes(line)) open = undefined;
    if (open) {
      if (open.closes(line)) open = undefined;
      return true;
    }
    const indented = /^[ \t]/.test(line);
    const marker = FENCE.exec(line)?.[2];
    if (marker) open = { indented, closes: (next) => /^\s*(`+|~+)\s*$/.test(next) && next.includes(marker) };
    else if (/^\s*<!--/.test(line) && !line.includes('-->'))
      open = { indented, closes: (next) => next.includes('-->') };
    return open !== undefined;
  });
}

export function parseChecklist(text: string): ChecklistTask[] {
  const lines = text.split('\n');
  const literal = literalLines(lines);
  const tasks: ChecklistTask[] = [];
  let current: ChecklistTask | undefined;
  lines.forEach((line, index) => {
    const [, , mark, star, words] = (!literal[index] && BOX.exec(line)) || [];
    if (mark && words?.trim()) {
      const optional = Boolean(star) || OPTIONAL.test(words);
      current = { text: words.trim(), done: /x/i.test(mark), optional, block: line };
      tasks.push(current);
    } else if (/^\S/.test(line)) current = undefined;
    else if (current) current.block += `\n${line}`;
  });
  return tasks.map((task) => ({ ...task, block: task.block.trimEnd() }));
}

export function readChecklist(path: string): ChecklistTask[] {
  return parseChecklist(readTextIfPresent(path) ?? '');
}

/** Turns the boxes in a piece of text into plain bullets, so that they are not taken for tasks. */
export function withoutBoxes(text: string): string {
  const lines = text.split('\n');
  const literal = literalLines(lines);
  const plain = (_: string, bullet: string, mark: string, __: string, words = ''): string =>
    `${bullet}${/x/i.test(mark) ? '(done)' : '(to do)'} ${words}`;
  return lines.map((line, index) => (literal[index] ? line : line.replace(BOX, plain))).join('\n');
}

/** A task's first line, less its bullet. */
export function taskLine({ text, done, optional }: Omit<ChecklistTask, 'block'>): string {
  return `[${done ? 'x' : ' '}] ${text}${optional && !OPTIONAL.test(text) ? ' (optional)' : ''}`;
}

export function openTasks(tasks: readonly ChecklistTask[]): ChecklistTask[] {
  return tasks.filter((task) => !task.done && !task.optional);
}

const EXCUSE = String.raw`(?:skip(?:ped|ping)|n/a|deferred|won['’]?t (?:do|fix)|cancell?ed|not (?:done|possible|needed|applicable|implemented))\b`;
/** Struck out, or with an excuse as a label or a note. "List the skipped tests" is an ordinary task. */
const SKIPPED = new RegExp(
  String.raw`^[*_]*(?:~~|<(?:s|del)>)|^[*_]*${EXCUSE}[*_]*(?::| [-–—] )|(?:[([]|(?: -+|[–—]|<!--) )[*_]*${EXCUSE}(?=[*_]*(?:$|[)\]:,;.]| [-–—]| (?:because|since|as|due|for|in|to|until|here)\b))`,
  'i',
);

/** Ticked, in words that say that the work was not done. */
export const isTickedAsSkipped = ({ done, text }: ChecklistTask): boolean =>
  done && SKIPPED.test(text.replace(/`[^`]*`/g, ''));

export function countTasks(tasks: readonly ChecklistTask[]): TaskCounts {
  return { open: openTasks(tasks).length, done: tasks.filter((task) => task.done).length };
}

export interface ChecklistChange {
  ticked: ChecklistTask[];
  /** Open tasks that were deleted, commented out or marked optional. */
  vanished: ChecklistTask[];
}

export function compareChecklists(before: readonly ChecklistTask[], after: readonly ChecklistTask[]): ChecklistChange {
  const byText = new Map<string, ChecklistTask[]>();
  for (const task of after) byText.set(task.text, [...(byText.get(task.text) ?? []), task]);
  const exact = before.map((task) => byText.get(task.text)?.shift());
  const unmatched = new Set([...byText.values()].flat());
  const change: ChecklistChange = { ticked: [], vanished: [] };
  before.forEach((task, index) => {
    const now = exact[index] ?? [...unmatched].find((other) => isRewording(task.text, other.text));
    if (now) unmatched.delete(now);
    if (task.done) return;
    if (now?.done) change.ticked.push(task);
    else if (!task.optional && (!now || now.optional)) change.vanished.push(task);
  });
  return change;
}

/** Agents add notes to a task's line and tidy its wording; that is still the same task. */
function isRewording(original: string, candidate: string): boolean {
  const words = (text: string): string =>
    ` ${text
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, ' ')
      .trim()} `;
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
  // Inside a fence or a comment they would still be hidden, which nothing can do at the top of the file.
  return isBack ? restored.slice(1) : `${lost.map((task) => task.block).join('\n')}\n\n${text}`;
}
