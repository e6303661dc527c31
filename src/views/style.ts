import picocolors from 'picocolors';
import { printable } from '../system/text.js';

type Tone = 'plain' | 'dim' | 'bold' | 'good' | 'warn' | 'bad';

export interface Line {
  text: string;
  tone?: Tone;
  /** Cut to the terminal's width rather than wrapped. */
  brief?: boolean;
}

/** Text in any nesting. `false` and `undefined` stand for a line that is left out. */
export type Lines = Line | string | false | undefined | readonly Lines[];

export const dim = (text: string): Line => ({ text, tone: 'dim' });
export const bold = (text: string): Line => ({ text, tone: 'bold' });
export const good = (text: string): Line => ({ text, tone: 'good' });
export const warn = (text: string): Line => ({ text, tone: 'warn' });
export const bad = (text: string): Line => ({ text, tone: 'bad' });
export const brief = (line: Line): Line => ({ ...line, brief: true });

export const warningLines = (warnings: readonly string[]): Line[] => warnings.map((warning) => warn(`! ${warning}`));

export function flatten(lines: Lines): Line[] {
  if (typeof lines === 'string') return [{ text: lines }];
  if (!lines) return [];
  return 'text' in lines ? [lines] : lines.flatMap(flatten);
}

export function isTerminal(stream: NodeJS.WriteStream = process.stdout): boolean {
  const { CI, TERM } = process.env;
  return Boolean(stream.isTTY) && TERM !== 'dumb' && !(CI && CI !== 'false' && CI !== '0');
}

/**
 * GitHub's runner treats a line that begins with `::` or contains `##[` as a command, and an agent may quote such a
 * line.
 */
const withoutWorkflowCommands = (text: string): string =>
  process.env.GITHUB_ACTIONS ? text.replace(/^(\s*:)(?=:)|(##)(?=\[)/gm, '$&\u200b') : text;

/** Makes text safe for a terminal, then colours it. */
export function paint(lines: Lines, stream?: NodeJS.WriteStream): string {
  const colors = picocolors.createColors(isTerminal(stream) && !process.env.NO_COLOR);
  const brushes = { ...colors, plain: String, good: colors.green, warn: colors.yellow, bad: colors.red };
  const painted = flatten(lines).map(({ text, tone = 'plain' }) =>
    withoutWorkflowCommands(printable(text)).replace(/[^\n]+/g, (line) => brushes[tone](line)),
  );
  return painted.join('\n');
}

function write(stream: NodeJS.WriteStream, lines: Lines): void {
  if (flatten(lines).length > 0) stream.write(`${paint(lines, stream)}\n`);
}

export const print = (...lines: Lines[]): void => write(process.stdout, lines);

/** Prints to standard error, so that the output of `--json` stays clean. */
export const tell = (...lines: Lines[]): void => write(process.stderr, lines);

/** Shows a summary. Its last paragraph is the next step, and stands outside the frame so that it can be copied. */
export async function showParagraphs(title: string | undefined, all: readonly Lines[]): Promise<void> {
  const paragraphs = all.filter((lines) => flatten(lines).length > 0);
  if (!isTerminal()) return print(title || undefined, ...paragraphs.map((lines) => ['', lines]));
  const { intro, log, outro } = await import('@clack/prompts');
  if (title) intro(paint(bold(title)));
  for (const paragraph of paragraphs.slice(0, -1)) log.message(paint(paragraph));
  outro(paint(paragraphs.at(-1)));
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

export function indented(text: string, prefix = '  '): string {
  return text.replace(/^(?=.)/gm, prefix);
}
