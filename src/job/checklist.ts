import { readTextIfPresent } from '../system/files.js';
import { checkboxOn } from './checkbox.js';

export interface ChecklistTask {
  text: string;
  done: boolean;
  /** An optional task does not hold its phase open. */
  optional: boolean;
  /** A parked task waits for a person, and a skipped one will not be done. No turn is spent on either. */
  aside?: 'parked' | 'skipped';
  /** Counts from 0. */
  line: number;
  /** The task's line and the indented lines under it, as they stand in the file. */
  block: string;
}

export interface TaskCounts {
  open: number;
  done: number;
  skipped?: number;
}

export const MARKS = { open: ' ', done: 'x', parked: '?', skipped: '>' } as const;
export type TaskState = keyof typeof MARKS;

const FENCE = /^([ \t]*)(`{3,}(?=[^`]*$)|~{3,})(.*)$/s;
/** "(optional)" counts only at either end, because "Add a `name` (optional) field" is required work. */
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
    const box = literal[index] ? undefined : checkboxOn(line);
    if (box?.isWellFormed && box.text.trim()) {
      const optional = box.optional || OPTIONAL.test(box.text.trim());
      const aside = (['parked', 'skipped'] as const).find((state) => MARKS[state] === box.mark);
      current = { text: box.text.trim(), done: box.done, optional, aside, line: index, block: line };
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
  const plain = (line: string): string => {
    const box = checkboxOn(line);
    return box?.isWellFormed
      ? `${box.lead}${box.done ? '(done)' : '(to do)'} ${box.text.replace(/^[ \t]+/, '')}`
      : line;
  };
  return lines.map((line, index) => (literal[index] ? line : plain(line))).join('\n');
}

/** A task's first line, without its bullet. */
export function taskLine(task: Omit<ChecklistTask, 'block' | 'line'>): string {
  const { text, optional } = task;
  return `[${MARKS[stateOf(task)]}] ${text}${optional && !OPTIONAL.test(text) ? ' (optional)' : ''}`;
}

export const stateOf = ({ done, aside }: Pick<ChecklistTask, 'done' | 'aside'>): TaskState =>
  done ? 'done' : (aside ?? 'open');

/** The tasks that a turn can be spent on. */
export function openTasks(tasks: readonly ChecklistTask[]): ChecklistTask[] {
  return tasks.filter((task) => stateOf(task) === 'open' && !task.optional);
}

export function tasksThatAre(state: TaskState, { checklist }: { checklist: string }): ChecklistTask[] {
  return readChecklist(checklist).filter((task) => stateOf(task) === state);
}

const EXCUSE = String.raw`(?:skip(?:ped|ping)|n/a|deferred|won['’]?t (?:do|fix)|cancell?ed|not (?:done|possible|needed|applicable|implemented))\b`;
/** Struck out, or with an excuse as a label or a note. "List the skipped tests" is an ordinary task. */
const SKIPPED = new RegExp(
  String.raw`^[*_]*(?:~~|<(?:s|del)>)|^[*_]*${EXCUSE}[*_]*(?::| [-–—] )|(?:[([]|(?: -+|[–—]|<!--) )[*_]*${EXCUSE}(?=[*_]*(?:$|[)\]:,;.]| [-–—]| (?:because|since|as|due|for|in|to|until|here)\b))`,
  'i',
);

/** Whether a task is ticked although its words say that the work was not done. */
export const isTickedAsSkipped = ({ done, text }: ChecklistTask): boolean =>
  done && SKIPPED.test(text.replace(/`[^`]*`/g, ''));

/** A parked task is still to do, so it counts as open. */
export function countTasks(tasks: readonly ChecklistTask[]): TaskCounts {
  const count = (state: TaskState): number => tasks.filter((task) => stateOf(task) === state).length;
  const skipped = count('skipped');
  return { open: openTasks(tasks).length + count('parked'), done: count('done'), ...(skipped > 0 && { skipped }) };
}
