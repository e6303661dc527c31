import { basename, dirname, join, resolve } from 'node:path';
import { agentChain } from '../../agents/registry.js';
import { finishRebase, type Land, landingOn } from '../../checkouts/rebasing.js';
import { closeWorktree, openWorktree } from '../../checkouts/worktrees.js';
import { GitTrace } from '../../engine/evidence/agents-git.js';
import { leftoversOf } from '../../engine/evidence/commits/commit-work.js';
import type { Red } from '../../engine/loop/goal.js';
import { answerMessages, iterate } from '../../engine/loop/iterate.js';
import { lifecycleAt } from '../../engine/loop/steps.js';
import { readParts } from '../../engine/turn/prompt-parts.js';
import { type Ending, endsOnlyItsPart } from '../../job/journal/ending.js';
import { MAIN, MESSAGE_STEP } from '../../job/journal/events.js';
import { postedTasksDir } from '../../job/layout.js';
import { commitForProof } from '../../proof/commit-first.js';
import { openLab } from '../../proof/prove-work.js';
import { explainError } from '../../system/errors.js';
import { isDirectory, isFile, listDir, writeAtomic } from '../../system/files.js';
import { mergeBase } from '../../system/git/history.js';
import type { Repository } from '../../system/git/repository.js';
import { displayPath } from '../../system/paths.js';
import { hashOf, listSome, plural } from '../../system/text.js';
import { together } from '../../system/together.js';
import type { ModeContext } from '../mode.js';
import { doubtOf, proveLoopWork, strictRefusal } from '../prompt/loop-check.js';
import { composePrompt } from '../prompt/prompt-loop.js';
import { Backlog, type QueuedTask } from './backlog.js';
import { isRewritten, readTask, type Stop, textOf, versionOf, watchFolders } from './task-file.js';

/** Allows the first turn, and three more turns to make `--verify` pass. */
const TURNS_PER_TASK = 4;
/** When this many tasks fail in a row, the cause is probably not the tasks, so the queue ends. */
const MOST_SET_ASIDE_IN_A_ROW = 5;

export function runQueue(run: ModeContext): Promise<Ending> {
  return new Queue(run).drain();
}

class Queue {
  private readonly backlog: Backlog;
  private ending: Ending | undefined;
  /** Set if each task gets a worktree. */
  private land: Land | undefined;
  private started = 0;
  private finished = 0;
  private readonly setAside = new Map<string, Ending['reason'] | undefined>();
  private readonly rewritten = new Set<string>();
  private setAsideInARow = 0;
  private stalls = 0;
  private hasUnverified = false;

  constructor(private readonly run: ModeContext) {
    this.backlog = new Backlog(run.settings.once, run.signal);
  }

  async drain(): Promise<Ending> {
    const { run, backlog } = this;
    const workers = Math.max(1, run.settings.workers);
    this.land = workers > 1 && run.workspace.isOwn ? await landingOn(run) : undefined;
    if (workers > 1 && !this.land)
      run.recorder.notice(
        'warning',
        `${workers} workers share one work tree, so their edits and commits can collide. Add --worktree to give each worker a separate checkout.`,
      );
    await openLab(run);
    const stops: Stop[] = [];
    try {
      run.steering.onMessage = () => backlog.add({ id: MESSAGE_STEP });
      await this.startTriggers(stops);
      await together(Array.from({ length: workers }, (_, index) => this.work(index + 1)));
    } finally {
      await Promise.all(stops.map((stop) => stop()));
    }
    const ending = run.interruption ?? this.ending;
    if (ending) return ending;
    const tally = `${plural(this.finished, 'task')} finished`;
    if (this.setAside.size === 0)
      return { reason: 'done', message: `Done: ${tally}.`, isUnverified: this.hasUnverified || undefined };
    return {
      reason: [...this.setAside.values()].includes('blocked') ? 'blocked' : 'failures',
      message: `${tally}, ${this.setAside.size} set aside.`,
      fix: 'A task is tried again when its file changes, or on the next run if the agent failed or was blocked.',
    };
  }

