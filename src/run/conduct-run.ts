import { resolve } from 'node:path';
import fs from 'fs-extra';
import { tickLanded } from '../checkouts/landed-ticks.js';
import { placementOf, treeOf } from '../checkouts/placement.js';
import type { Checkpoint } from '../engine/evidence/checkpoints/checkpoint.js';
import { guardFiles } from '../engine/evidence/guard/in-place.js';
import { askForFreshContext } from '../job/control/inbox.js';
import type { Job } from '../job/job.js';
import { withVerdict } from '../job/job-verdict.js';
import { type Ending, exitCodeOf } from '../job/journal/ending.js';
import type { EventSink } from '../job/journal/events.js';
import { traitsOf } from '../job/kinds.js';
import { overviewOf } from '../job/overview.js';
import { toRemember } from '../job/settings/remembered.js';
import type { WrittenSettings } from '../job/settings/setting-table.js';
import { stateToday } from '../job/standing.js';
import { supersedeRounds } from '../modes/discussion/discussion.js';
import type { Mode } from '../modes/mode.js';
import { checksHashOf } from '../modes/plan/final-tree.js';
import { DONE } from '../modes/plan/phase-end.js';
import { recheckFinished } from '../modes/plan/verify.js';
import { requireHoldout } from '../proof/experiments/held-out.js';
import { openLab } from '../proof/prove-work.js';
import { versionObstacle } from '../system/git/health.js';
import { NO_HISTORY } from '../system/git/history.js';
import { announce } from './announce.js';
import { answerOnly } from './answer-only.js';
import { finishedBefore, workOfFinishedLoop } from './finished-job.js';
import { followPullRequest, isFollowing, takeUpPullRequest } from './follow-pull-request.js';
import { modeOf } from './modes.js';
import { Notifier } from './notify.js';
import { preflight, refuse } from './preflight.js';
import type { CrashedTurn } from './recover.js';
import { recover } from './recover.js';
import type { Run } from './run.js';
import type { Outcome, RunOptions } from './run-options.js';
import { supervised } from './supervise.js';
import { turnLog } from './turn-log.js';
import { workOnBranch } from './work-on-branch.js';

/** A run whose job is locked and loaded, and that has recorded nothing yet. */
export interface OpenedRun {
  run: Run;
  /** The job as it was loaded. `run.job` changes when its files do. */
  job: Job;
  /** The flags to record, which leave out `passingFlags`. */
  flags: WrittenSettings;
  controller: AbortController;
  /** Those who hear the run's events. `--log` adds to them. */
  listeners: EventSink[];
  sealsDir: string;
  /** The turns that a killed run left open, and how many of its processes had to be ended. */
  crashed: CrashedTurn[];
  orphans: number;
}

