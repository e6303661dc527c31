// A tick in a plan file is progress, not a change of plan.
import { join } from 'node:path';
import { readTextIfPresent } from '../system/files.js';
import { hashOf } from '../system/text.js';
import { checkboxOn } from './checkbox.js';
import type { Job } from './job.js';
import { GUIDE_FILES } from './layout.js';

/** Writes a ticked or open box as `[ ]`, and leaves any other line as it is. */
const unticked = (line: string): string => (tickOn(line) === undefined ? line : line.replace(/\[.*?\]/, '[ ]'));

/** Two texts that differ only in their ticks have the same hash. */
export const planHashOf = (text: string): string => hashOf(text.trimEnd().replace(/^.+/gm, unticked));

/** True for a ticked box, false for an open box, and undefined for any other line. */
export function tickOn(line = ''): boolean | undefined {
  const box = checkboxOn(line);
  return box && (box.done || box.mark === '') ? box.done : undefined;
}

/** Whether a text is the plan that a job was made from, ignoring any boxes that were ticked since. */
export function isPlanOf({ dir, source }: Job, text: string): boolean {
  if (hashOf(text) === source?.hash) return true;
  const own = readTextIfPresent(join(dir, GUIDE_FILES.spec));
  return own !== undefined && planHashOf(own) === planHashOf(text);
}
