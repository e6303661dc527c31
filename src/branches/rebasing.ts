import type { Red } from '../engine/loop/goal.js';
import type { EventOf } from '../job/journal/events.js';
import { headOf } from '../system/git/branches.js';
import {
  type Conflict,
  forgetRebase,
  isOnTopOf,
  isRebasing,
  lostFiles,
  markedFiles,
  rebase,
  skippedCommits,
} from '../system/git/rebase.js';
import { formatCommit, type Repository } from '../system/git/repository.js';
import { listSome } from '../system/text.js';
import type { Worktree } from './worktrees.js';

type Rebase = Pick<EventOf<'rebase'>, 'phase' | 'tip' | 'onto' | 'dropped'>;

function record({ lane }: Worktree, { phase, tip, onto, dropped }: Rebase, stage: EventOf<'rebase'>['stage']): void {
  lane.emit({ type: 'rebase', phase, dir: lane.workspace.top, tip, onto, stage, dropped });
}

function handOver(worktree: Worktree, open: Rebase, { files, output }: Conflict): Red {
  record(worktree, open, 'conflict');
  const summary =
    files.length > 0 ? `It conflicts with what has landed, in ${listSome(files)}.` : `It cannot be rebased: ${output}`;
  return { summary, output: files.join() || output, guidance: { template: 'conflict', data: { files, output } } };
}

export async function beginRebase(worktree: Worktree, phase: string, onto: string): Promise<Red | undefined> {
  const repository = worktree.lane.workspace.repository as Repository;
  const open = { phase, onto, tip: (await headOf(repository)) ?? '' };
  record(worktree, open, 'begun');
  const conflict = await rebase(repository, onto);
  await worktree.lane.look();
  return conflict ? handOver(worktree, open, conflict) : void record(worktree, open, 'over');
}

/** Deals with a rebase that an agent or a crash left. It comes first, since nothing can be committed during one. */
export async function finishRebase(worktree: Worktree): Promise<Red | undefined> {
  const { lane, branch } = worktree;
  const repository = lane.workspace.repository as Repository;
  const open = lane.state.rebases.get(lane.workspace.top);
  if (!open) return undefined;
  if (open.stage === 'begun' && (await isRebasing(repository))) await forgetRebase(repository, branch);
  const marked = await markedFiles(repository, open);
  if (marked.length > 0) return handOver(worktree, open, { files: marked, output: 'Conflict markers remain.' });
  const conflict = (await isRebasing(repository)) ? await rebase(repository) : undefined;
  const skipped = conflict ? [] : await skippedCommits(repository, open);
  const lost = skipped.length > 0 ? await lostFiles(repository, open) : [];
  if (lost.length > 0) {
    lane.recorder.notice('warning', `The rebase lost the work in ${listSome(lost)}, so it starts again.`);
    await repository.ask(['reset', '--keep', open.tip]);
  }
  await lane.look();
  if (conflict) return handOver(worktree, open, conflict);
  const isOver = await isOnTopOf(repository, open.onto);
  const dropped = isOver && lost.length === 0 ? skipped : [];
  if (dropped.length > 0)
    lane.recorder.report(
      `A conflict was settled by leaving out ${listSome(dropped.map(formatCommit))}. Git still has that work under those ids.`,
    );
  record(worktree, { ...open, dropped: dropped.map(({ sha }) => sha) }, isOver ? 'over' : 'undone');
  return undefined;
}
