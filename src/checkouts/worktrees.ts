import { dirname, join, relative } from 'node:path';
import fs from 'fs-extra';
import { pathsWhere } from '../engine/evidence/checkpoints/checkpoint.js';
import type { Workspace } from '../engine/evidence/workspace.js';
import type { Workspaces } from '../engine/evidence/workspaces.js';
import type { LoopContext } from '../engine/loop/iterate.js';
import { runSteps } from '../engine/loop/steps.js';
import type { JobPlace } from '../job/job.js';
import type { Ending } from '../job/journal/ending.js';
import type { Recorder } from '../job/journal/recorder.js';
import type { JobState } from '../job/journal/state.js';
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
import { copyLocalFiles } from './copy-local-files.js';
import { movedVariables } from './variables.js';

export interface WorktreeNaming {
  job: JobPlace;
  state: Pick<JobState, 'firstRunId' | 'worktrees'>;
  recorder: Pick<Recorder, 'runId'>;
}

export interface WorktreeContext extends LoopContext {
  /** Returns the run as seen by a worker in another workspace. */
  workerAt(dir: string): Promise<this>;
  workspaces: Workspaces;
}

/** A worktree and its branch, with the run as the worker there sees it. */
export interface Worktree<Context> {
  run: Context;
  dir: string;
  branch: string;
}

/** Distinguishes this job from an earlier job of the same name, whose branches may still exist. */
export function instanceOf({ job, state, recorder }: WorktreeNaming): string {
  return `${job.name.replace(/[^\p{L}\p{N}_-]+/gu, '-')}-${(state.firstRunId ?? recorder.runId).slice(0, 4)}`;
}

/** An existing worktree stays where it was made, even if the project's path or the state folder has changed. */
export const worktreeDirOf = (run: WorktreeNaming, name: string): string =>
  realPath(run.state.worktrees.get(name)?.dir ?? worktreeDir(run.job.root, instanceOf(run), name));

export const branchFor = (run: WorktreeNaming, name: string): string =>
  run.state.worktrees.get(name)?.branch ?? `ralphss/${instanceOf(run)}/${name.replace(/[^\w-]+/g, '-')}`;

/** The copies go beside the job's checkout, where tools in neither checkout will pick them up. */
export const uncommittedDirOf = (run: WorktreeNaming): string => `${worktreeDirOf(run, WHOLE_JOB)}.uncommitted`;

/** Returns the project's folder inside a worktree, since the project may be a subfolder of its repository. */
export const workDirIn = (dir: string, { top, dir: project }: Pick<Workspace, 'top' | 'dir'>): string =>
  join(dir, relative(top, project));

/** Makes the worktree, or reuses the worktree of an earlier run. A new worktree starts from the HEAD of `run`. */
export async function openWorktree<Context extends WorktreeContext>(
  run: Context,
  name: string,
  branch: string = branchFor(run, name),
): Promise<Worktree<Context> | Ending> {
  const { workspace, recorder } = run;
  const repository = workspace.repository as Repository;
  const dir = worktreeDirOf(run, name);
  const isNew = await ensureWorktree(repository, dir, branch);
  const isReady = !isNew && run.state.worktrees.get(name)?.isReady;
  if (!isReady) await copySubmodules(repository, new Git(dir));
  // The project's folder may have no committed files yet.
  fs.ensureDirSync(workDirIn(dir, workspace));
  const there = await run.workerAt(workDirIn(dir, workspace));
  there.workspace.ownBranch = branch;
  const local = await copyLocalFiles(repository, there.workspace.repository as Repository, (progress) =>
    recorder.notice('info', progress),
  );
  there.workspace.copiedPaths = local.paths;
  there.workspace.excludesFile = local.excludesFile;
  there.workspace.variables = movedVariables({ from: run.workspaces.checkout.top, to: there.workspace.top });
  // Copied files, and files left by a checkout hook or an interrupted set-up, must not count as the agent's work.
  if (!isReady) await there.workspace.checkpoint('by-product');
  else if (local.copied.length > 0) await markAsByProducts(there.workspace, local.copied);
  const known = run.state.worktrees.get(name);
  if (!isReady) recorder.emit({ type: 'worktree', name, dir, branch, stage: 'made' });
  const ending = isReady ? undefined : ((await setUp(there, name)) ?? (await buildAsTheLabDoes(there, name)));
  if (ending) return ending;
  if (!isReady || known?.branch !== branch) recorder.emit({ type: 'worktree', name, dir, branch, stage: 'ready' });
  return { run: there, dir, branch };
}

async function markAsByProducts(workspace: Workspace, folders: readonly string[]): Promise<void> {
  const paths = pathsWhere(await workspace.checkpoint(), (_, path) => folders.some((one) => isInside(one, path)));
  await workspace.setOwner(paths, 'by-product');
}

/** Runs `--setup`. */
export function setUp(run: LoopContext, phase: string): Promise<Ending | undefined> {
  const steps = run.settings.setup.map(
    (command): Step => ({ name: 'setup', event: 'run-start', after: [], command, role: 'setup' }),
  );
  return runSteps(run, steps, { phase });
}

/** Runs the build commands that the lab found necessary for the suite to pass. */
export function buildAsTheLabDoes(run: LoopContext, phase: string): Promise<Ending | undefined> {
  const steps = run.state.proofs.labCommands.map(
    (command): Step => ({
      name: 'build',
      event: 'run-start',
      after: [],
      command,
      role: 'hook',
      'on-failure': 'continue',
    }),
  );
  return runSteps(run, steps, { phase });
}

/** Removes a worktree whose work has landed. A worktree that holds any uncommitted work is kept. */
export async function closeWorktree(
  run: WorktreeNaming & Pick<WorktreeContext, 'workspace' | 'workspaces' | 'recorder'>,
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
      `The worktree of ${name} stays, since it holds work that is in no commit: ${listSome(left)}. When you have what you need, run \`${removal}\`.`,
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
