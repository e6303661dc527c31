// Ticks the boxes of the user's own plan file. No other byte of the file changes.
import { resolve } from 'node:path';
import fs from 'fs-extra';
import { checkboxOn } from '../job/checkbox.js';
import { type ChecklistTask, readChecklist } from '../job/checklist.js';
import { findTask } from '../job/checklist-changes.js';
import type { Job } from '../job/job.js';
import { isPlanOf, planHashOf, tickOn } from '../job/plan-ticks.js';
import { decode } from '../system/encoding.js';
import { UserError } from '../system/errors.js';
import { isFile, writeAtomic } from '../system/files.js';
import { keyOfText, lineKeysOf } from './update/wording.js';

type Choice = (phase: string, task: ChecklistTask) => boolean;

export function planFileOf({ root, source }: Job): string | undefined {
  const path = source && resolve(root, source.path);
  return path && isFile(path) ? fs.realpathSync(path) : undefined;
}

/** The lines, from 0, that hold the chosen tasks and their steps. */
async function linesOf(job: Job, text: string, isChosen: Choice, isTicked: boolean): Promise<number[]> {
  // The markdown parser is slow to load, and most commands never need it.
  const { readPlan, recordOfJob } = await import('./readings.js');
  const { phases } = readPlan({ name: job.source?.path ?? '', text }, job.root, recordOfJob(job)).plan;
  const [lines, isUnedited] = [text.split('\n'), isPlanOf(job, text)];
  const starts = phases.flatMap(({ tasks }) => tasks.map(({ line }) => line));
  const unmatched = new Set(job.phases);
  return phases.flatMap((planned) => {
    const own = [...unmatched].find(({ name, fromPlan = name, title }) =>
      isUnedited ? fromPlan === planned.name : title === planned.title,
    );
    if (own) unmatched.delete(own);
    const listed = own ? readChecklist(own.checklist) : [];
    const chosen = planned.tasks.map(({ line, text: words, details }) => {
      const twin = listed.find((one) => keyOfText(one.text) === keyOfText(words));
      const task = twin ?? (isUnedited ? findTask(listed, words) : undefined);
      if (!own || !task || !isChosen(own.name, listed.splice(listed.indexOf(task), 1)[0] as ChecklistTask)) return [];
      // A step that the user has added since is not done, and an optional one may not be.
      const steps = lineKeysOf(details).filter((key) => isUnedited || lineKeysOf(task.block).includes(key));
      const isStep = (source: string): boolean =>
        steps.includes(lineKeysOf(source)[0] ?? '') && !/\]\\?\* |\(optional\)/i.test(source);
      const end = Math.min(lines.length + 1, ...starts.filter((start) => start > line));
      return lines
        .slice(line - 1, end - 1)
        .flatMap((source, at) => (line > 0 && (at === 0 || isStep(source)) ? line - 1 + at : []));
    });
    // In Kiro's plans a phase has a box too, which is ticked when all of its required tasks are.
    const isWhole = isTicked ? planned.tasks.every(({ optional }, at) => optional || chosen[at]?.length) : true;
    const heading =
      isWhole && chosen.flat().length > 0 && planned.line > 0 && !starts.includes(planned.line)
        ? [planned.line - 1]
        : [];
    return [...heading, ...chosen.flat()];
  });
}

/** The bytes of a plan file, with the boxes of the chosen tasks ticked or open. */
export async function withBoxes(job: Job, bytes: Buffer, isChosen: Choice, isTicked: boolean): Promise<Buffer> {
  const text = decode(bytes);
  const source = text.split('\n');
  if (!source.some((line) => tickOn(line) === !isTicked)) return bytes;
  const chosen = await linesOf(job, text, isChosen, isTicked).catch((error) => {
    // The user is in the middle of an edit, and the plan cannot be read.
    if (error instanceof UserError) return [];
    throw error;
  });
  // Latin-1 gives each byte one character, so it writes back exactly what it read.
  const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf16le' : 'latin1';
  const lines = bytes.toString(encoding).split(/(?<=\n|\r(?!\n))/);
  for (const at of chosen)
    if (tickOn(source[at]) === !isTicked) lines[at] = lines[at]?.replace(/\[[^\]]*\]/, isTicked ? '[x]' : '[ ]') ?? '';
  const result = Buffer.from(lines.join(''), encoding);
  return planHashOf(decode(result)) === planHashOf(text) ? result : bytes;
}

/** Resolves to the words of each line that has changed, or with `isDryRun` would change. */
export async function setPlanBoxes(job: Job, isChosen: Choice, isTicked: boolean, isDryRun = false): Promise<string[]> {
  const path = planFileOf(job);
  const mode = path ? fs.statSync(path).mode : 0;
  if (!path || !(mode & 0o200)) return [];
  const bytes = fs.readFileSync(path);
  const changed = await withBoxes(job, bytes, isChosen, isTicked);
  // The user may have saved the file while it was being read.
  if (changed.equals(bytes) || !fs.readFileSync(path).equals(bytes)) return [];
  if (!isDryRun) writeAtomic(path, changed, mode);
  const old = decode(bytes).split('\n');
  return decode(changed)
    .split('\n')
    .flatMap((line, at) => (line === old[at] ? [] : (checkboxOn(line)?.text.trim() ?? line)));
}

export const untickInPlan = (job: Job, phase: string, tasks: readonly string[]): Promise<string[]> =>
  setPlanBoxes(job, (name, { text }) => name === phase && tasks.includes(text), false);
