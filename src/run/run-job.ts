import { resolve } from 'node:path';
import fs from 'fs-extra';
import { onJobBranch } from '../checkouts/job-branch.js';
import { placementOf, treeOf } from '../checkouts/placement.js';
import { withPullRequest } from '../checkouts/pull-request.js';
import { repliesDue } from '../checkouts/pull-request-replies.js';
import { acceptedAmong, waitingCommits } from '../checkouts/users-branch.js';
import type { Checkpoint } from '../engine/evidence/checkpoints/checkpoint.js';
import { changedPaths } from '../engine/evidence/checkpoints/checkpoint.js';
import { reviewWork } from '../engine/evidence/commits/commit-work.js';
import { guardFiles } from '../engine/evidence/guard/in-place.js';
import type { Workspaces } from '../engine/evidence/workspaces.js';
import { answerMessages } from '../engine/loop/iterate.js';
import type { OtherMachines } from '../engine/loop/other-machines.js';
import { unfinishedOperation } from '../engine/loop/untidy-git.js';
import { acceptEdits } from '../engine/turn/put-back.js';
import { askForFreshContext, queuedMessages } from '../job/control/inbox.js';
import { Lock } from '../job/control/lock.js';
import type { JobPlace } from '../job/job.js';
import { withVerdict } from '../job/job-verdict.js';
import { type Ending, endingOf, exitCodeOf } from '../job/journal/ending.js';
import type { Part } from '../job/journal/events.js';
import { type EventSink, FINAL, MESSAGE_STEP } from '../job/journal/events.js';
import { Recorder } from '../job/journal/recorder.js';
import type { BudgetUse, JobState } from '../job/journal/state.js';
import { traitsOf } from '../job/kinds.js';
import { loadJob } from '../job/load.js';
import { listedStatus, type Overview, overviewOf } from '../job/overview.js';
import { isPhaseDone } from '../job/phase-standing.js';
import { privateDirsOf } from '../job/private-dir.js';
import { awaitingReview, namedReviewer } from '../job/review-scope.js';
import { Seals } from '../job/seal/seals.js';
import { REMEMBERED_KEYS, toRemember, withRemembered } from '../job/settings/remembered.js';
import type { WrittenSettings } from '../job/settings/setting-table.js';
import { layered } from '../job/settings/settings.js';
import { DETACHED, isBehind, stateToday, tipOfJob } from '../job/standing.js';
import { supersedeRounds } from '../modes/discussion/discussion.js';
import type { Mode, ModeContext } from '../modes/mode.js';
import { finalCheck } from '../modes/plan/final-check.js';
import { checksHashOf } from '../modes/plan/final-tree.js';
import { followUser } from '../modes/plan/land.js';
import { DONE } from '../modes/plan/phase-end.js';
import { recheckFinished } from '../modes/plan/verify.js';
import { strictRefusal, verifyAgain } from '../modes/prompt/loop-check.js';
import { requireHoldout } from '../proof/experiments/held-out.js';
import type { Lab } from '../proof/lab/lab.js';
import { openLab } from '../proof/prove-work.js';
import { type Clock, systemClock } from '../system/clock.js';
import { versionObstacle } from '../system/git/health.js';
import { NO_HISTORY } from '../system/git/history.js';
import { Repository } from '../system/git/repository.js';
import { announce } from './announce.js';
import { finishChanges } from './changes/finish.js';
import { followPullRequest, isFollowing, isOpen, takeUpPullRequest } from './follow-pull-request.js';
import { migrate } from './migrate/migrate.js';
import { modeOf } from './modes.js';
import { Notifier } from './notify.js';
import { openWorkspaces } from './open-workspaces.js';
import { preflight, refuse, requirePart } from './preflight.js';
import { recover, unsealAfterCrash } from './recover.js';
import { Run } from './run.js';
import { faultEnding, supervised } from './supervise.js';
import { turnLog } from './turn-log.js';

