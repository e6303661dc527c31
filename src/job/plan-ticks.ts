// A tick in a plan file is progress, not a change of plan.
import { join } from 'node:path';
import { readTextIfPresent } from '../system/files.js';
import { hashOf } from '../system/text.js';
import type { Job } from './job.js';
import { GUIDE_FILES } from './layout.js';

const BOX = /^([ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]*)?)\[ *([xX✓✔]?) *\]/;

/** The same for texts that differ only in their ticks. */
export const planHashOf = (text: string): string => hashOf(text.trimEnd().replace(new RegExp(BOX, 'gm'), '$1[ ]'));

/** True for a ticked box, false for an open one, and nothing for any other line. */
export function tickOn(line = ''): boolean | undefined {
  const mark = BOX.exec(line)?.[2];
  return mark === undefined ? undefined : mark !== '';
}

/** Whether a text is the plan that a job has, whatever has been ticked in it since. */
export function isPlanOf({ dir, source }: Job, text: string): boolean {
  if (hashOf(text) === source?.hash) return true;
  const own = readTextIfPresent(join(dir, GUIDE_FILES.spec));
  return own !== undefined && planHashOf(own) === planHashOf(text);
}
