// Checks a model's reading against the plan's text. A reading with any fault is not used.
import { z } from 'zod';
import { errorMessage, UserError } from '../../system/errors.js';
import { clip, listSome, oneLine } from '../../system/text.js';
import { jsonIn, linesIn, linksOf, type Range, type ReadCheck, type Reading, readingSchema } from './reading.js';

/** A command may go on over this many lines, after a backslash or inside a wrapped code span. */
const LONGEST_COMMAND_LINES = 12;

const hasText = (line = ''): boolean => /[\p{L}\p{N}]/u.test(line);

/** Writes line numbers in the form "3-5, 9". */
function asRanges(lines: readonly number[]): string {
  const ranges: Range[] = [];
  for (const line of lines) {
    const last = ranges.at(-1);
    if (last?.[1] === line - 1) last[1] = line;
    else ranges.push([line, line]);
  }
  return listSome(
    ranges.map(([first, last]) => (first === last ? `${first}` : `${first}-${last}`)),
    60,
  );
}

function lineFaults({ phases, context, manual, leftOut }: Reading, lines: readonly string[]): string[] {
  const tasks = phases.flatMap((phase) => phase.tasks);
  const ranges = [
    ...tasks.flatMap((task) => task.lines),
    ...phases.flatMap((phase) => phase.context),
    ...context,
    ...manual,
    ...leftOut.map((part) => part.lines),
  ];
  const impossible = ranges.filter(([first, last]) => first > last || last > lines.length);
  if (impossible.length > 0) return impossible.map((range) => `[${range.join(', ')}] is no range of the plan's lines.`);
  const uses = new Uint32Array(lines.length + 1);
  for (const [first, last] of ranges) for (let line = first; line <= last; line++) uses[line] = (uses[line] ?? 0) + 1;
  const where = (isWrong: (count: number) => boolean): string =>
    asRanges(lines.flatMap((text, at) => (hasText(text) && isWrong(uses[at + 1] ?? 0) ? at + 1 : [])));
  const [missed, doubled] = [where((count) => count === 0), where((count) => count > 1)];
  return [
    ...(missed ? [`These lines are in no range: ${missed}.`] : []),
    ...(doubled ? [`These lines are in more than one range: ${doubled}.`] : []),
    ...tasks.flatMap((task) =>
      linesIn(task.lines).some((line) => hasText(lines[line - 1]))
        ? []
        : `The task "${task.title}" has no line with text.`,
    ),
  ];
}

/** Whether the command begins on the line that the reading gives, and neither begins nor ends inside a word. */
function standsOnItsLine({ line, command }: ReadCheck, lines: readonly string[]): boolean {
  const flat = (text: string): string => oneLine(text.replace(/\\\n/g, ' ').replaceAll('\\|', '|'));
  const [wanted, text] = [flat(command), flat(lines.slice(line - 1, line + LONGEST_COMMAND_LINES).join('\n'))];
  const lineEnd = flat(lines[line - 1] ?? '').length;
  for (let at = text.indexOf(wanted); at !== -1 && at < lineEnd; at = text.indexOf(wanted, at + 1))
    if (!/[\w/-]$/.test(text.slice(0, at)) && !/^([\w/-]|[.:]\w)/.test(text.slice(at + wanted.length))) return true;
  return false;
}

function checkFaults({ phases, checks, leftOut }: Reading, lines: readonly string[]): string[] {
  return [...phases.flatMap((phase) => phase.checks), ...checks].flatMap((check) => {
    const { line, command, dir } = check;
    const named = `The command \`${clip(oneLine(command), 100)}\``;
    if (!standsOnItsLine(check, lines)) return `${named} does not stand on line ${line} word for word.`;
    if (leftOut.some(({ lines: [first, last] }) => first <= line && line <= last))
      return `${named} is on line ${line}, which is left out.`;
    const isNamed =
      !dir || (/^[\w.@][\w./@-]*$/.test(dir) && !dir.includes('..') && lines.some((text) => text.includes(dir)));
    return isNamed ? [] : `${named} has the dir "${dir}", which is no folder of the project that the plan names.`;
  });
}

function orderFaults(reading: Reading): string[] {
  const { phases } = reading;
  const unknown = phases.filter(({ dependsOn = [] }) => dependsOn.some((position) => position > phases.length));
  if (unknown.length > 0)
    return unknown.map(({ title }) => `"${title}" depends on a phase that the reading does not have.`);
  try {
    linksOf(reading);
    return [];
  } catch (error) {
    if (error instanceof UserError) return [error.message];
    throw error;
  }
}

/** The reading in an answer, or else all that is wrong with it. */
export function checkReading(answer: string, lines: readonly string[]): { reading?: Reading; faults: string[] } {
  let data: unknown;
  try {
    data = JSON.parse(jsonIn(answer));
  } catch (error) {
    return { faults: [`The answer does not end with a block of valid JSON: ${oneLine(errorMessage(error))}.`] };
  }
  const parsed = readingSchema.safeParse(data);
  if (!parsed.success)
    return {
      faults: parsed.error.issues.slice(0, 20).map(({ path, message }) => `${z.core.toDotPath(path)}: ${message}.`),
    };
  const faults = [...lineFaults(parsed.data, lines), ...checkFaults(parsed.data, lines), ...orderFaults(parsed.data)];
  return faults.length > 0 ? { faults } : { reading: parsed.data, faults };
}