export interface RunOptions {
  job: JobPlace;
  flags?: WrittenSettings;
  /** These win over `flags`, and are not recorded, so no later run is told to repeat them. */
  passingFlags?: WrittenSettings;
  /** Settings files and the environment have no say. */
  onlyFlags?: boolean;
  /** In place of the one for the job's kind. */
  mode?: Mode;
  acceptEdits?: boolean;
  part?: Part;
  /** Other machines work on the job too. */
  otherMachines?: OtherMachines;
  /** Its place in a series of jobs that share one budget and one ending. */
  series?: { elsewhere: BudgetUse; isFollowed: boolean; after?: string };
  /** Not a setting, since settings are written where an agent can read them. */
  holdout?: string;
  /** Redo a discussion from that round on. */
  fromRound?: number;
  /** Answer the queued messages, and do nothing else. */
  onlyMessages?: boolean;
  /** Settle what a killed run left, and do nothing else. */
  onlyRecovery?: boolean;
  /** Rebase and prove a finished job's accepted work so that it can land, with no agent. */
  onlyLanding?: boolean;
  /** The last run's flags hold too, as they do for `onlyMessages`. */
  asBefore?: boolean;
  /** Forget the kept sessions. */
  fresh?: boolean;
  onEvent?: EventSink;
  signal?: AbortSignal;
  clock?: Clock;
  /** The body of a pull request. */
  reportOf?(overview: Overview): Promise<string>;
}

export interface Outcome extends Ending {
  exitCode: number;
  overview: Overview;
  state: JobState;
  /** The job had been finished before, and nothing was run. */
  alreadyDone: boolean;
}

/** Runs or resumes a job. Throws a `UserError` if it cannot start; after that, every ending is an outcome. */
export async function runJob(options: RunOptions): Promise<Outcome> {
  const { job: place, clock = systemClock } = options;
  const controller = new AbortController();
  const { signal } = controller;
  const forwardAbort = (): void => controller.abort(endingOf(options.signal as AbortSignal));
  if (options.signal?.aborted) forwardAbort();

  const repository = Repository.around(place.root);
  const dirs = privateDirsOf(place, repository);
  const lock = await Lock.take({ job: place.dir }, place.root, repository);
  const notifier = new Notifier(options.series?.isFollowed);
  const listeners: EventSink[] = [(event) => options.onEvent?.(event), (event) => notifier.hear(event)];
  let recorder: Recorder | undefined;
  let workspaces: Workspaces | undefined;
  let lab: Lab | undefined;
  let isSettled = false;
  options.signal?.addEventListener('abort', forwardAbort);
  try {
    const { count: orphans, wasAtWork } = await lock.endOrphans();
    recorder = new Recorder({
      jobDir: place.dir,
      clock,
      sink(event) {
        for (const listener of listeners) listener(event);
      },
      onFault: (error) => controller.abort(faultEnding(error)),
    });
    await migrate(place, recorder.state);
    const [seals, accept] = [new Seals(place, dirs.seals), options.acceptEdits ?? false];
    const crashed = unsealAfterCrash({ job: place, seals, recorder, accept, wasAtWork });
    if (accept && crashed.length === 0) acceptEdits(place, recorder);

    if (crashed.length === 0) await finishChanges(place, recorder);
    const job = loadJob(place);
    const { run: last } = recorder.state;
    const part = requirePart(job, options.asBefore && last?.end?.reason !== 'part' ? last?.part : options.part);
    recorder.state.elsewhere = options.series?.elsewhere ?? recorder.state.elsewhere;
    const given = layered(options.asBefore || options.onlyMessages ? earlierFlags(recorder.state) : {}, options.flags);
    const flags = withRemembered(job, recorder.state.runs.remembered, given);
    workspaces = await openWorkspaces(place, recorder.report.bind(recorder));
    const { onlyFlags } = options;
    const run = new Run({
      job,
      flags: layered(flags, options.passingFlags),
      onlyFlags,
      part,
      otherMachines: options.otherMachines,
      recorder,
      workspaces,
      lock,
      seals,
      copiesDir: dirs.copies,
      clock,
      signal,
    });
    lab = run.lab;
    const hasErrand = options.mode || options.holdout || options.acceptEdits || options.fromRound !== undefined;
    const isWholeRun = !(options.mode || options.onlyMessages || options.onlyRecovery || options.onlyLanding);
    if (isWholeRun) await takeUpPullRequest(run);
    const before = options.onlyLanding ? 'moved' : hasErrand ? undefined : await finishedBefore(run);
    const isWatching = isWholeRun && isFollowing(run);
    if (before && before !== 'moved' && !isWatching) return { ...before, alreadyDone: true };
    const finished = before === 'moved' && !isWatching;
    const mode = options.mode ?? {
      ...modeOf(run.job),
      ...((options.onlyRecovery || finished) && { agents: () => [] }),
      ...(finished && { run: recheckFinished }),
    };
    if (mode.access === 'work') refuse(await versionObstacle());
    const placement = mode.access === 'work' ? await placementOf(run) : 'in-place';
    if (mode.access === 'work') await lock.addTree(treeOf(run, placement));
    const moreOrphans = (await lock.endOrphans()).count;
    const { log, label, watch } = run.settings;
    const notWork = [...(log ? [log] : []), ...(traitsOf(job).takesTasks ? watch : [])];
    run.workspace.scope.overlook(notWork.map((path) => resolve(place.root, path)));
    // Preflight takes a checkpoint, which would make the loss the user's own.
    const beforeCrash =
      mode.access === 'work' && placement === 'in-place' && run.state.runs.isInScript && crashed.length === 0
        ? await run.workspace.last()
        : undefined;
    const warnings = await preflight(run, mode, placement);
    await requireHoldout(run, options.holdout);

    if (options.fromRound !== undefined) supersedeRounds(run, options.fromRound);
    if (log) listeners.push(turnLog(resolve(place.root, log), label));
    if (options.fresh) askForFreshContext(place.dir);
    const wasDone = options.onlyMessages === true && overviewOf(run.job, run.state).status === 'done';
    const work: Mode['run'] =
      (!options.mode && afterLoop(run)) ||
      (options.onlyMessages ? (there) => answerOnly(there, wasDone, mode) : mode.run);
    notifier.attach(run);
    // A phase that one machine was given says nothing of what the user wants next.
    announce(
      run,
      mode,
      { flags, remembered: options.mode ? undefined : toRemember(job, flags), part: options.otherMachines ? {} : part },
      warnings,
      orphans + moreOrphans,
    );
    const ending = await supervised(run, controller, async () => {
      await recover(run, crashed, accept);
      if (beforeCrash) await accountForCrashedScript(run, beforeCrash);
      if (options.onlyRecovery) return { reason: 'stopped', message: 'The last run was killed.' };
      if (mode.access === 'read-only') return work(run);
      const onlyProves = Boolean(options.mode || finished);
      // The lab's packages are copied while the checkout's are. Whoever needs the lab first hears of a failure.
      if (placement !== 'in-place' && !onlyProves) openLab(run).catch(() => {});
      const arrangement = { placement, onlyProves, after: options.series?.after };
      const workAndHandOver = async (): Promise<Ending> => {
        const worked = await onJobBranch(run, arrangement, (there) => watchingGit(there, work)).finally(() => {
          const { report } = run.workspaces.watch;
          if (report) run.recorder.report(report);
        });
        return withPullRequest(run, withVerdict(run.job, run.state, worked), options.reportOf);
      };
      const first = before && before !== 'moved' ? withVerdict(run.job, run.state, DONE) : await workAndHandOver();
      return isWholeRun ? followPullRequest(run, first, workAndHandOver) : first;
    });
    const exitCode = exitCodeOf(ending);
    isSettled = ending.reason === 'done' && exitCode === 0;
    run.recorder.emit({ type: 'run-end', ...ending, exitCode, checksHash: checksHashOf(run.job, run.settings) });
    await notifier.delivered();
    // The seal of an open turn is needed to settle it, and so is one whose end the journal could not take.
    if (run.state.openTurns.size === 0 && ending.reason !== 'error') fs.removeSync(dirs.seals);
    const overview = overviewOf(run.job, await stateToday(run.job, run.state).catch(() => run.state));
    return { ...ending, exitCode, overview, state: run.state, alreadyDone: false };
  } finally {
    options.signal?.removeEventListener('abort', forwardAbort);
    await workspaces?.close();
    await lab?.close(place, isSettled).catch(() => {});
    recorder?.close();
    lock.release();
  }
}

