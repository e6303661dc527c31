import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { labelOf } from '../agents/agent.js';
import { onJobBranch } from '../checkouts/job-branch.js';
import { tickLanded } from '../checkouts/landed-ticks.js';
import { placementOf, treeOf } from '../checkouts/placement.js';
import { withPullRequest } from '../checkouts/pull-request.js';
import { reviewWork } from '../engine/evidence/commits/commit-work.js';
import { budgetLeft, outOfTime } from '../engine/loop/budget.js';
import { unfinishedOperation } from '../engine/loop/corrections.js';
import { askForFreshContext } from '../job/control/inbox.js';
import { withVerdict } from '../job/job-verdict.js';
import { type Ending, exitCodeOf } from '../job/journal/ending.js';
import type { EventSink, Part } from '../job/journal/events.js';
import { traitsOf } from '../job/kinds.js';
import { overviewOf } from '../job/overview.js';
import { isFinished } from '../job/phase-overview.js';
import { hasBegun } from '../job/phase-standing.js';
import { toRemember } from '../job/settings/remembered.js';
import type { WrittenSettings } from '../job/settings/setting-table.js';
import { settingsWhere } from '../job/settings/settings.js';
import { DETACHED, stateToday } from '../job/standing.js';
import { supersedeRounds } from '../modes/discussion/discussion.js';
import { countReadingCost } from '../modes/discussion/reader.js';
import type { Mode, ModeContext } from '../modes/mode.js';
import { checksHashOf } from '../modes/plan/final-check.js';
import { followUser } from '../modes/plan/land.js';
import { DONE } from '../modes/plan/phase-end.js';
import { recheckFinished } from '../modes/plan/verify.js';
import { requireHoldout } from '../proof/experiments/held-out.js';
import { openLab } from '../proof/prove-work.js';
import { awakeNow } from '../system/clock.js';
import { errorMessage, explainError } from '../system/errors.js';
import { versionObstacle } from '../system/git/health.js';
import { packageVersion } from '../system/paths.js';
import { keepAwake } from '../system/process/awake.js';
import { identify } from '../system/process/process-table.js';
import { plural } from '../system/text.js';
import { answeringOnly, finishedBefore, workOfFinishedLoop } from './finished-job.js';
import { followPullRequest, isFollowing, takeUpPullRequest } from './follow-pull-request.js';
import { forecastOf } from './forecast.js';
import { modeOf } from './modes.js';
import { Notifier } from './notify.js';
import { preflight, refuse, requireSafeReading } from './preflight.js';
import { accountForCrashedScript, type CrashedTurn, recover } from './recover.js';
import type { Outcome, Run, RunOptions } from './run.js';
import { turnLog } from './turn-log.js';

/** What `runJob` found while it opened the run. */
interface Opening {
  /** The flags to record, which leave out `passingFlags`. */
  lastingFlags: WrittenSettings;
  /** Those who hear the run's events. `--log` and `--notify` add to them. */
  listeners: EventSink[];
  /** The turns that a killed run left open, and how many of its processes had to be ended. */
  crashed: CrashedTurn[];
  orphans: number;
}

/** Decides what the run is for, refuses it if it could only waste calls, does the work and records the ending. */
export async function conductRun(run: Run, opening: Opening, options: RunOptions): Promise<Outcome> {
  const { job, state, lock } = run;
  const { lastingFlags, listeners, crashed } = opening;
  const hasSpecialRequest = options.mode || options.holdout || options.acceptEdits || options.fromRound !== undefined;
  const isWholeRun = !(options.mode || options.onlyMessages || options.onlyRecovery || options.onlyLanding);
  if (isWholeRun) await takeUpPullRequest(run);
  const before = options.onlyLanding ? 'moved' : hasSpecialRequest ? undefined : await finishedBefore(run);
  const finished = before === 'moved' ? undefined : before;
  const followsPullRequest = isWholeRun && isFollowing(run);
  if (finished && !followsPullRequest) {
    await tickLanded(job, finished.state);
    return { ...finished, alreadyDone: true };
  }
  const onlyRechecks = before === 'moved' && !followsPullRequest;
  const mode = options.mode ?? {
    ...modeOf(run.job),
    ...((options.onlyRecovery || onlyRechecks) && { agents: () => [] }),
    ...(onlyRechecks && { run: recheckFinished }),
  };
  const writes = mode.access === 'work';
  if (writes) refuse(await versionObstacle());
  const placement = writes ? await placementOf(run) : 'in-place';
  if (writes) await lock.addTree(treeOf(run, placement));
  const orphans = opening.orphans + (await lock.endOrphans()).count;
  const { log, label, watch } = run.settings;
  const notWork = [...(log ? [log] : []), ...(traitsOf(job).takesTasks ? watch : [])];
  run.workspace.scope.overlook(notWork.map((path) => resolve(job.root, path)));
  // Read before preflight, whose new checkpoint would blame the user for what a killed gate or hook destroyed.
  const wasInScript = writes && placement === 'in-place' && state.isInScript && crashed.length === 0;
  const beforeScript = wasInScript ? await run.workspace.last() : undefined;
  const warnings = await preflight(run, mode, placement);
  const aboutReading = isWholeRun && !hasBegun(job, state) && requireSafeReading(job);
  await requireHoldout(run, options.holdout);

  if (options.fromRound !== undefined) supersedeRounds(run, options.fromRound);
  if (options.fresh) askForFreshContext(job.dir);
  const work =
    (!options.mode && workOfFinishedLoop(run)) || (options.onlyMessages ? answeringOnly(run, mode) : mode.run);
  const notifier = new Notifier(run, options.series?.isFollowed);
  listeners.push((event) => notifier.hear(event));
  if (log) listeners.push(turnLog(resolve(job.root, log), label));
  recordStart(run, lastingFlags, options);
  announceAgents(run, mode);
  if (orphans > 0) run.recorder.notice('info', `Ended what a killed run had left running (processes: ${orphans}).`);
  for (const message of warnings) run.recorder.notice('warning', message);
  if (aboutReading) run.recorder.report(aboutReading);

  const ending = await supervised(run, async () => {
    await recover(run, crashed, options.acceptEdits ?? false);
    if (beforeScript) await accountForCrashedScript(run, beforeScript);
    // What is left is known only now, because a killed turn has used some of the budget too.
    announceBudget(run, mode, options.otherMachines ? {} : run.part);
    if (options.onlyRecovery) return { reason: 'stopped', message: 'The last run was killed.' };
    if (!writes) return work(run);
    const onlyProves = Boolean(options.mode || onlyRechecks);
    // Opening the lab now copies its packages alongside the checkout's. The lab's first user reports any failure.
    if (placement !== 'in-place' && !onlyProves) openLab(run).catch(() => {});
    const arrangement = { placement, onlyProves, after: options.series?.after };
    const workAndHandOver = async (): Promise<Ending> => {
      const worked = await onJobBranch(run, arrangement, (there) => watchingGit(there, work)).finally(() => {
        if (run.workspaces.watch.report) run.recorder.report(run.workspaces.watch.report);
      });
      return withPullRequest(run, withVerdict(run.job, state, worked), options.reportOf);
    };
    const first = finished ? withVerdict(run.job, state, DONE) : await workAndHandOver();
    return isWholeRun ? followPullRequest(run, first, workAndHandOver) : first;
  });
  const exitCode = exitCodeOf(ending);
  run.recorder.emit({ type: 'run-end', ...ending, exitCode, checksHash: checksHashOf(run.job, run.settings) });
  await notifier.delivered;
  const overview = overviewOf(run.job, await stateToday(run.job, state).catch(() => state));
  // Work in place is ticked only now, because the next turn would take a tick for the user's edit.
  if (!options.otherMachines && !options.mode) await tickLanded(run.job, state).catch(() => {});
  return { ...ending, exitCode, overview, state, alreadyDone: false };
}

