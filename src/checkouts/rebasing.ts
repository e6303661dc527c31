// Rebases a worktree's branch, with an agent's help if there is a conflict, and joins it to the run's branch.

import pLimit from 'p-limit';
import type { Red } from '../engine/loop/goal.js';
import type { Ending } from '../job/journal/ending.js';
import type { EventOf } from '../job/journal/events.js';
import { currentBranch, fastForward, headOf, resetTo } from '../system/git/branches.js';
import { brief, formatCommit, isAncestor, isBehind, log, mergeBase } from '../system/git/history.js';
import {
  abortRebase,
  type Conflict,
  followSubmodules,
  forgetRebase,
  isRebasing,
  lostFiles,
  markedFiles,
  type Replay,
  rebase,
  replayOf,
} from '../system/git/rebase.js';
import type { Repository } from '../system/git/repository.js';
import { listSome } from '../system/text.js';
import type { WorktreeContext } from './worktrees.js';

type Rebase = Pick<EventOf<'rebase'>, 'phase' | 'tip' | 'onto' | 'since'>;

function record(run: WorktreeContext, open: Rebase, stage: EventOf<'rebase'>['stage'], replay?: Replay): void {
  const { phase, tip, onto, since } = open;
  const dropped = replay?.commits.flatMap(({ from, to }) => (to ? [] : from.sha));
  run.recorder.emit({ type: 'rebase', phase, dir: run.workspace.top, tip, onto, since, stage, dropped, replay });
}

function askToResolve(run: WorktreeContext, open: Rebase, { files, output }: Conflict): Red {
  record(run, open, 'conflict');
  const summary =
    files.length > 0
      ? `The work conflicts with what has landed, in ${listSome(files)}.`
      : `The work cannot be rebased: ${output}`;
  return { summary, output: files.join() || output, guidance: { template: 'conflict', data: { files, output } } };
}

/** `forkedAt` is the branch's fork point. If the target has been amended since, its old commits are not replayed. */
export async function beginRebase(
  run: WorktreeContext,
  phase: string,
  onto: string,
  forkedAt?: string,
): Promise<Red | undefined> {
  const repository = run.workspace.repository as Repository;
  const tip = (await headOf(repository)) ?? '';
  const isRewritten =
    forkedAt && (await isBehind(repository, forkedAt, tip)) && !(await isAncestor(repository, forkedAt, onto));
  const open = { phase, onto, tip, since: isRewritten ? forkedAt : undefined };
  record(run, open, 'begun');
  const conflict = await rebase(repository, onto, open.since);
  if (!conflict) await followSubmodules(repository);
  await run.workspace.checkpoint('by-product');
  if (conflict) return askToResolve(run, open, conflict);
  record(run, open, 'over', await replayOf(repository, open));
  return undefined;
}

/** Aborts a stopped rebase when no agent is available to resolve the conflict. */
export async function abandonRebase(run: WorktreeContext): Promise<void> {
  const { repository, top, ownBranch = '' } = run.workspace;
  const open = run.state.rebases.get(top);
  if (!open || !repository) return;
  await abortRebase(repository, ownBranch);
  await run.workspace.checkpoint();
  record(run, open, 'undone');
}

/** Finishes a rebase that an agent or a crash left. Call this first, since nothing can be committed during a rebase. */
export async function finishRebase(run: WorktreeContext): Promise<Red | undefined> {
  const { top, ownBranch = '' } = run.workspace;
  const repository = run.workspace.repository as Repository;
  const open = run.state.rebases.get(top);
  if (!open) return undefined;
  if (open.stage === 'begun' && isRebasing(repository)) await forgetRebase(repository, ownBranch);
  const marked = await markedFiles(repository, open);
  if (marked.length > 0) return askToResolve(run, open, { files: marked, output: 'Conflict markers remain.' });
  const conflict = isRebasing(repository) ? await rebase(repository) : undefined;
  const replay = conflict || (await headOf(repository)) === open.tip ? undefined : await replayOf(repository, open);
  const skipped = replay?.commits.flatMap(({ from, to }) => (to ? [] : from)) ?? [];
  const lost = skipped.length > 0 ? await lostFiles(repository, open) : [];
  if (lost.length > 0) {
    run.recorder.notice('warning', `The rebase lost the work in ${listSome(lost)}, so it starts again.`);
    await resetTo(repository, open.tip);
  }
  await run.workspace.checkpoint('by-product');
  if (conflict) return askToResolve(run, open, conflict);
  const isOver = replay && lost.length === 0 && (await isAncestor(repository, open.onto, 'HEAD'));
  if (isOver && skipped.length > 0)
    run.recorder.report(
      `A conflict was settled by leaving out ${listSome(skipped.map(formatCommit))}. Git still has that work under those ids.`,
    );
  record(run, open, isOver ? 'over' : 'undone', isOver ? replay : undefined);
  return undefined;
}

type Setback = Red | Ending | undefined;

/** `prove` runs again on the worker's rebased work, unless nothing has landed in between. */
export type Land = (worker: WorktreeContext, phase: string, prove: () => Promise<Setback>) => Promise<Setback>;

/** Brings finished work from worktrees onto the run's branch, one at a time. `refresh` first updates that branch. */
export async function landingOn(run: WorktreeContext, refresh?: () => Promise<void>): Promise<Land> {
  const { ownBranch, repository } = run.workspace;
  const branch = ownBranch ?? (repository && (await currentBranch(repository)));
  // Only a job with a repository has worktrees to land.
  const base = repository as Repository;
  const tip = async (): Promise<string | undefined> => {
    await refresh?.();
    const theirs = branch && (await run.otherMachines?.tipOf(branch));
    if (theirs && !(await isAncestor(base, theirs, 'HEAD')) && !(await fastForward(base, theirs)))
      await run.workspace.checkpoint('by-product');
    return headOf(base);
  };
  const land: Land = async (worker, phase, prove) => {
    const own = worker.workspace.repository as Repository;
    // The loop repeats if the user commits, or another machine lands, while the gate runs.
    for (let onto = await tip(); onto && !run.interruption; onto = await tip()) {
      const before = await headOf(own);
      const replaced = (await log(own, `${onto}..HEAD`)).map(({ sha }) => sha);
      const forkedAt = branch && (await mergeBase(own, '--fork-point', `refs/heads/${branch}`, 'HEAD'));
      const conflict = await beginRebase(worker, phase, onto, forkedAt);
      if (conflict) return conflict;
      const { head = '' } = await worker.workspace.current();
      const red = head === before ? undefined : await prove();
      if (red) return red;
      if ((await tip()) !== onto || run.interruption) continue;
      const commits = brief(await log(own, `${onto}..HEAD`));
      const refusal =
        (await currentBranch(base)) === branch
          ? ((await run.otherMachines?.land(branch ?? '', head, run.state)) ?? (await fastForward(base, head)))
          : `The checkout is no longer on ${branch}.`;
      if (refusal && run.otherMachines && (await tip()) !== onto) continue;
      const fix = 'Commit or move what is in its way.';
      if (refusal) return { reason: 'blocked', message: `${phase} is finished, but cannot land:\n${refusal}`, fix };
      run.recorder.emit({ type: 'landed', phase, commits, replaced });
      await run.workspace.checkpoint();
      return undefined;
    }
    return run.interruption;
  };
  const oneAtATime = pLimit(1);
  return (...args) => oneAtATime(land, ...args);
}