/** The last run was killed during a gate or a hook, and the user may have been at work since. */
async function accountForCrashedScript(run: Run, before: Checkpoint): Promise<void> {
  const step = { label: 'A gate or a hook', owner: 'by-product', before, history: NO_HISTORY, agentGoneBy: 0 } as const;
  await guardFiles(run, step, await run.workspace.checkpoint());
}

/** Around the work: says what is odd about git as it begins and ends. */
async function watchingGit(run: ModeContext, work: Mode['run']): Promise<Ending> {
  const { workspace, recorder, job } = run;
  const { head, branch, operation } = await workspace.current();
  if (run.state.landing?.onto === DETACHED || (head && !branch && !operation && !workspace.ownBranch))
    recorder.report('HEAD is detached, so commits are on no branch. `git switch -c NAME` puts them on one.');
  await followUser(run);
  const ending = await work(run);
  if (run.interruption) return ending;
  if (traitsOf(job).hasGates) await reviewWork(run);
  const unfinished = await unfinishedOperation(run);
  if (unfinished && ending.reason === 'done') return { reason: 'blocked', message: unfinished.summary };
  if (unfinished && !ending.message.includes(unfinished.summary))
    return { ...ending, message: `${ending.message} ${unfinished.summary}` };
  return ending;
}

/** Less those that the job remembers, which the user may have overruled since. */
function earlierFlags({ run, runs: { remembered } }: JobState): WrittenSettings {
  return Object.fromEntries(
    Object.entries(run?.flags ?? {}).filter(([key]) => !remembered || !REMEMBERED_KEYS.includes(key)),
  );
}

