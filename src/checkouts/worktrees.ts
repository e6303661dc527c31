import { dirname, join, relative } from 'node:path';
import fs from 'fs-extra';
import { pathsWhere, usersWorkIn } from '../engine/evidence/checkpoints/checkpoint.js';
import type { Workspace } from '../engine/evidence/workspace.js';
import type { Workspaces } from '../engine/evidence/workspaces.js';
import type { LoopContext } from '../engine/loop/iterate.js';
import { runSteps } from '../engine/loop/steps.js';
import type { Ending } from '../job/journal/ending.js';
import { WHOLE_JOB, worktreeDir } from '../job/layout.js';
import type { Step } from '../job/steps.js';
import { isByProduct, isRebuildable } from '../system/file-kinds.js';
import { isDirectory } from '../system/files.js';
import { Git } from '../system/git/git.js';
import type { Repository } from '../system/git/repository.js';
import { copySubmodules, ensureWorktree, fetchCommit, removeWorktree } from '../system/git/worktrees.js';
import { isInside, realPath } from '../system/paths.js';
import { shellCommand } from '../system/process/shell.js';
import { listSome } from '../system/text.js';
import { copyLocalFiles, movedVariables } from './local-files.js';

/** A job whose lock this process holds, whether to run it or to change it. */
export type RecordedJob = Pick<LoopContext, 'job' | 'state' | 'recorder'>;

export interface WorktreeContext extends LoopContext {
  /** Returns the run as seen by a worker in another workspace. */
  workerAt(dir: string): Promise<this>;
  workspaces: Workspaces;
}

/** Distinguishes this job from an earlier job of the same name, whose branches may still exist. */
export function instanceOf({ job, state, recorder }: RecordedJob): string {
  return `${job.name.replace(/[^\p{L}\p{N}_-]+/gu, '-')}-${(state.firstRunId ?? recorder.runId).slice(0, 4)}`;
}

/** An existing worktree stays where it was made, even if the project's path or the state folder has changed. */
export const worktreeDirOf = (run: RecordedJob, name: string): string =>
  realPath(run.state.worktrees.get(name)?.dir ?? worktreeDir(run.job.root, instanceOf(run), name));

export const branchFor = (run: RecordedJob, name: string): string =>
  run.state.worktrees.get(name)?.branch ?? `ralphss/${instanceOf(run)}/${name.replace(/[^\w-]+/g, '-')}`;

/** The copies go beside the job's checkout, where tools in neither checkout will pick them up. */
export const uncommittedDirOf = (run: RecordedJob): string => `${worktreeDirOf(run, WHOLE_JOB)}.uncommitted`;

/** Returns the project's folder inside a worktree, since the project may be a subfolder of its repository. */
export const workDirIn = (dir: string, { top, dir: project }: Pick<Workspace, 'top' | 'dir'>): string =>
  join(dir, relative(top, project));

/** Resolves to the run as a worker in the worktree sees it. A new worktree starts from the HEAD of `run`. */
export async function openWorktree<Context extends WorktreeContext>(
  run: Context,
  name: string,
  branch: string = branchFor(run, name),
): Promise<Context | Ending> {
  const { workspace, recorder } = run;
  const repository = workspace.repository as Repository;
  const dir = worktreeDirOf(run, name);
  const isNew = await ensureWorktree(repository, dir, branch);
  const known = run.state.worktrees.get(name);
  const isReady = !isNew && known?.isReady;
  if (!isReady) await copySubmodules(repository, new Git(dir));
  // The project's folder may have no committed files yet.
  fs.ensureDirSync(workDirIn(dir, workspace));
  const there = await run.workerAt(workDirIn(dir, workspace));
  there.workspace.ownBranch = branch;
  const copied = await copyLocalFiles(repository, there.workspace, recorder);
  there.workspace.variables = movedVariables({ from: run.workspaces.checkout.top, to: there.workspace.top });
  // Copied files, and files left by a checkout hook or an interrupted set-up, must not count as the agent's work.
  if (!isReady) {
    await there.workspace.checkpoint('by-product');
    recorder.emit({ type: 'worktree', name, dir, branch, stage: 'made' });
    const ending = (await setUp(there, name)) ?? (await buildAsTheLabDoes(there, name));
    if (ending) return ending;
  } else if (copied.length > 0) {
    const paths = pathsWhere(await there.workspace.checkpoint(), (_, path) =>
      copied.some((one) => isInside(one, path)),
    );
    await there.workspace.setOwner(paths, 'by-product');
  }
  const yours = isReady ? usersWorkIn(await there.workspace.current()) : [];
  if (yours.length > 0)
    recorder.notice(
      'warning',
      `Your changes in ${dir} count for no check and do not land, unless you commit them there: ${listSome(yours)}.`,
    );
  if (!isReady || known?.branch !== branch) recorder.emit({ type: 'worktree', name, dir, branch, stage: 'ready' });
  return there;
}

