// The grammar of a markdown checkbox, for plans and for a job's checklists alike.

/** The source of a pattern for a list item's marker, such as `-` or `1.` */
export const BULLET: string = String.raw`(?:[-*+]|\d+[.)])`;

const CHECKBOX = new RegExp(
  String.raw`^([ \t>]*(?:${BULLET}[ \t]*)?)(\[ *(?:([xX✓✔~?>/-]) *)?\](\\?\*(?!\S))?)(.*)`,
  's',
);

export interface Checkbox {
  /** The indent, quote marks and bullet before the box. */
  lead: string;
  /** The character between the brackets. It is empty for an open box. */
  mark: string;
  done: boolean;
  /** A star and a space follow the box, which is how Kiro marks an optional task. */
  optional: boolean;
  /** All that follows the box, with its leading space. */
  text: string;
  /** The line has the exact form `- [x] text`. A checklist requires that form, while a plan may have slips in it. */
  isWellFormed: boolean;
}

/** Reads the checkbox that opens a line, if there is one. */
export function checkboxOn(line: string): Checkbox | undefined {
  const [, lead = '', box, mark = '', star, text = ''] = CHECKBOX.exec(line) ?? [];
  if (!box) return undefined;
  const isListItem = /^[ \t]*[^\s>]{1,10}[ \t]+$/.test(lead);
  const isWellFormed = isListItem && /^\[[^✓✔/]\]\*?$/.test(box) && /^([ \t]|$)/.test(text);
  return { lead, mark, done: /[xX✓✔]/.test(mark), optional: Boolean(star), text, isWellFormed };
}
