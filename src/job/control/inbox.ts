// How other processes steer a job: small files that its run picks up. Only the run writes the journal.
import { join } from 'node:path';
import fs from 'fs-extra';
import { UserError } from '../../system/errors.js';
import { isDirectory, isFile, listDir, readTextIfPresent, unlessMissing, writeAtomic } from '../../system/files.js';
import type { Question } from '../journal/question.js';
import { LOGS_DIR } from '../layout.js';

export interface Message {
  id: string;
  text: string;
}

/** A change to the job itself. Only the process that holds the job's lock can carry it out. */
export type JobRequest =
  | { type: 'answer'; question: Question; text: string }
  /** `nth` tells tasks with the same text apart. With no task, the whole phase. */
  | { type: 'skip'; phase: string; task?: string; nth?: number }
  | { type: 'withdraw'; message: string };

export const ORDERS = ['pause', 'resume', 'stop', 'stop-now'] as const;
export type Order = (typeof ORDERS)[number];

const inbox = (jobDir: string, name = ''): string => join(jobDir, LOGS_DIR, 'inbox', name);
const [QUEUED, TAKEN, ORDER, REQUEST] = ['.txt', '.taken', '.order', '.request'];
let sent = 0;

/** Ids sort by the time at which they were made. */
const newId = (): string =>
  `${Date.now().toString(36)}${(sent++ % 1296).toString(36).padStart(2, '0')}${(process.pid % 36).toString(36)}`;

function entries(jobDir: string, suffix: string): Message[] {
  const names = listDir(inbox(jobDir)).filter((name) => name.endsWith(suffix));
  return names.sort().flatMap((name) => {
    const text = readTextIfPresent(inbox(jobDir, name));
    return text === undefined ? [] : { id: name.slice(0, -suffix.length), text };
  });
}

function checked(text: string): string {
  if (text.trim() === '' || text.includes('\0'))
    throw new UserError('The message has no text.', 'Say what the agent should know.');
  return text.trim();
}

export const queuedMessages = (jobDir: string): Message[] => entries(jobDir, QUEUED);

export function queueMessage(jobDir: string, text: string): string {
  const id = newId();
  writeAtomic(inbox(jobDir, id + QUEUED), checked(text));
  return id;
}

/**
 * The waiting messages and requests, by file name. If the inbox has been deleted, the `known` files are restored first.
 */
export function waitingOrRestored(jobDir: string, known: ReadonlyMap<string, string>): Map<string, string> {
  if (known.size > 0 && !isDirectory(inbox(jobDir)))
    for (const [name, text] of known) writeAtomic(inbox(jobDir, name), text);
  return new Map(
    [QUEUED, REQUEST].flatMap((suffix) => entries(jobDir, suffix).map(({ id, text }) => [id + suffix, text] as const)),
  );
}

export function queueRequest(jobDir: string, request: JobRequest): void {
  writeAtomic(inbox(jobDir, newId() + REQUEST), JSON.stringify(request));
}

export function queuedRequests(jobDir: string): (JobRequest & { id: string })[] {
  return entries(jobDir, REQUEST).map(({ id, text }) => ({ ...(JSON.parse(text) as JobRequest), id }));
}

export const removeRequest = (jobDir: string, id: string): void =>
  fs.rmSync(inbox(jobDir, id + REQUEST), { force: true });

/** Changes a message that the run has not taken yet. With no `text`, removes the message. */
export function reviseMessage(jobDir: string, id: string, text?: string): void {
  const replacement = text === undefined ? undefined : checked(text);
  const path = inbox(jobDir, id + QUEUED);
  // The run takes a message by renaming its file, so either that rename or this unlink succeeds, and never both.
  const wasQueued = /^\w+$/.test(id) && unlessMissing(() => fs.unlinkSync(path) ?? true);
  if (!wasQueued)
    throw new UserError(
      'That message is not queued. The agent may have it already.',
      '`ralphss say --list` shows the queued messages.',
    );
  if (replacement) writeAtomic(path, replacement);
}

/** Passes each message to `record`. After a crash halfway, the next run passes that message again. */
export function takeMessages(jobDir: string, record: (message: Message) => void): void {
  for (const { id } of queuedMessages(jobDir))
    unlessMissing(() => fs.renameSync(inbox(jobDir, id + QUEUED), inbox(jobDir, id + TAKEN)));
  for (const message of entries(jobDir, TAKEN)) {
    record(message);
    fs.rmSync(inbox(jobDir, message.id + TAKEN), { force: true });
  }
}

/** An order names its run, so that a stale order cannot stop the next run. */
export function sendOrder(jobDir: string, runId: string, order: Order): void {
  writeAtomic(inbox(jobDir, newId() + ORDER), `${runId} ${order}`);
}

export function takeOrders(jobDir: string, runId: string): Order[] {
  return entries(jobDir, ORDER).flatMap(({ id, text }) => {
    fs.rmSync(inbox(jobDir, id + ORDER), { force: true });
    return ORDERS.filter((order) => text === `${runId} ${order}`);
  });
}

const FRESH = 'fresh';
export const askForFreshContext = (jobDir: string): void => writeAtomic(inbox(jobDir, FRESH), '');
export const wantsFreshContext = (jobDir: string): boolean => isFile(inbox(jobDir, FRESH));
export const forgetFreshContext = (jobDir: string): void => fs.rmSync(inbox(jobDir, FRESH), { force: true });
