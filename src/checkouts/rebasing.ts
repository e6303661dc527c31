import type { Workspace } from '../engine/evidence/workspace.js';
import type { Red } from '../engine/loop/goal.js';
import type { EventOf } from '../job/journal/events.js';
import type { Reporter } from '../job/journal/recorder.js';
import type { JobState } from '../job/journal/state.js';
import { headOf } from '../system/git/branches.js';
import { formatCommit, isAncestor } from '../system/git/history.js';
import {
  type Conflict,
  followSubmodules,
  forgetRebase,
  isRebasing,
  lostFiles,
  markedFiles,
  rebase,
  skippedCommits,
} from '../system/git/rebase.js';
import type { Repository } from '../system/git/repository.js';
import { listSome } from '../system/text.js';
import type { Worktree } from './worktrees.js';

export interface RebaseContext {
  workspace: Workspace;
  state: Pick<JobState, 'rebases'>;
  recorder: Reporter;
}

type Rebase = Pick<EventOf<'rebase'>, 'phase' | 'tip' | 'onto' | 'dropped'>;

function record(
  { run }: Worktree<RebaseContext>,
  { phase, tip, onto, dropped }: Rebase,
  stage: EventOf<'rebase'>['stage'],
): void {
  run.recorder.emit({ type: 'rebase', phase, dir: run.workspace.top, tip, onto, stage, dropped });
}

function handOver(worktree: Worktree<RebaseContext>, open: Rebase, { files, output }: Conflict): Red {
  record(worktree, open, 'conflict');
  const summary =
    files.length > 0 ? `It conflicts with what has landed, in ${listSome(files)}.` : `It cannot be rebased: ${output}`;
  return { summary, output: files.join() || output, guidance: { template: 'conflict', data: { files, output } } };
}

export async function beginRebase(
  worktree: Worktree<RebaseContext>,
  phase: string,
  onto: string,
): Promise<Red | undefined> {
  const repository = worktree.run.workspace.repository as Repository;
  const open = { phase, onto, tip: (await headOf(repository)) ?? '' };
  record(worktree, open, 'begun');
  const conflict = await rebase(repository, onto);
  if (!conflict) await followSubmodules(repository);
  await worktree.run.workspace.checkpoint('by-product');
  return conflict ? handOver(worktree, open, conflict) : void record(worktree, open, 'over');
}

/** Deals with a rebase that an agent or a crash left. It comes first, since nothing can be committed during one. */
export async function finishRebase(worktree: Worktree<RebaseContext>): Promise<Red | undefined> {
  const { run, branch } = worktree;
  const repository = run.workspace.repository as Repository;
  const open = run.state.rebases.get(run.workspace.top);
  if (!open) return undefined;
  if (open.stage === 'begun' && isRebasing(repository)) await forgetRebase(repository, branch);
  const marked = await markedFiles(repository, open);
  if (marked.length > 0) return handOver(worktree, open, { files: marked, output: 'Conflict markers remain.' });
  const conflict = isRebasing(repository) ? await rebase(repository) : undefined;
  const skipped = conflict ? [] : await skippedCommits(repository, open);
  const lost = skipped.length > 0 ? await lostFiles(repository, open) : [];
  if (lost.length > 0) {
    run.recorder.notice('warning', `The rebase lost the work in ${listSome(lost)}, so it starts again.`);
    await repository.ask(['reset', '--keep', open.tip]);
  }
  await run.workspace.checkpoint('by-product');
  if (conflict) return handOver(worktree, open, conflict);
  const isOver = await isAncestor(repository, open.onto, 'HEAD');
  const dropped = isOver && lost.length === 0 ? skipped : [];
  if (dropped.length > 0)
    run.recorder.report(
      `A conflict was settled by leaving out ${listSome(dropped.map(formatCommit))}. Git still has that work under those ids.`,
    );
  record(worktree, { ...open, dropped: dropped.map(({ sha }) => sha) }, isOver ? 'over' : 'undone');
  return undefined;
}
