import { resolve } from 'node:path';
import { labelOf } from '../agents/agent.js';
import { outOfTime } from '../engine/budget.js';
import { answerMessages } from '../engine/messages.js';
import { Recorder } from '../engine/recorder.js';
import { recover, unsealAfterCrash } from '../engine/recover.js';
import { acceptEdits } from '../engine/restore.js';
import { Run, type TurnFacts } from '../engine/run.js';
import { type Ending, endingOf, exitCodeOf } from '../job/ending.js';
import type { EventSink } from '../job/events.js';
import { MESSAGE_STEP } from '../job/events.js';
import { askForFreshContext, queuedMessages } from '../job/inbox.js';
import { type JobPlace, loadJob } from '../job/job.js';
import { isBookkeeping } from '../job/layout.js';
import { Lock } from '../job/lock.js';
import { isFinished, type Overview, overviewOf } from '../job/overview.js';
import { discardSeals, SealStore } from '../job/seal-store.js';
import type { WrittenSettings } from '../job/setting-table.js';
import { JobState } from '../job/state.js';
import { keepAwake } from '../system/awake.js';
import { type Clock, systemClock } from '../system/clock.js';
import { errorMessage, explainError } from '../system/errors.js';
import { packageVersion } from '../system/paths.js';
import { identify } from '../system/process-table.js';
import { Workspace } from '../system/workspace.js';
import { onJobBranch, treeOf } from './branches/job-branch.js';
import { publish } from './branches/pull-request.js';
import { setRoundsAside } from './discussion.js';
import { checksHashOf } from './final-check.js';
import { type Mode, modeOf } from './modes.js';
import { Notifier } from './notify.js';
import { preflight } from './preflight.js';
import { turnLog } from './turn-log.js';

