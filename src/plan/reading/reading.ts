// A model's reading of a plan. It holds line numbers and titles, and none of the plan's text.
import { z } from 'zod';
import { linkPhases } from '../markdown/labels.js';

const line = z.int().min(1);
const range = z.tuple([line, line]);
const listOf = <Item extends z.ZodType>(item: Item): z.ZodDefault<z.ZodArray<Item>> => z.array(item).default([]);
const title = z.string().trim().min(1);
/** `dir` is the folder to run the command in, if the plan names that folder on another line. */
const check = z.object({ line, command: title, dir: z.string().optional() });

const task = z.object({
  title,
  lines: z.array(range).min(1),
  state: z.enum(['open', 'done', 'optional', 'person']).default('open'),
});

const phase = z.object({
  title,
  dependsOn: z.array(line).optional(),
  context: listOf(range),
  tasks: z.array(task).min(1),
  checks: listOf(check),
});

export const readingSchema = z.object({
  phases: listOf(phase),
  checks: listOf(check),
  context: listOf(range),
  /** What a person is to look at once the work is done. */
  manual: listOf(range),
  leftOut: listOf(z.object({ lines: range, why: title })),
});

export type Reading = z.infer<typeof readingSchema>;
export type ReadTask = z.infer<typeof task>;
export type ReadCheck = z.infer<typeof check>;
/** The first and the last line, from 1. */
export type Range = z.infer<typeof range>;

export const linesIn = (ranges: readonly Range[]): number[] =>
  ranges.flatMap(([first, last]) => Array.from({ length: last - first + 1 }, (_, at) => first + at));

/** For each phase, the indexes of the phases that it depends on. A cycle is an error. */
export const linksOf = ({ phases }: Reading): number[][] =>
  linkPhases(phases.map(({ title, dependsOn }) => ({ label: `"${title}"`, named: dependsOn?.map((at) => at - 1) })));

/** The JSON in a model's answer: its last fenced block, or else all from the first brace to the last. */
export function jsonIn(answer: string): string {
  const fenced = [...answer.matchAll(/^ *```\w*[ \r]*\n(\s*\{.*?)^ *```/gms)].at(-1)?.[1];
  return fenced ?? answer.slice(Math.max(0, answer.indexOf('{')), answer.lastIndexOf('}') + 1);
}
