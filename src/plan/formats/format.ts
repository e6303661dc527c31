import type { Sketch } from '../plan.js';

export interface FormatOptions {
  /** The title to use if the plan has none. */
  name: string;
  phasesAt?: string;
}

/** One planner's way of writing a plan. The text has no byte order mark, and its lines end in `\n`. */
export interface Format {
  name: string;
  /**
   * Whether the text is in this format. It must not throw, and should accept a broken file, so that `read` can explain
   * the fault.
   */
  owns(text: string, fileName: string): boolean;
  read(text: string, options: FormatOptions): Sketch;
}

/** The lines of a text, with every line of a code fence made blank. */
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