async function answerOnly(run: ModeContext, wasDone: boolean, mode: Mode): Promise<Ending> {
  const [done, before] = [run.state.runs.workDone, await run.workspace.current()];
  const { ending } = await answerMessages(run, { phase: MESSAGE_STEP });
  const after = await run.workspace.current();
  // What was proven still is, if the answer has changed nothing.
  const isUntouched = after.head === before.head && changedPaths(before, after).length === 0;
  if (!ending && wasDone && done?.checksHash === checksHashOf(run.job, run.settings) && isUntouched)
    return { reason: 'done', message: done.message };
  // Work for a message is proven like any other. While a phase is under way, that phase's proof takes it in.
  const isBetweenPhases = run.job.phases.every(
    (phase) => isPhaseDone(phase, run.state) || !run.state.phase(phase.name).base,
  );
  const isProofDue = !ending && !isUntouched && run.job.phases.length > 0 && isBetweenPhases;
  if (isProofDue && wasDone) return mode.run(run);
  const setback = isProofDue ? await finalCheck(run) : ending;
  return setback ?? { reason: 'answered', message: 'Your message has had its turn.' };
}

/** The last outcome, if nothing has changed since that would give a run something to do, or `moved` if only the branch has. */
async function finishedBefore({
  job,
  state: recorded,
  settings,
  workspace: { repository },
}: Run): Promise<Omit<Outcome, 'alreadyDone'> | 'moved' | undefined> {
  if (recorded.run?.end?.reason !== 'done') return undefined;
  const state = await stateToday(job);
  const overview = overviewOf(job, state);
  const { status, ending } = overview;
  if (overview.mergedInto && ending && queuedMessages(job.dir).length === 0) return { ...ending, state, overview };
  const isPullRequestStale = state.run?.end?.exitCode !== ending?.exitCode || repliesDue(job, state).length > 0;
  const hasMoreToDo =
    traitsOf(job).takesTasks ||
    awaitingReview(job, state).length > 0 ||
    state.run?.end?.checksHash !== checksHashOf(job, settings) ||
    (settings.pr && (!state.pullRequest || (isOpen(state.pullRequest) && isPullRequestStale))) ||
    (traitsOf(job).writes && queuedMessages(job.dir).length > 0) ||
    (settings.strict && listedStatus(overview) === 'unverified');
  if (status !== 'done' || !ending || hasMoreToDo) return undefined;
  const waiting = state.landing && repository ? await waitingCommits(repository, state.landing) : [];
  if (acceptedAmong({ job, state }, waiting, true).length > 0) return undefined;
  const proven = state.proofs.of(FINAL).proof?.commit ?? state.proofs.judgedCommit;
  if (proven && repository && job.phases.length > 0) {
    const { branch, tip } = await tipOfJob(repository, state);
    if (
      tip !== proven &&
      branch === (state.branch?.name ?? state.landing?.onto) &&
      (await isBehind(repository, proven, tip))
    )
      return 'moved';
  }
  const isUnreviewed = namedReviewer(settings) && job.phases.some(({ name }) => !state.reviews.of(name).review);
  const fix = isUnreviewed
    ? '--review reads a phase as it ends, so it has not read those that had ended before.'
    : ending.fix;
  return { ...ending, fix, state, overview: { ...overview, ending: { ...ending, fix } } };
}

/** A loop that has done its work is not paid for again because of a message or a pull request. */
function afterLoop({ job, state, settings }: Run): Mode['run'] | undefined {
  const { message, checksHash } = state.runs.workDone ?? {};
  if (!traitsOf(job).loopsToGoal || !message || checksHash !== checksHashOf(job, settings)) return undefined;
  return async (run) => {
    const { ending, answered } = await answerMessages(run, { phase: MESSAGE_STEP });
    const setback = ending ?? (answered > 0 ? await verifyAgain(run, 'your message') : undefined);
    return setback ?? strictRefusal(run) ?? { reason: 'done', message };
  };
}
