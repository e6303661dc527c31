import { resolve } from 'node:path';
import { findJobDir } from '../job/find.js';
import type { JobPlace } from '../job/job.js';
import type { EndReason } from '../job/journal/ending.js';
import type { JobEvent } from '../job/journal/events.js';
import type { ShownSpend, Spend, Usage } from '../job/journal/usage.js';
import { loadJob, placeOf } from '../job/load.js';
import { reviveJobs } from '../job/seal/seals.js';
import { verification } from '../modes/plan/verify.js';
import { parsePlan as parseAll } from '../plan/parse.js';
import { replaceRoughReading } from '../run/changes/update.js';
import { withModelReading } from '../run/read-plan.js';
import type { RunOptions } from '../run/run.js';
import { runJob as runPlace } from '../run/run-job.js';
import { runSeries } from '../run/series.js';
import { draftPlanJob, type PlanDraft } from '../scaffold/plan-draft.js';
import { readSource } from '../scaffold/source.js';
import { refuseToOverwrite } from '../scaffold/staging.js';
import { writeJob } from '../scaffold/write.js';
import { UserError } from '../system/errors.js';
import { reportOf } from '../views/report.js';
import { runCommand } from '../views/run-command.js';

export interface Plan {
  title: string;
  phases: {
    name: string;
    title: string;
    dependsOn: string[];
    tasks: { text: string; done: boolean; optional: boolean }[];
    checks: { command: string }[];
  }[];
  /** The checks of the whole plan. */
  checks: { command: string }[];
  warnings: string[];
}

/** Reads a plan in markdown, or a `prd.json`. It touches no file and calls no model. */
export const parsePlan: (text: string, options?: { name?: string; phasesAt?: string }) => Plan = parseAll;

interface Place {
  /** The project. */
  cwd?: string;
  /** As in `ralphss.toml`, such as `{ 'max-cost': 20 }`. */
  settings?: Record<string, unknown>;
}

export interface ScaffoldOptions extends Place {
  file: string;
  name?: string;
  phasesAt?: string;
  /** Replace a job of the same name, with its progress. */
  force?: boolean;
}

/** Writes a job from a plan file. The job's agent reads a plan that is not plain, in one call. */
export async function scaffold({
  file,
  cwd = process.cwd(),
  force,
  ...options
}: ScaffoldOptions): Promise<{ dir: string; warnings: string[] }> {
  const source = await readSource(file, cwd);
  const draftOf = (): Promise<PlanDraft> => draftPlanJob(source, { ...options, cwd });
  if (!force) refuseToOverwrite(await draftOf());
  const draft = await withModelReading(source, draftOf, { flags: options.settings });
  await writeJob(draft, force);
  return { dir: draft.dir, warnings: draft.warnings };
}

export interface Running extends Place {
  onEvent?(event: JobEvent): void;
  signal?: AbortSignal;
}

export interface RunJobOptions extends Running {
  /** A path, a name or a unique part of one. */
  job: string;
  /** A folder of tests that the agent never sees. */
  holdout?: string;
  /** Run only that phase. */
  phase?: string;
  /** Stop after that phase. */
  until?: string;
}

export interface Outcome {
  reason: EndReason;
  message: string;
  /** What a person can do about the ending. */
  fix?: string;
  /** What the CLI would exit with. */
  exitCode: number;
  /** A check has proven the work; the agent's word is not enough for this. */
  verified: boolean;
  iterations: number;
  usage: Usage;
  /** The job directory. */
  dir: string;
}

export function usageOf({ inputTokens, cachedTokens, outputTokens, cost, unpricedTurns }: Spend | ShownSpend): Usage {
  return { inputTokens, cachedTokens, outputTokens, cost: unpricedTurns > 0 ? undefined : (cost ?? undefined) };
}

export async function outcomeOf(options: RunOptions): Promise<Outcome> {
  const { dir, root } = options.job;
  const { mode, onlyMessages, flags, signal } = options;
  if (!mode && !onlyMessages)
    await replaceRoughReading(options.job, { reader: { flags, watch: (_about, call) => call({ signal }) } });
  // An error in the caller's `onEvent` stops the run cleanly, and is then thrown to the caller.
  const failed = new AbortController();
  const { reason, message, fix, exitCode, overview } = await runPlace({
    ...options,
    signal: AbortSignal.any([failed.signal, ...(options.signal ? [options.signal] : [])]),
    onEvent(event) {
      try {
        options.onEvent?.(event);
      } catch (error) {
        failed.abort(error);
      }
    },
    reportOf: (sofar) => reportOf(sofar, root, runCommand(dir, root)),
  });
  failed.signal.throwIfAborted();
  const { verified, spend } = overview;
  return { reason, message, fix, exitCode, verified, iterations: spend.turns, usage: usageOf(spend), dir };
}

export interface JobOptions {
  /** A path, a name or a unique part of one. */
  job: string;
  cwd?: string;
}

export function jobAt({ job, cwd = process.cwd() }: JobOptions): JobPlace {
  reviveJobs(cwd);
  return placeOf(findJobDir(cwd, job), cwd);
}

/** Runs jobs one after another under one budget. There is an outcome for each that was started. */
export async function runJobs({
  jobs,
  cwd,
  settings,
  onEvent,
  signal,
}: Running & { jobs: string[] }): Promise<Outcome[]> {
  const plans = jobs.map((job) => jobAt({ job, cwd })).map((existing) => ({ existing, job: async () => existing }));
  return runSeries({ plans, run: (job, series) => outcomeOf({ job, series, flags: settings, onEvent, signal }) });
}

/** Proves a finished job again on today's HEAD, with no agent. It rejects if the job has no proof to repeat. */
export async function verify({
  settings,
  onEvent,
  signal,
  holdout,
  ...options
}: Omit<RunJobOptions, 'phase' | 'until'>): Promise<Outcome> {
  const job = loadJob(jobAt(options));
  const how = verification(job, settings);
  if (typeof how === 'string') throw new UserError(how);
  return outcomeOf({ job, ...how, onEvent, signal, holdout: holdout && resolve(options.cwd ?? '.', holdout) });
}

/** Runs or resumes a job. It rejects only if the job cannot start, or `onEvent` throws. */
export async function runJob({
  job,
  cwd = process.cwd(),
  settings,
  onEvent,
  signal,
  holdout,
  phase,
  until,
}: RunJobOptions): Promise<Outcome> {
  return outcomeOf({
    job: jobAt({ job, cwd }),
    part: { phase, until },
    flags: settings,
    onEvent,
    signal,
    holdout: holdout && resolve(cwd, holdout),
  });
}
