import { resolve } from 'node:path';
import { labelOf } from '../agents/agent.js';
import { requireInstalled } from '../agents/registry.js';
import { outOfTime } from '../engine/budget.js';
import { Recorder } from '../engine/recorder.js';
import { recover, unsealAfterCrash } from '../engine/recover.js';
import { acceptEdits } from '../engine/restore.js';
import { Run, type TurnFacts } from '../engine/run.js';
import { type Ending, endingOf, exitCodeOf } from '../job/ending.js';
import type { EventSink } from '../job/events.js';
import { type JobPlace, loadJob } from '../job/job.js';
import { isBookkeeping, writesToProject } from '../job/layout.js';
import { Lock } from '../job/lock.js';
import { isFinished, type Overview, overviewOf } from '../job/overview.js';
import { discardSeals, SealStore } from '../job/seal-store.js';
import type { WrittenSettings } from '../job/setting-table.js';
import { keepAwake } from '../system/awake.js';
import { type Clock, systemClock } from '../system/clock.js';
import { errorMessage, explainError, UserError } from '../system/errors.js';
import { IDENTITY_FIX } from '../system/git.js';
import { packageVersion } from '../system/paths.js';
import { identify } from '../system/process-table.js';
import { Workspace } from '../system/workspace.js';
import { checkJob, type Finding } from './check.js';
import { setRoundsAside } from './discussion.js';
import { checksHashOf } from './final-check.js';
import { modeOf } from './modes.js';
import { Notifier } from './notify.js';
import { turnLog } from './turn-log.js';

export interface RunOptions {
  job: JobPlace;
  flags?: WrittenSettings;
  acceptEdits?: boolean;
  /** Redo a discussion from that round on. */
  fromRound?: number;
  onEvent?: EventSink;
  signal?: AbortSignal;
  clock?: Clock;
}

export interface Outcome extends Ending {
  exitCode: number;
  overview: Overview;
  /** The job had been finished before, and nothing was run. */
  alreadyDone: boolean;
}

/** Runs or resumes a job. Throws a `UserError` if it cannot start; after that, every ending is an outcome. */
export async function runJob(options: RunOptions): Promise<Outcome> {
  const { job: place, flags = {}, clock = systemClock } = options;
  const controller = new AbortController();
  const { signal } = controller;
  const forwardAbort = (): void => controller.abort(endingOf(options.signal as AbortSignal));
  if (options.signal?.aborted) forwardAbort();

  const workspace = await Workspace.open(place.root, (path) => isBookkeeping(place, path));
  const lock = await Lock.take({ job: place.dir, tree: writesToProject(place.dir) ? workspace.top : undefined });
  const notifier = new Notifier();
  const listeners: EventSink[] = [(event) => options.onEvent?.(event), (event) => notifier.hear(event)];
  let recorder: Recorder | undefined;
  options.signal?.addEventListener('abort', forwardAbort);
  try {
    const orphans = await lock.endOrphans();
    recorder = new Recorder({
      jobDir: place.dir,
      clock,
      sink(event) {
        for (const listener of listeners) listener(event);
      },
      onFault: (error) => controller.abort(faultEnding(error)),
    });
    const seals = new SealStore<TurnFacts>(place);
    const crashed = unsealAfterCrash(seals, recorder, options.acceptEdits ?? false);
    if (options.acceptEdits && crashed.length === 0) acceptEdits(seals, recorder);

    const run = new Run({ job: loadJob(place), flags, recorder, workspace, lock, seals, clock, signal });
    const before = overviewOf(run.job, run.state);
    const isRefused = run.settings.strict && before.phases.some(({ status }) => status === 'unverified');
    const nothingToDo =
      before.status === 'done' &&
      run.job.kind !== 'queue' &&
      run.state.run?.end?.checksHash === checksHashOf(run.job, run.settings) &&
      !isRefused &&
      !options.acceptEdits &&
      options.fromRound === undefined;
    if (nothingToDo && before.ending) return { ...before.ending, overview: before, alreadyDone: true };
    const warnings = await preflight(run);

    if (options.fromRound !== undefined) setRoundsAside(run, options.fromRound);

    const { log, label, watch } = run.settings;
    if (log) listeners.push(turnLog(resolve(place.root, log), label));
    workspace.overlook(
      [...(log ? [log] : []), ...(run.job.kind === 'queue' ? watch : [])].map((path) => resolve(place.root, path)),
    );
    notifier.attach(run);
    announce(run, warnings, orphans);
    const ending = await guarded(run, controller, async () => {
      await recover(run, crashed, orphans > 0);
      return modeOf(run.job).run(run);
    });
    const exitCode = exitCodeOf(ending);
    run.emit({ type: 'run-end', ...ending, exitCode, checksHash: checksHashOf(run.job, run.settings) });
    await notifier.delivered();
    // The seal of an open turn is needed to settle it, and so is one whose end the journal could not take.
    if (run.state.openTurns.size === 0 && ending.reason !== 'error') discardSeals(place.dir);
    return { ...ending, exitCode, overview: overviewOf(run.job, run.state), alreadyDone: false };
  } finally {
    options.signal?.removeEventListener('abort', forwardAbort);
    recorder?.close();
    lock.release();
  }
}