export interface RunOptions {
  job: JobPlace;
  flags?: WrittenSettings;
  /** In place of the one for the job's kind. */
  mode?: Mode;
  acceptEdits?: boolean;
  /** Redo a discussion from that round on. */
  fromRound?: number;
  /** Answer the queued messages, and do nothing else. */
  onlyMessages?: boolean;
  /** Forget the kept sessions. */
  fresh?: boolean;
  onEvent?: EventSink;
  signal?: AbortSignal;
  clock?: Clock;
  /** The body of a pull request. */
  reportOf?(overview: Overview): string;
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
  const lock = await Lock.take({ job: place.dir });
  const notifier = new Notifier();
  const listeners: EventSink[] = [(event) => options.onEvent?.(event), (event) => notifier.hear(event)];
  let recorder: Recorder | undefined;
  options.signal?.addEventListener('abort', forwardAbort);
  try {
    let orphans = await lock.endOrphans();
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
    const mode = options.mode ?? modeOf(run.job);
    const before = overviewOf(run.job, run.state);
    const isRefused = run.settings.strict && before.phases.some(({ status }) => status === 'unverified');
    const nothingToDo =
      before.status === 'done' &&
      run.job.kind !== 'queue' &&
      run.state.run?.end?.checksHash === checksHashOf(run.job, run.settings) &&
      (!run.settings.pr || run.state.pullRequest !== undefined) &&
      (run.job.kind === 'disc' || queuedMessages(place.dir).length === 0) &&
      !isRefused &&
      !options.mode &&
      !options.acceptEdits &&
      options.fromRound === undefined;
    if (nothingToDo && before.ending) {
      const isUnreviewed =
        run.settings.review && run.job.phases.some(({ name }) => run.state.phase(name).reviews.length === 0);
      const fix = isUnreviewed
        ? '--review reads a phase as it ends, so it has not read those that had ended before.'
        : before.ending.fix;
      return { ...before.ending, fix, overview: before, alreadyDone: true };
    }
    if (mode.access === 'work') await lock.addTree(treeOf(run));
    orphans += await lock.endOrphans();
    const warnings = await preflight(run, mode);

    if (options.fromRound !== undefined) setRoundsAside(run, options.fromRound);

    const { log, label, watch } = run.settings;
    if (log) listeners.push(turnLog(resolve(place.root, log), label));
    workspace.overlook(
      [...(log ? [log] : []), ...(run.job.kind === 'queue' ? watch : [])].map((path) => resolve(place.root, path)),
    );
    const workDone =
      run.job.kind === 'prompt' || run.job.kind === 'pipeline' ? run.state.run?.end?.workDone : undefined;
    if (options.fresh) askForFreshContext(place.dir);
    const work = options.onlyMessages
      ? answerOnly
      : workDone
        ? async (): Promise<Ending> => ({ reason: 'done', message: workDone })
        : mode.run;
    notifier.attach(run);
    announce(run, mode, warnings, orphans);
    const ending = await guarded(run, controller, async () => {
      await recover(run, crashed, orphans > 0);
      if (mode.access === 'read-only') return work(run);
      return withPullRequest(run, await onJobBranch(run, work), options);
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

async function answerOnly(run: Run): Promise<Ending> {
  const { ending } = await answerMessages(run, { phase: MESSAGE_STEP });
  return ending ?? { reason: 'answered', message: 'Your message has had its turn.' };
}

/** Opens the pull request of a run that has ended by itself. Its body is the report as it is about to read. */
async function withPullRequest(run: Run, ending: Ending, { reportOf }: RunOptions): Promise<Ending> {
  if (!run.settings.pr || ending.reason === 'signal' || ending.reason === 'answered') return ending;
  const state = JobState.read(run.job.dir);
  state.apply({
    type: 'run-end',
    ...ending,
    exitCode: exitCodeOf(ending),
    time: new Date(run.clock.now()).toISOString(),
    run: run.recorder.runId,
  });
  const fault = await publish(run, ending, reportOf?.(overviewOf(run.job, state)) ?? ending.message);
  if (fault && ending.reason === 'done')
    return {
      reason: 'setup',
      message: `${ending.message} ${fault}`,
      fix: 'Mend that; the next run calls no agent.',
      workDone: ending.message,
    };
  if (fault) run.recorder.report(fault);
  return ending;
}

function announce(run: Run, { access, agents }: Mode, warnings: readonly string[], orphans: number): void {
  const { job, recorder } = run;
  const { title, kind } = job;
  const phases = overviewOf(job, run.state).phases.map((phase) => ({
    name: phase.name,
    title: phase.title,
    finished: isFinished(phase),
    ...phase.tasks,
  }));
  run.emit({ type: 'run-start', owner: identify(process.pid), version: packageVersion(), title, kind, phases });
  for (const [index, agent] of agents(job, run.settings).entries())
    recorder.notice(
      'info',
      `${labelOf(agent)} ${agent.permissions(labelOf(agent) === run.settings.review && index > 0 ? 'read-only' : access, run.settings)}.`,
    );
  if (run.settings.sandbox)
    recorder.notice('info', 'In the sandbox, it can write only to the project, a temp folder and its own state.');
  if (orphans > 0) recorder.notice('info', `Ended what a killed run had left running (processes: ${orphans}).`);
  for (const message of warnings) recorder.notice('warning', message);
}

/** Does the work awake and within the time budget, and turns a fault into an ending. */
async function guarded(run: Run, controller: AbortController, work: () => Promise<Ending>): Promise<Ending> {
  const { maxTime, keepAwake: stayAwake } = run.settings;
  const over = new AbortController();
  const deadline = async (budget: number): Promise<void> => {
    await run.clock.sleepUntil(run.clock.now() + budget - run.state.elapsedMs, over.signal);
    if (!over.signal.aborted) controller.abort(outOfTime(Math.max(budget, run.state.elapsedMs), budget));
  };
  const chores = [
    run.steering.listen((ending) => controller.abort(ending), over.signal),
    maxTime ? deadline(maxTime) : undefined,
    stayAwake ? keepAwake(over.signal) : undefined,
  ];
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
