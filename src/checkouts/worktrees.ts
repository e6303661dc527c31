import { join, relative } from 'node:path';
import fs from 'fs-extra';
import { globSync } from 'tinyglobby';
import { isByProduct, isRebuildable } from '../engine/evidence/file-kinds.js';
import type { Workspace } from '../engine/evidence/workspace.js';
import type { Workspaces } from '../engine/evidence/workspaces.js';
import type { LoopContext } from '../engine/loop/iterate.js';
import { runSteps } from '../engine/loop/steps.js';
import type { JobPlace } from '../job/job.js';
import type { Ending } from '../job/journal/ending.js';
import type { Recorder } from '../job/journal/recorder.js';
import type { JobState } from '../job/journal/state.js';
import { worktreeDir } from '../job/layout.js';
import type { Step } from '../job/steps.js';
import { isDirectory, NEVER_WALKED, statOf } from '../system/files.js';
import { Git } from '../system/git/git.js';
import { hasObject } from '../system/git/history.js';
import type { Repository } from '../system/git/repository.js';
import { copySubmodules, ensureWorktree, removeWorktree } from '../system/git/worktrees.js';
import { shellCommand } from '../system/process/shell.js';
import { listSome } from '../system/text.js';

export interface WorktreeNaming {
  job: JobPlace;
  state: Pick<JobState, 'firstRunId' | 'worktrees'>;
  recorder: Pick<Recorder, 'runId'>;
}

export interface WorktreeContext extends LoopContext {
  /** The same run, as a worker in another workspace sees it. */
  workerAt(dir: string): Promise<this>;
  workspaces: Pick<Workspaces, 'checkout' | 'forget'>;
}

/** A worktree and its branch, with the run as the worker there sees it. */
export interface Worktree<Context> {
  run: Context;
  dir: string;
  branch: string;
}

/** Tells this job from an earlier one of the same name, whose branches may still be there. */
export function instanceOf({ job, state, recorder }: WorktreeNaming): string {
  return `${job.name.replace(/[^\p{L}\p{N}_-]+/gu, '-')}-${(state.firstRunId ?? recorder.runId).slice(0, 4)}`;
}

/** One that exists stays where it was made, though the project's path or the state folder may have changed since. */
export const worktreeDirOf = (run: WorktreeNaming, name: string): string =>
  run.state.worktrees.get(name)?.dir ?? worktreeDir(run.job.root, instanceOf(run), name);

/** The project may be a folder inside its repository. */
export const workDirIn = (dir: string, { top, dir: project }: Pick<Workspace, 'top' | 'dir'>): string =>
  join(dir, relative(top, project));

/** Makes the worktree, or finds it as an earlier run left it. A new one starts from `run`'s own HEAD. */
export async function openWorktree<Context extends WorktreeContext>(
  run: Context,
  name: string,
  branch: string = run.state.worktrees.get(name)?.branch ??
    `ralphss/${instanceOf(run)}/${name.replace(/[^\w-]+/g, '-')}`,
): Promise<Worktree<Context> | Ending> {
  const { workspace, recorder } = run;
  const repository = workspace.repository as Repository;
  const dir = worktreeDirOf(run, name);
  const isNew = await ensureWorktree(repository, dir, branch);
  const isReady = !isNew && run.state.worktrees.get(name)?.isReady;
  if (!isReady) await copySubmodules(repository, new Git(dir));
  // Git may not hold the project's folder yet.
  fs.ensureDirSync(workDirIn(dir, workspace));
  const there = await run.workerAt(workDirIn(dir, workspace));
  there.workspace.ownBranch = branch;
  if (isReady) return { run: there, dir, branch };
  // Whatever a checkout hook or a set-up that was cut short has left is nobody's work.
  await there.workspace.checkpoint('by-product');
  recorder.emit({ type: 'worktree', name, dir, branch, stage: 'made' });
  const ending = await setUp(there, name);
  if (ending) return ending;
  recorder.emit({ type: 'worktree', name, dir, branch, stage: 'ready' });
  return { run: there, dir, branch };
}

/** Runs `--setup`. */
export function setUp(run: LoopContext, phase: string): Promise<Ending | undefined> {
  const steps = run.settings.setup.map(
    (command): Step => ({ name: 'setup', event: 'run-start', after: [], command, role: 'setup' }),
  );
  return runSteps(run, steps, { phase });
}

/** Removes a worktree whose work is on `run`'s branch. One that holds anything more stays. */
export async function closeWorktree(run: WorktreeContext, name: string, keepsBranch = false): Promise<void> {
  const worktree = run.state.worktrees.get(name);
  if (!worktree) return;
  const { dir, branch } = worktree;
  const workDir = workDirIn(dir, run.workspace);
  const own = run.state.turnTimes.filter(({ phase }) => phase === name);
  const turnTimes = own.length > 0 ? own : run.state.turnTimes;
  const left = fs.existsSync(dir)
    ? await onlyIn((await run.workerAt(isDirectory(workDir) ? workDir : dir)).workspace, run.workspace, turnTimes)
    : [];
  if (left.length > 0) {
    const removal = shellCommand(['git', 'worktree', 'remove', '--force', dir]);
    return run.recorder.report(
      `The worktree of ${name} stays, since it holds work that is in no commit: ${listSome(left)}. When you have what you need, run \`${removal}\`.`,
    );
  }
  if (!(await removeWorktree(run.workspace.repository as Repository, dir, keepsBranch ? undefined : branch))) return;
  run.workspaces.forget(workDir);
  run.recorder.emit({ type: 'worktree', name, dir, branch, stage: 'removed' });
}

/** What would be gone with a worktree, whether or not git ignores it. Commits of its submodules are fetched first. */
async function onlyIn(worktree: Workspace, checkout: Workspace, turnTimes: JobState['turnTimes']): Promise<string[]> {
  const { files, inner } = await worktree.checkpoint();
  const isFromTurn = (path: string): boolean => {
    // The file system's clock lags behind ours by a tick.
    const time = (statOf(join(worktree.top, path))?.ctimeMs ?? 0) + 5;
    return !isByProduct(path) && turnTimes.some(({ from, to }) => from <= time && time <= to + 5);
  };
  const left = [...files].flatMap(([path, { owner, isIgnored, base }]) => {
    const isSpare = isIgnored || path.endsWith('/') ? isRebuildable(worktree.top, path) : !base && isByProduct(path);
    if (isSpare) return [];
    if (owner !== 'by-product') return path;
    // A checkpoint does not see what a turn writes into an ignored folder that --setup made.
    const inside = path.endsWith('/')
      ? globSync('**', { cwd: join(worktree.top, path), dot: true, ignore: NEVER_WALKED, followSymbolicLinks: false })
      : [];
    return inside.map((name) => path + name).filter(isFromTurn);
  });
  for (const [inside, head] of Object.entries(inner)) {
    const home = checkout.gitOf({ inside });
    const fetch = [
      '-c',
      'protocol.file.allow=always',
      'fetch',
      '--quiet',
      join(worktree.top, inside),
      `HEAD:refs/ralphss/${head}`,
    ];
    const isAtHome =
      fs.existsSync(join(home.top, '.git')) && head && ((await hasObject(home, head)) || !(await home.attempt(fetch)));
    if (!isAtHome && files.get(inside)?.owner !== 'by-product') left.push(inside);
  }
  return [...new Set(left)];
}
