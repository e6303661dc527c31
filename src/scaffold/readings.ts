// Stores how a plan was read. A model's reading is then paid for once, and an update knows what the job was made from.
import { join } from 'node:path';
import fs from 'fs-extra';
import { z } from 'zod';
import type { JobPlace } from '../job/job.js';
import { READING_FILE, readingCacheFile } from '../job/layout.js';
import { planHashOf } from '../job/plan-ticks.js';
import type { Render } from '../job/templates.js';
import { linesToRead, parsePlan } from '../plan/parse.js';
import type { Plan } from '../plan/plan.js';
import { checkReading } from '../plan/reading/faults.js';
import { type Reading, readingSchema } from '../plan/reading/reading.js';
import { ticksIn, withTicks } from '../plan/reading/ticks.js';
import { UserError } from '../system/errors.js';
import { writeAtomic } from '../system/files.js';
import { ignoreHomeDir } from './home-dir.js';
import { projectFacts } from './project-facts.js';
import type { Source } from './source.js';

const recordSchema = z.object({
  /** The hash of the plan's text, without its ticks and its front matter. */
  hash: z.string(),
  /** The user's --phases-at. */
  phasesAt: z.string().optional(),
  /**
   * A model's reading. `ticked` has the lines that were ticked then. With no `reading` and no `phasesAt`, the reading
   * was rough.
   */
  reading: readingSchema.optional(),
  ticked: z.array(z.number()).optional(),
});
export type ReadingRecord = z.infer<typeof recordSchema>;

export interface ReadPlan {
  plan: Plan;
  /** Missing for a plan whose structure is clear without a model or --phases-at. */
  record?: ReadingRecord;
}

/** The phases and tasks of the job that an edited plan already has. */
export type EarlierTasks = { title: string; tasks: string[] }[];

const readingHashOf = ({ text }: Source): string => planHashOf(linesToRead(text).join('\n'));
export const isRough = (record?: ReadingRecord): boolean => record !== undefined && !record.reading && !record.phasesAt;

export const UNREAD_FIX =
  'Try again, or say which headings are the phases: `ralphss scaffold PLAN --update --phases-at LINE`.';

const recordIn = (path: string): ReadingRecord | undefined =>
  recordSchema.safeParse(fs.readJsonSync(path, { throws: false })).data;
export const recordOfJob = ({ dir }: JobPlace): ReadingRecord | undefined => recordIn(join(dir, READING_FILE));

export function recordOf(source: Source, reading: Reading): ReadingRecord {
  return { hash: readingHashOf(source), reading, ticked: ticksIn(linesToRead(source.text)) };
}

export function keepReading(root: string, record: ReadingRecord): void {
  ignoreHomeDir(root);
  writeAtomic(readingCacheFile(root, record.hash), JSON.stringify(record));
}

/** Checks a reading that the user, or the user's agent, has supplied. */
export function handedReading(source: Source, answer: Source): ReadingRecord {
  const { reading, faults } = checkReading(answer.text, linesToRead(source.text));
  if (reading) return recordOf(source, reading);
  throw new UserError(
    `${answer.name} does not fit ${source.name}:\n${faults.map((fault) => `  ${fault}`).join('\n')}`,
    'Correct those faults in the reading, and run the command again.',
  );
}

/**
 * Reads a plan as a record says. The record comes from a file, which may be edited, so its reading is checked again.
 */
export function readAsRecorded(source: Source, root: string, record: Partial<ReadingRecord> = {}): ReadPlan {
  const { phasesAt, ticked = [] } = record;
  const lines = record.reading && record.hash === readingHashOf(source) ? linesToRead(source.text) : undefined;
  const checked = lines && checkReading(JSON.stringify(record.reading), lines).reading;
  const reading = checked && withTicks(checked, ticked, lines);
  const plan = parsePlan(source.text, { name: source.name, phasesAt, reading, ...projectFacts(root) });
  if (reading) return { plan, record: recordOf(source, reading) };
  if (phasesAt) return { plan, record: { hash: planHashOf(source.text), phasesAt } };
  return { plan, record: plan.reading === 'rough' ? { hash: readingHashOf(source) } : undefined };
}

/** The best reading that needs no model call: the given reading, else the plan's structure, else a cached reading. */
export function readPlan(source: Source, root: string, given?: Partial<ReadingRecord>): ReadPlan {
  const read = readAsRecorded(source, root, given);
  const kept = read.record && isRough(read.record) && recordIn(readingCacheFile(root, read.record.hash));
  return kept ? readAsRecorded(source, root, kept) : read;
}

export interface ReadingRequest {
  earlier?: EarlierTasks;
  /** For a second attempt: the model's previous answer, and what was wrong with that answer. */
  answer?: string;
  faults?: string[];
}

export function readingPrompt(
  render: Render,
  { text }: Source,
  { earlier, answer, faults }: ReadingRequest = {},
): string {
  const numbered = linesToRead(text)
    .map((line, at) => `${at + 1}|${line}`)
    .join('\n')
    .replace(/\n\d+\|$/, '');
  return render('reading/read', { numbered, earlier, answer, faults });
}
