// The half-done work of a parked or skipped task must not end up in the next task's commit.

import { openTasks, readChecklist } from '../../job/checklist.js';
import { shelve } from '../../system/git/stashes.js';
import type { StepContext } from '../context.js';
import { reviewWork } from './commits/commit-work.js';

/** Before `phase` works in this workspace, moves other tasks' half-done work into a commit on no branch. */
export async function shelveLooseEnds(run: StepContext, phase: string): Promise<void> {
  const { state, workspace, recorder } = run;
  for (const end of [...state.ledger.looseEnds.values()]) {
    const isHere = end.phase === phase || !(state.worktrees.has(phase) || state.worktrees.has(end.phase));
    const { checklist = '' } = run.job.phases.find(({ name }) => name === phase) ?? {};
    const goesOn = end.phase === phase && (!end.task || openTasks(readChecklist(checklist))[0]?.text === end.task);
    if (!isHere || goesOn) continue;
    // With `--no-commit`, finished work is uncommitted too, so nothing can be shelved.
    const { paths = [] } = (run.settings.commit && (await reviewWork(run))) || {};
    const { repository } = workspace;
    const commit = repository && paths.length > 0 ? await shelve(repository, paths, end.task ?? end.phase) : undefined;
    recorder.emit({ type: 'shelved', ...end, commit, files: commit ? paths.slice(0, 50) : [] });
    if (commit) await workspace.checkpoint('by-product');
  }
}