/** Decides what the run is for, refuses it if it could only waste calls, does the work and records the ending. */
export async function conductRun(
  { run, job, flags, controller, listeners, sealsDir, crashed, orphans }: OpenedRun,
  options: RunOptions,
): Promise<Outcome> {
  const { lock, part } = run;
  const hasSpecialRequest = options.mode || options.holdout || options.acceptEdits || options.fromRound !== undefined;
  const isWholeRun = !(options.mode || options.onlyMessages || options.onlyRecovery || options.onlyLanding);
  if (isWholeRun) await takeUpPullRequest(run);
  const before = options.onlyLanding ? 'moved' : hasSpecialRequest ? undefined : await finishedBefore(run);
  const followsPullRequest = isWholeRun && isFollowing(run);
  if (before && before !== 'moved' && !followsPullRequest) {
    await tickLanded(job, before.state);
    return { ...before, alreadyDone: true };
  }
  const onlyRechecks = before === 'moved' && !followsPullRequest;
  const mode = options.mode ?? {
    ...modeOf(run.job),
    ...((options.onlyRecovery || onlyRechecks) && { agents: () => [] }),
    ...(onlyRechecks && { run: recheckFinished }),
  };
  if (mode.access === 'work') refuse(await versionObstacle());
  const placement = mode.access === 'work' ? await placementOf(run) : 'in-place';
  if (mode.access === 'work') await lock.addTree(treeOf(run, placement));
  const moreOrphans = (await lock.endOrphans()).count;
  const { log, label, watch } = run.settings;
  const notWork = [...(log ? [log] : []), ...(traitsOf(job).takesTasks ? watch : [])];
  run.workspace.scope.overlook(notWork.map((path) => resolve(job.root, path)));
  // Read before preflight, whose new checkpoint would blame the user for what a killed gate or hook destroyed.
  const beforeCrash =
    mode.access === 'work' && placement === 'in-place' && run.state.isInScript && crashed.length === 0
      ? await run.workspace.last()
      : undefined;
  const warnings = await preflight(run, mode, placement);
  await requireHoldout(run, options.holdout);

  if (options.fromRound !== undefined) supersedeRounds(run, options.fromRound);
  if (options.fresh) askForFreshContext(job.dir);
  const wasDone = options.onlyMessages === true && overviewOf(run.job, run.state).status === 'done';
  const work: Mode['run'] =
    (!options.mode && workOfFinishedLoop(run)) ||
    (options.onlyMessages ? (there) => answerOnly(there, wasDone, mode) : mode.run);
  const notifier = new Notifier(run, options.series?.isFollowed);
  listeners.push((event) => notifier.hear(event));
  if (log) listeners.push(turnLog(resolve(job.root, log), label));
  // The phase that one machine was given is not recorded, because it is not what the user will want to resume.
  announce(
    run,
    mode,
    {
      flags,
      remembered: options.mode ? undefined : toRemember(job, flags, run.state.elsewhere),
      part: options.otherMachines ? {} : part,
    },
    warnings,
    orphans + moreOrphans,
  );
  const ending = await supervised(run, controller, async () => {
    await recover(run, crashed, options.acceptEdits ?? false);
    if (beforeCrash) await accountForCrashedScript(run, beforeCrash);
    if (options.onlyRecovery) return { reason: 'stopped', message: 'The last run was killed.' };
    if (mode.access === 'read-only') return work(run);
    const onlyProves = Boolean(options.mode || onlyRechecks);
    // Opening the lab now copies its packages alongside the checkout's. The lab's first user reports any failure.
    if (placement !== 'in-place' && !onlyProves) openLab(run).catch(() => {});
    const arrangement = { placement, onlyProves, after: options.series?.after };
    const workAndHandOver = (): Promise<Ending> => workOnBranch(run, arrangement, work, options.reportOf);
    const first = before && before !== 'moved' ? withVerdict(run.job, run.state, DONE) : await workAndHandOver();
    return isWholeRun ? followPullRequest(run, first, workAndHandOver) : first;
  });
  const exitCode = exitCodeOf(ending);
  run.recorder.emit({ type: 'run-end', ...ending, exitCode, checksHash: checksHashOf(run.job, run.settings) });
  await notifier.delivered();
  // The next run needs the seals if a turn is still open, or if an error kept a turn's end out of the journal.
  if (run.state.openTurns.size === 0 && ending.reason !== 'error') fs.removeSync(sealsDir);
  const overview = overviewOf(run.job, await stateToday(run.job, run.state).catch(() => run.state));
  // Work in place is ticked only now, because the next turn would take a tick for the user's edit.
  if (!options.otherMachines && !options.mode) await tickLanded(run.job, run.state).catch(() => {});
  return { ...ending, exitCode, overview, state: run.state, alreadyDone: false };
}

/** The last run was killed during a gate or a hook, so changes since `before` may be that script's or the user's. */
async function accountForCrashedScript(run: Run, before: Checkpoint): Promise<void> {
  const step = { label: 'A gate or a hook', owner: 'by-product', before, history: NO_HISTORY, agentGoneBy: 0 } as const;
  await guardFiles(run, step, await run.workspace.checkpoint());
}
