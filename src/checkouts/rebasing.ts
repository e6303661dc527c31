import type { Workspace } from '../engine/evidence/workspace.js';
import type { Red } from '../engine/loop/goal.js';
import type { EventOf } from '../job/journal/events.js';
import type { Reporter } from '../job/journal/recorder.js';
import type { JobState } from '../job/journal/state.js';
import { isBehind } from '../job/standing.js';
import { headOf } from '../system/git/branches.js';
import { formatCommit, isAncestor } from '../system/git/history.js';
import {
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

/** The run, as the worker in a worktree sees it. */
export interface RebaseContext {
  workspace: Workspace;
  state: Pick<JobState, 'rebases'>;
  recorder: Reporter;
}

type Rebase = Pick<EventOf<'rebase'>, 'phase' | 'tip' | 'onto' | 'since'>;

function record(
  run: RebaseContext,
  { phase, tip, onto, since }: Rebase,
  stage: EventOf<'rebase'>['stage'],
  replay?: Replay,
): void {
  const dropped = replay?.commits.flatMap(({ from, to }) => (to ? [] : from.sha));
  run.recorder.emit({ type: 'rebase', phase, dir: run.workspace.top, tip, onto, since, stage, dropped, replay });
}

function askToResolve(run: RebaseContext, open: Rebase, { files, output }: Conflict): Red {
  record(run, open, 'conflict');
  const summary =
    files.length > 0
      ? `The work conflicts with what has landed, in ${listSome(files)}.`
      : `The work cannot be rebased: ${output}`;
  return { summary, output: files.join() || output, guidance: { template: 'conflict', data: { files, output } } };
}

/** `forkedAt` is the branch's fork point. If the target has been amended since, its old commits are not replayed. */
export async function beginRebase(
  run: RebaseContext,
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
  return conflict
    ? askToResolve(run, open, conflict)
    : void record(run, open, 'over', await replayOf(repository, open));
}

/** Aborts a stopped rebase when no agent is available to resolve the conflict. */
export async function abandonRebase(run: RebaseContext): Promise<void> {
  const { repository, top, ownBranch = '' } = run.workspace;
  const open = run.state.rebases.get(top);
  if (!open || !repository) return;
  if (isRebasing(repository) && (await repository.attempt(['rebase', '--abort'])))
    await forgetRebase(repository, ownBranch);
  await run.workspace.checkpoint();
  record(run, open, 'undone');
}

/** Finishes a rebase that an agent or a crash left. Call this first, since nothing can be committed during a rebase. */
export async function finishRebase(run: RebaseContext): Promise<Red | undefined> {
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
    await repository.ask(['reset', '--keep', open.tip]);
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