/** Refuses a job that could only waste calls. Resolves to the warnings. */
async function preflight({ job, settings, workspace }: Run): Promise<Finding[]> {
  const findings = await checkJob(job, settings);
  const error = findings.find(({ level }) => level === 'error');
  if (error) throw new UserError(error.message, error.fix);
  requireInstalled(modeOf(job).agents(job, settings), job.root);
  if (job.kind !== 'loop') return findings;
  if (!workspace.repository) {
    return [
      ...findings,
      { level: 'warning', message: 'This is not a git repository, so the work will not be committed.' },
    ];
  }
  if (await workspace.repository.hasIdentity()) return findings;
  throw new UserError('Git has no identity here, so nothing could be committed.', IDENTITY_FIX, 3);
}

function announce(run: Run, warnings: readonly Finding[], orphans: number): void {
  const { job, recorder } = run;
  const { title, kind } = job;
  const phases = overviewOf(job, run.state).phases.map((phase) => ({
    name: phase.name,
    title: phase.title,
    finished: isFinished(phase),
    ...phase.tasks,
  }));
  run.emit({ type: 'run-start', owner: identify(process.pid), version: packageVersion(), title, kind, phases });
  const { access, agents } = modeOf(job);
  for (const agent of agents(job, run.settings))
    recorder.notice('info', `${labelOf(agent)} ${agent.permissions(access, run.settings)}.`);
  if (orphans > 0) recorder.notice('info', `Ended what a killed run had left running (processes: ${orphans}).`);
  for (const { message } of warnings) recorder.notice('warning', message);
}

/** Does the work awake and within the time budget, and turns a fault into an ending. */
async function guarded(run: Run, controller: AbortController, work: () => Promise<Ending>): Promise<Ending> {
  const { maxTime, keepAwake: stayAwake } = run.settings;
  const over = new AbortController();
  const deadline = async (budget: number): Promise<void> => {
    await run.clock.sleepUntil(run.clock.now() + budget - run.state.elapsedMs, over.signal);
    if (!over.signal.aborted) controller.abort(outOfTime(Math.max(budget, run.state.elapsedMs), budget));
  };
  const chores = [maxTime ? deadline(maxTime) : undefined, stayAwake ? keepAwake(over.signal) : undefined];
  try {
    return await work();
  } catch (error) {
    return run.interruption ?? faultEnding(error);
  } finally {
    over.abort();
    await Promise.all(chores);
  }
}

function faultEnding(error: unknown): Ending {
  const known = explainError(error);
  if (!known)
    return {
      reason: 'error',
      message: `ralphss failed: ${errorMessage(error)}`,
      fix: 'This is a bug; please report it.',
    };
  return { reason: known.exitCode === 3 ? 'setup' : 'error', message: known.message, fix: known.fix };
}