  private async startTriggers(stops: Stop[]): Promise<void> {
    const { run, backlog } = this;
    const { watch, every, serve, once } = run.settings;
    const posted = listDir(postedTasksDir(run.job.dir)).map((name) => join(postedTasksDir(run.job.dir), name));
    for (const path of posted.filter((file) => file.endsWith('.md')).sort()) {
      const isOver = this.isSettled(displayPath(run.job.root, path), versionOf(path) ?? '');
      if (!isOver) backlog.add({ id: path, path, text: textOf(path) });
    }
    const folders = watch.map((dir) => resolve(run.job.root, dir));
    if (folders.length > 0) stops.push(await watchFolders(folders, backlog, !once));
    if (serve !== undefined && !once) stops.push(await (await import('./serve.js')).serveTasks(run, serve, backlog));
    if (every) {
      const tick = (): void => backlog.add({ id: 'timer' });
      tick();
      const timer = once ? undefined : setInterval(tick, Math.min(every, 2 ** 31 - 1));
      stops.push(() => clearInterval(timer));
    }
    if (!once) run.recorder.notice('info', 'Waiting for tasks. Ctrl-C ends the queue; finished tasks are remembered.');
  }

  private async work(worker: number): Promise<void> {
    try {
      for (let task = await this.backlog.take(); task; task = await this.backlog.take()) {
        const ending = await this.attempt(worker, task);
        this.backlog.release(task);
        this.ending ??= ending;
        if (ending) this.backlog.close();
      }
    } catch (error) {
      // Without closing the backlog, the other workers would wait for tasks for ever.
      this.backlog.close();
      throw error;
    }
  }

  /** Resolves to an ending if the whole queue must end. */
  private async attempt(worker: number, task: QueuedTask): Promise<Ending | undefined> {
    const { run } = this;
    const { path } = task;
    // The id is relative to the project's root, so that the record stays valid when the project is moved.
    const id = path ? displayPath(run.job.root, path) : task.id;
    if (task.id === MESSAGE_STEP) return (await answerMessages(run.anotherWorker(), { phase: MAIN, worker })).ending;
    if (path && task.text && !isFile(path)) writeAtomic(path, task.text);
    const version = (): string | undefined => (path ? versionOf(path) : '');
    const before = version();
    if (before === undefined || (path && this.isSettled(id, before))) return undefined;
    const asked = path && textOf(path);
    const number = ++this.started;
    const { maxIterations = 0, maxStalls } = run.settings;
    if (maxIterations > 0 && number >= maxIterations) this.backlog.close();
    // Each task gets a new worktree, so that it starts from all landed work and keeps its files if it fails.
    const own = `task-${hashOf(path ? id + before : `${run.recorder.runId}${number}`).slice(0, 8)}`;
    const worktree = this.land && (await openWorktree(run, own));
    if (worktree && 'reason' in worktree) return worktree;
    const { ending, progressed } = await this.runTask(worktree ?? run.anotherWorker(), worker, number, path);
    // A waiting file that vanishes in any other way has been withdrawn by the user.
    const wasCleaned = path && (!isDirectory(dirname(path)) || GitTrace.of(run.workspace)?.hasRemovedUntracked);
    const restored = wasCleaned ? this.backlog.restore().map((file) => displayPath(run.job.root, file)) : [];
    if (restored.length > 0)
      run.recorder.report(`Waiting tasks vanished during the turn for ${id}, and are back: ${listSome(restored)}.`);
    if (!ending) await closeWorktree(run, own);
    if (ending && !endsOnlyItsPart(ending)) return ending;
    // Agents often add notes to the task's file. Only a full rewrite counts as a new task, and only once.
    const isNewTask = path && asked && !this.rewritten.has(id) && isRewritten(asked, textOf(path));
    if (isNewTask) this.rewritten.add(id);
    const done = isNewTask ? before : (version() ?? before);
    run.recorder.emit({ type: 'task-end', task: id, version: done, fault: ending?.message, reason: ending?.reason });

    if (ending) this.setAside.set(path ? id : own, ending.reason);
    else {
      this.setAside.delete(id);
      this.finished++;
    }
    this.setAsideInARow = ending ? this.setAsideInARow + 1 : 0;
    this.stalls = progressed ? 0 : this.stalls + 1;
    if (this.setAsideInARow >= MOST_SET_ASIDE_IN_A_ROW) {
      const message = `${this.setAsideInARow} tasks in a row were set aside. The last: ${ending?.message}`;
      return { reason: 'failures', message, fix: 'Fix the cause, and run again.' };
    }
    if (maxStalls === 0 || this.stalls < maxStalls) return undefined;
    const message = `${plural(this.stalls, 'task')} in a row changed nothing.`;
    return { reason: 'stall', message, fix: 'Make the tasks clearer, or raise --max-stalls.' };
  }

