import { join, relative } from 'node:path';
import fs from 'fs-extra';
import { runSteps } from '../engine/loop/steps.js';
import type { Run } from '../engine/run.js';
import type { Ending } from '../job/journal/ending.js';
import { worktreeDir } from '../job/layout.js';
import { ensureWorktree, removeWorktree } from '../system/git/branches.js';
import type { Repository } from '../system/git/repository.js';

/** A worktree and its branch, with a lane of the run that works there. */
export interface Worktree {
  lane: Run;
  dir: string;
  branch: string;
}

/** Tells this job from an earlier one of the same name, whose branches may still be there. */
export function instanceOf({ job, state, recorder }: Run): string {
  return `${job.name.replace(/[^\p{L}\p{N}_-]+/gu, '-')}-${(state.firstRunId ?? recorder.runId).slice(0, 4)}`;
}

export const worktreeDirOf = (run: Run, name: string): string => worktreeDir(run.job.root, instanceOf(run), name);

/** Makes the worktree, or finds it as an earlier run left it. A new one starts from `run`'s own HEAD. */
export async function openWorktree(
  run: Run,
  name: string,
  branch = `ralphss/${instanceOf(run)}/${name.replace(/[^\w-]+/g, '-')}`,
): Promise<Worktree | Ending> {
  const { workspace, settings } = run;
  const dir = worktreeDirOf(run, name);
  const isNew = await ensureWorktree(workspace.repository as Repository, dir, branch);
  const isReady = !isNew && run.state.worktrees.get(name)?.isReady;
  // The project may be a folder inside its repository, and one that git does not hold yet.
  const workDir = join(dir, relative(workspace.top, workspace.dir));
  fs.ensureDirSync(workDir);
  const lane = await run.forkAt(workDir);
  lane.workspace.ownBranch = branch;
  if (isReady) return { lane, dir, branch };
  run.emit({ type: 'worktree', name, dir, branch, stage: 'made' });
  const setUp = settings.setup.map((command) => ({
    name: 'setup',
    event: 'run-start' as const,
    after: [],
    command,
    leavesNoWork: true,
  }));
  const ending = await runSteps(lane, setUp, { phase: name });
  if (ending) return ending;
  run.emit({ type: 'worktree', name, dir, branch, stage: 'ready' });
  return { lane, dir, branch };
}

/** Removes a worktree whose work is on `run`'s branch. One with uncommitted files stays. */
export async function closeWorktree(run: Run, name: string, keepsBranch = false): Promise<void> {
  const worktree = run.state.worktrees.get(name);
  if (!worktree) return;
  const { dir, branch } = worktree;
  if (await removeWorktree(run.workspace.repository as Repository, dir, keepsBranch ? undefined : branch)) {
    run.emit({ type: 'worktree', name, dir, branch, stage: 'removed' });
  }
}
