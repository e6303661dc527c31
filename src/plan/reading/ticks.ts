// A tick is progress, not a change of plan, so it needs no new reading.
import { tickOn } from '../../job/plan-ticks.js';
import { linesIn, type Reading, type ReadTask } from './reading.js';

/** The numbers of the lines that have a ticked box, counted from 1. */
export const ticksIn = (lines: readonly string[]): number[] =>
  lines.flatMap((line, at) => (tickOn(line) ? at + 1 : []));

/**
 * Updates a reading for boxes that were ticked or unticked since. `ticked` lists the lines that were ticked when the
 * model read.
 */
export function withTicks(reading: Reading, ticked: readonly number[], lines: readonly string[]): Reading {
  const seen = new Set(ticked);
  const today = (task: ReadTask): ReadTask => {
    const boxes = linesIn(task.lines).filter((line) => tickOn(lines[line - 1]) !== undefined);
    const changed = boxes.filter((line) => tickOn(lines[line - 1]) !== seen.has(line));
    if (changed.length === 0) return task;
    // A box that is indented further is a detail of the box above it.
    const indentOf = (line: number): number => lines[line - 1]?.search(/\S/) ?? 0;
    const outer = boxes.filter((line) => indentOf(line) <= indentOf(boxes[0] ?? line));
    if (changed.some((line) => seen.has(line))) return task.state === 'done' ? { ...task, state: 'open' } : task;
    return outer.every((line) => tickOn(lines[line - 1])) ? { ...task, state: 'done' } : task;
  };
  return { ...reading, phases: reading.phases.map((phase) => ({ ...phase, tasks: phase.tasks.map(today) })) };
}