  /** A task whose agent failed or was blocked is tried again in a new run, since the cause may have been fixed. */
  private isSettled(id: string, version: string): boolean {
    const known = this.run.state.queued.get(id);
    const mayBeFixed = (known?.reason === 'failures' || known?.reason === 'blocked') && !this.setAside.has(id);
    if (known?.version !== version || mayBeFixed) return false;
    if (known.fault) this.setAside.set(id, known.reason);
    return true;
  }

  /** `base` is the commit at which the task began. */
  private async prove(run: ModeContext, title: string, base: string | undefined): Promise<Red | Ending | undefined> {
    const red = await proveLoopWork(run, { base });
    const doubt = red ? undefined : doubtOf(run);
    if (doubt) run.recorder.report(`${title} is unverified: ${doubt.why}.`);
    this.hasUnverified ||= doubt !== undefined;
    const refusal = doubt && strictRefusal(run);
    // The reason `gate` sets this task aside without ending the queue.
    return red ?? (refusal && { ...refusal, reason: 'gate' });
  }

  private async proveAndLand(run: ModeContext, title: string): Promise<Red | Ending | undefined> {
    const verify = async (): Promise<Red | Ending | undefined> => {
      const onto = (await this.run.workspace.current()).head ?? 'HEAD';
      return this.prove(run, title, await mergeBase(run.workspace.repository as Repository, 'HEAD', onto));
    };
    return (
      (await finishRebase(run)) ??
      (await commitForProof(run, leftoversOf(run.render, title, MAIN))) ??
      (await verify()) ??
      this.land?.(run, MAIN, verify)
    );
  }

  private async runTask(
    run: ModeContext,
    worker: number,
    number: number,
    path?: string,
  ): Promise<{ ending?: Ending; progressed?: boolean }> {
    let task: { name: string; path: string; text: string } | undefined;
    try {
      task = path === undefined ? undefined : { name: basename(path), path, text: readTask(path) };
    } catch (error) {
      const fault = explainError(error);
      if (!fault) throw error;
      return { ending: { reason: 'failures', message: fault.message } };
    }
    const site = { phase: MAIN, worker };
    const steps = lifecycleAt(run, site);
    let progressed = false;
    const title = task?.name ?? run.job.title;
    const base = run.settings.verify.length > 0 ? (await run.workspace.current()).head : undefined;
    run.variables = { TASK_FILE: path };
    run.notes.clear();
    const { ending } = await iterate(run, {
      ...site,
      access: 'work',
      isOpenEnded: true,
      overrides: { maxStalls: 0 },
      lifecycle: { ...steps, before: (isFirst) => steps.before(isFirst && number === 1) },
      cap: () => TURNS_PER_TASK,
      agents: () => agentChain(run.settings),
      workLeft: (last) => !last || last.failure !== undefined,
      prove: async () => (this.land ? this.proveAndLand(run, title) : this.prove(run, title, base)),
      afterTurn({ changed }) {
        progressed ||= changed > 0;
      },
      prompt({ guidance }) {
        const prompt = readParts(run.job.prompt, run.job.root);
        // The job's summaries describe other tasks, so the prompt gets none.
        const data = { iteration: number, cap: run.settings.maxIterations ?? 0, guidance, summaries: [], prompt, task };
        return { ...composePrompt(run.job, run.settings, data), task: task?.name };
      },
    });
    return { ending, progressed };
  }
}
