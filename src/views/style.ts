import picocolors from 'picocolors';
import { printable } from '../system/text.js';

type Tone = 'plain' | 'dim' | 'bold' | 'good' | 'warn' | 'bad';

export interface Line {
  text: string;
  tone?: Tone;
  /** Cut to the terminal's width rather than wrapped. */
  brief?: boolean;
}

export function isTerminal(stream: NodeJS.WriteStream = process.stdout): boolean {
  const { CI, TERM } = process.env;
  return Boolean(stream.isTTY) && TERM !== 'dumb' && !(CI && CI !== 'false' && CI !== '0');
}

function hasColor(stream: NodeJS.WriteStream = process.stdout): boolean {
  return isTerminal(stream) && !process.env.NO_COLOR;
}

/**
 * GitHub's runner treats a line that begins with `::` or contains `##[` as a command, and an agent may quote such a
 * line.
 */
const withoutWorkflowCommands = (text: string): string =>
  process.env.GITHUB_ACTIONS ? text.replace(/^(\s*:)(?=:)|(##)(?=\[)/gm, '$&\u200b') : text;

/** Makes text safe for a terminal, then colours it. */
export function paint({ text, tone = 'plain' }: Line, stream?: NodeJS.WriteStream): string {
  const { dim, bold, green, yellow, red } = picocolors.createColors(hasColor(stream));
  const brush = { plain: String, dim, bold, good: green, warn: yellow, bad: red }[tone];
  return withoutWorkflowCommands(printable(text)).replace(/[^\n]+/g, (line) => brush(line));
}

export function print(lines: readonly (Line | string)[]): void {
  process.stdout.write(lines.map((line) => `${paint(typeof line === 'string' ? { text: line } : line)}\n`).join(''));
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

export function indented(text: string, prefix = '  '): string {
  return text.replace(/^(?=.)/gm, prefix);
}
