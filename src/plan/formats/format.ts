import type { Plan } from '../plan.js';

export interface FormatOptions {
  /** The title of a plan that has none. */
  name: string;
  phasesAt?: string;
}

/** One planner's way of writing a plan. The text has no byte order mark, and its lines end in `\n`. */
export interface Format {
  name: string;
  /** Never throws: a broken file is still its format's, so that the error can speak of that format. */
  owns(text: string, fileName: string): boolean;
  read(text: string, options: FormatOptions): Plan;
}

/** The lines, with those of code fences blank. */
export function unfenced(text: string): string[] {
  let open = '';
  return text.split('\n').map((line) => {
    const [, mark = '', info = ''] = /^\s*(`{3,}|~{3,})([^`]*)$/.exec(line) ?? [];
    if (!open && !mark) return line;
    if (!open) open = mark;
    else if (mark.startsWith(open) && info.trim() === '') open = '';
    return '';
  });
}