function recordStart({ job, state, recorder, part }: Run, flags: WrittenSettings, options: RunOptions): void {
  const isWorthRecording = (key: string): boolean =>
    key !== 'token' && key !== 'agents' && !isDeepStrictEqual(flags[key], job.settings.values[key]);
  recorder.emit({
    type: 'run-start',
    owner: identify(process.pid),
    version: packageVersion(),
    title: job.title,
    kind: job.kind,
    phases: overviewOf(job, state).phases.map((phase) => ({
      name: phase.name,
      title: phase.title,
      finished: isFinished(phase),
      ...phase.tasks,
    })),
    flags: settingsWhere(flags, isWorthRecording),
    remembered: options.mode ? undefined : toRemember(job, flags, state.elsewhere),
    // The phase that one machine was given is not recorded, because it is not what the user will want to resume.
    part: options.otherMachines ? {} : part,
  });
  countReadingCost(job, recorder);
}

/** Says what the run's agents are allowed to do. */
function announceAgents({ job, settings, recorder }: Run, mode: Mode): void {
  for (const agent of mode.agents(job, settings))
    recorder.notice('info', `${labelOf(agent)} ${agent.permissions(mode.access, settings)}.`);
  const project = mode.access === 'work' ? 'the project, ' : '';
  if (settings.sandbox)
    recorder.notice('info', `In the sandbox, it can write only to ${project}a temp folder and its own state.`);
}

function announceBudget(run: Run, mode: Mode, part: Part): void {
  const { job, settings, state, recorder } = run;
  if (mode.agents(job, settings).length === 0) return;
  const left = budgetLeft(run);
  if (left) recorder.notice('info', left);
  else if (state.turnCount === 0 && traitsOf(job).hasGates) {
    const { budget, calls } = forecastOf(job, settings, part);
    const advice = `For the ${plural(calls.expected, 'call')} to expect, --max-cost ${budget} leaves room for repairs.`;
    if (budget) recorder.notice('info', `This job has no budget. ${advice}`);
  }
}

/** Does the work, and reports a detached HEAD before it and an unfinished git operation after it. */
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

/** Does the work while keeping the machine awake, hearing orders and enforcing `--max-time`. An error becomes an ending. */
async function supervised(run: Run, work: () => Promise<Ending>): Promise<Ending> {
  const { maxTime, keepAwake: stayAwake } = run.settings;
  const over = new AbortController();
  const watchClock = async (): Promise<void> => {
    let began = awakeNow();
    while (!over.signal.aborted) {
      run.recorder.noteClockJump();
      // The journal gains the time of a killed turn after this clock has started.
      began = Math.min(began, awakeNow() - run.state.used.elapsedMs);
      const used = awakeNow() - began;
      if (maxTime && used >= maxTime) return run.stop(outOfTime(used, maxTime));
      const nap = Math.min(1000, maxTime ? maxTime - used : 1000);
      await sleep(nap, undefined, { signal: over.signal }).catch(() => {});
    }
  };
  const chores = [run.steering.listen(run.stop, over.signal), watchClock(), stayAwake && keepAwake(over.signal)];
  try {
    return await work();
  } catch (error) {
    return run.interruption ?? faultEnding(error);
  } finally {
    over.abort();
    await Promise.all(chores);
  }
}

export function faultEnding(error: unknown): Ending {
  const known = explainError(error);
  if (known) return { reason: known.exitCode === 3 ? 'setup' : 'error', message: known.message, fix: known.fix };
  return {
    reason: 'error',
    message: `ralphss failed: ${errorMessage(error)}`,
    fix: 'This is a bug; please report it.',
  };
}
