// What a person does with a job in the morning. Each rejects, with a `fix` on the error, where its command would fail.

import type { Job } from '../job/job.js';
import type { Redo, Undo } from '../job/journal/events.js';
import type { Pointer } from '../job/journal/pointer.js';
import type { Question } from '../job/journal/question.js';
import { loadJob } from '../job/load.js';
import type { Overview } from '../job/overview.js';
import { overviewOf } from '../job/overview.js';
import { settingsToday } from '../job/settings-today.js';
import { approvePhase } from '../run/changes/approve.js';
import { answerQuestion, listMessages, skipWork, withdrawMessage } from '../run/changes/ask.js';
import { redoWork } from '../run/changes/redo.js';
import { undoWork } from '../run/changes/undo.js';
import { updateJob } from '../run/changes/update.js';
import { stateOnGitHub } from '../run/follow-pull-request.js';
import type { Forecast } from '../run/forecast.js';
import { forecastOf } from '../run/forecast.js';
import { requirePart } from '../run/preflight.js';
import { asFlagged } from '../run/run.js';
import { reportOf } from '../views/report.js';
import { runCommand } from '../views/run-command.js';
import type { JobOptions, RunJobOptions } from './jobs.js';
import { jobAt } from './jobs.js';

export interface StatusOfJob {
  status: string;
  verified: boolean;
  mergedInto?: string;
  whereToLook: Pointer[];
  questions: Question[];
  decisions: { phase: string; text: string }[];
  phases: {
    name: string;
    title: string;
    status: string;
    why?: string;
    tasksLeft?: { number: number; text: string }[];
  }[];
  /** The messages that are queued, or that every prompt repeats. */
  messages: { id: string; text: string; hasFired: boolean }[];
}

async function overviewAt(options: JobOptions): Promise<{ job: Job; overview: Overview }> {
  const job = loadJob(jobAt(options));
  return { job, overview: overviewOf(job, await stateOnGitHub(job)) };
}

export async function status(options: JobOptions): Promise<StatusOfJob> {
  const { job, overview } = await overviewAt(options);
  return { ...overview, messages: listMessages(job) };
}

/** The job's report, in markdown. */
export async function report(options: JobOptions): Promise<string> {
  const { job, overview } = await overviewAt(options);
  return reportOf(overview, job.root, runCommand(job.dir, job.root));
}

/** What a run would do. No agent is called and no gate is run. */
export async function forecast({
  settings = {},
  phase,
  until,
  ...options
}: Pick<RunJobOptions, 'job' | 'cwd' | 'settings' | 'phase' | 'until'>): Promise<Forecast> {
  const job = asFlagged(loadJob(jobAt(options)), settings);
  return forecastOf(job, settingsToday(job, settings), requirePart(job, { phase, until }));
}

/** `to` is the question's number. It is needed only if several questions are open. */
export async function answer({ text, to, ...options }: JobOptions & { text: string; to?: number }): Promise<Question> {
  return (await answerQuestion(loadJob(jobAt(options)), text, to)).question;
}

/** `what` is a phase's name, or a task's number or a unique part of its text. */
export async function skip({
  what,
  ...options
}: JobOptions & { what: string | number }): Promise<{ phase: string; task?: string }> {
  const { phase, task } = await skipWork(loadJob(jobAt(options)), String(what));
  return { phase, task };
}

export type Undone = Pick<Undo, 'phase' | 'tasks' | 'commits' | 'builtOnIt'>;

/** Takes back the last task, or a whole `phase`. */
export async function undo({
  phase,
  note,
  dryRun,
  ...options
}: JobOptions & { phase?: string; note?: string; dryRun?: boolean }): Promise<Undone> {
  let planned: Undo | undefined;
  const confirm = (shown: Undo): boolean => {
    planned = shown;
    return !dryRun;
  };
  const done = ((await undoWork(jobAt(options), { phase, note, confirm })) ?? planned) as Undo;
  return { phase: done.phase, tasks: done.tasks, commits: done.commits, builtOnIt: done.builtOnIt };
}

/** Opens a task or a phase again on top of later work. `what` is as for `skip`. */
export async function redo({
  what,
  note,
  ...options
}: JobOptions & { what: string | number; note: string }): Promise<Redo> {
  return redoWork(jobAt(options), String(what), note);
}

export async function approve({ phase, ...options }: JobOptions & { phase: string }): Promise<void> {
  await approvePhase(jobAt(options), phase);
}

/** Brings a job in line with the plan file that it was made from. */
export async function update({
  dryRun,
  ...options
}: JobOptions & { dryRun?: boolean }): Promise<{ changes: string[]; reopened: string[] }> {
  let shown = { changes: [] as string[], reopened: [] as string[] };
  await updateJob(jobAt(options), {
    confirm({ changes, reopened }) {
      shown = { changes, reopened };
      return !dryRun;
    },
  });
  return shown;
}

/** `message` is an id from `status`. */
export async function withdraw({ message, ...options }: JobOptions & { message: string }): Promise<void> {
  return withdrawMessage(jobAt(options), message);
}