function runCommands(
  run: LoopContext,
  phase: string,
  commands: readonly string[],
  step: Pick<Step, 'name' | 'role' | 'on-failure'>,
): Promise<Ending | undefined> {
  const steps = commands.map((command): Step => ({ ...step, event: 'run-start', after: [], command }));
  return runSteps(run, steps, { phase });
}

/** Runs `--setup`. */
export const setUp = (run: LoopContext, phase: string): Promise<Ending | undefined> =>
  runCommands(run, phase, run.settings.setup, { name: 'setup', role: 'setup' });

/** Runs the build commands that the lab found necessary for the suite to pass. */
export const buildAsTheLabDoes = (run: LoopContext, phase: string): Promise<Ending | undefined> =>
  runCommands(run, phase, run.state.proofs.labCommands, { name: 'build', role: 'hook', 'on-failure': 'continue' });

/** Removes a worktree whose work has landed. A worktree that holds any uncommitted work is kept. */
export async function closeWorktree(
  run: RecordedJob & Pick<WorktreeContext, 'workspace' | 'workspaces'>,
  name: string,
  keepsBranch = false,
): Promise<void> {
  const worktree = run.state.worktrees.get(name);
  if (!worktree) return;
  const [{ branch }, dir] = [worktree, worktreeDirOf(run, name)];
  const workDir = workDirIn(dir, run.workspace);
  const left = fs.existsSync(dir)
    ? await onlyIn(run.workspaces.at(isDirectory(workDir) ? workDir : dir), run.workspace)
    : [];
  if (left.length > 0) {
    const removal = shellCommand(['git', 'worktree', 'remove', '--force', dir]);
    return run.recorder.report(
      `${name === WHOLE_JOB ? "The job's checkout" : `The checkout of ${name}`} stays, since it holds work that is in no commit: ${listSome(left)}. When you have what you need, run \`${removal}\`.`,
    );
  }
  if (!(await removeWorktree(run.workspace.repository as Repository, dir, keepsBranch ? undefined : branch))) return;
  run.workspaces.forget(workDir);
  if (name === WHOLE_JOB) {
    fs.removeSync(uncommittedDirOf(run));
    // Removing the parent folder fails harmlessly while another worktree is inside.
    await fs.rmdir(dirname(dir)).catch(() => {});
  }
  run.recorder.emit({ type: 'worktree', name, dir, branch, stage: 'removed' });
}

/** Lists what removing the worktree would destroy, ignored files included. Submodule commits are fetched first. */
async function onlyIn(worktree: Workspace, checkout: Workspace): Promise<string[]> {
  const { files, inner } = await worktree.checkpoint();
  const left = [...files].flatMap(([path, { owner, isIgnored, base }]) => {
    const isSpare = isIgnored || path.endsWith('/') ? isRebuildable(worktree.top, path) : !base && isByProduct(path);
    return isSpare || owner === 'by-product' || path.includes('/.git/') ? [] : path;
  });
  for (const [inside, head] of Object.entries(inner)) {
    const isAtHome = head && (await fetchCommit(checkout.gitOf({ inside }), join(worktree.top, inside), head));
    if (!isAtHome && files.get(inside)?.owner !== 'by-product') left.push(inside);
  }
  return [...new Set(left)];
}
