import type { Commit } from '../../system/git/history.js';
import type { EventOf, JobEvent, Redo, TaskEdit, Undo } from './events.js';
import { FINAL, MAIN, MESSAGE_STEP, PHASE_REDO } from './events.js';

/** The tasks that one turn ticked, with all the commits that went into them. */
export interface DoneWork {
  phase: string;
  tasks: string[];
  commits: Commit[];
  /** The note of the `redo` that the work was done for. */
  redoNote?: string;
}

/** Work on a task that is not ticked, or on a whole phase, which must leave the tree before other work goes on. */
export interface LooseEnd {
  phase: string;
  task?: string;
}

/** Which commits belong to which task, folded from the journal. */
export class TaskLedger {
  /** In the order in which the tasks were ticked. */
  done: DoneWork[] = [];
  /** Commits that the user made while a turn ran. */
  readonly yours = new Set<string>();
  readonly undos: Undo[] = [];
  /** An undo that has begun and not finished, perhaps because of a crash. */
  pendingUndo?: Undo;
  /** By phase. */
  readonly looseEnds = new Map<string, LooseEnd>();
  /** Done tasks that the plan has dropped since. */
  private dropped: TaskEdit[] = [];
  /** The phases whose words in the plan have changed since their work was done, until a review has seen the new words. */
  readonly reworded = new Set<string>();
  /** The phases in which nothing has changed since the user asked for a redo. */
  readonly awaitingRedo = new Set<string>();
  /** The redos whose tasks are not ticked again yet. */
  private openRedos: Redo[] = [];
  readonly shelves: EventOf<'shelved'>[] = [];
  /** Commits towards tasks that are not ticked yet. */
  private begun: (DoneWork & { tasks: [string] })[] = [];
  /** The task of each phase's last turn, by phase. */
  private readonly current = new Map<string, string | undefined>();
  private lastPhase: string | undefined;

  apply(event: JobEvent): void {
    switch (event.type) {
      case 'run-start': {
        // The plan has lost the phase that had the last turn, so its half-done work must not join another phase's.
        const { lastPhase: phase = FINAL } = this;
        if (
          phase === FINAL ||
          phase === MAIN ||
          event.kind !== 'loop' ||
          event.phases.some(({ name }) => name === phase)
        )
          break;
        this.looseEnds.set(phase, { phase });
        this.lastPhase = undefined;
        break;
      }
      case 'turn-start':
        if (event.step) break;
        this.current.set(event.phase, event.task);
        this.looseEnds.delete(event.phase);
        this.lastPhase = event.phase;
        break;
      case 'plan-updated':
        for (const edit of event.edits ?? []) this.edit(edit);
        for (const phase of event.reworded ?? []) this.reworded.add(phase);
        if (event.redo && !event.redo.task) this.reworded.delete(event.redo.phase);
        if (event.redo) this.awaitingRedo.add(event.redo.phase);
        if (event.redo) this.openRedos.push(event.redo);
        for (const { task, from, to } of event.moves)
          for (const work of this.done) if (work.phase === from && work.tasks[0] === task) work.phase = to;
        break;
      case 'review':
        this.reworded.delete(event.phase);
        break;
      case 'turn-end':
        if (event.changed > 0) this.awaitingRedo.delete(event.phase);
        for (const sha of event.yours ?? []) this.yours.add(sha);
        if (event.dropped?.length) this.replace((commit) => (event.dropped?.includes(commit.sha) ? undefined : commit));
        if (event.step !== MESSAGE_STEP || event.ticked.length > 0)
          this.add(
            event.phase,
            event.commits.filter(({ sha }) => !this.yours.has(sha)),
            event.ticked,
          );
        break;
      case 'commit':
      case 'step-end':
        this.add(event.phase, event.commits, []);
        break;
      case 'rebase':
        for (const { from, to } of event.replay?.commits ?? [])
          this.replace((commit) => (commit.sha === from.sha ? to : commit));
        break;
      case 'landed': {
        // A rebase changes ids, and keeps subjects and their order.
        const landed = [...event.commits];
        this.replace((commit, phase) => {
          const at = phase === event.phase ? landed.findIndex(({ subject }) => subject === commit.subject) : -1;
          return at === -1 ? commit : landed.splice(at, 1)[0];
        });
        break;
      }
      case 'question':
      case 'skip': {
        const { phase, task } = event;
        const isCurrent = task ? task === this.current.get(phase) : phase === this.lastPhase;
        if (isCurrent) this.looseEnds.set(phase, { phase, task: task ?? this.current.get(phase) });
        break;
      }
      case 'shelved':
        this.looseEnds.delete(event.phase);
        if (event.commit) this.shelves.push(event);
        break;
      case 'undo':
        this.pendingUndo = event.stage === 'begun' ? event : undefined;
        if (event.stage === 'done') this.takeBack(event);
        break;
    }
  }

  droppedFrom(phase: string): string[] {
    return this.dropped.flatMap((edit) => (edit.phase === phase ? edit.from : []));
  }

  private edit({ phase, from, to }: TaskEdit): void {
    if (to === undefined) return void this.dropped.push({ phase, from });
    this.undrop(phase, to);
    for (const work of this.done)
      if (work.phase === phase) work.tasks = work.tasks.map((task) => (task === from ? to : task));
  }

  private undrop(phase: string, task: string): void {
    this.dropped = this.dropped.filter((edit) => edit.phase !== phase || edit.from !== task);
  }

  /** Commits that follow a tick and belong to no open task, such as a repair, are counted with that tick. */
  private add(phase: string, commits: readonly Commit[], ticked: string[]): void {
    const task = this.current.get(phase);
    if (ticked.length > 0) {
      const earlier = this.begun.filter((work) => work.phase === phase && ticked.includes(work.tasks[0]));
      this.begun = this.begun.filter((work) => !earlier.includes(work));
      const isFor = ({ task: redone = PHASE_REDO }: Redo): boolean => ticked.some((text) => text.startsWith(redone));
      const redos = this.openRedos.filter((redo) => redo.phase === phase && isFor(redo));
      this.openRedos = this.openRedos.filter((redo) => !redos.includes(redo));
      const redoNote = ticked.length === 1 && redos.length === 1 ? redos[0]?.note : undefined;
      const all = [...earlier.flatMap((work) => work.commits), ...commits];
      this.done.push({ phase, tasks: ticked, commits: all, redoNote });
      this.current.delete(phase);
      for (const text of ticked) this.undrop(phase, text);
    } else if (commits.length === 0) return;
    else if (task) this.begun.push({ phase, tasks: [task], commits: [...commits] });
    else this.done.findLast((work) => work.phase === phase)?.commits.push(...commits);
  }

  private replace(change: (commit: Commit, phase: string) => Commit | undefined): void {
    for (const work of [...this.done, ...this.begun])
      work.commits = work.commits.flatMap((commit) => change(commit, work.phase) ?? []);
  }

  private takeBack(undo: Undo): void {
    const last = this.done.findLast(({ phase }) => phase === undo.phase);
    this.done = this.done.filter((work) => (undo.isWhole ? work.phase !== undo.phase : work !== last));
    if (undo.isWhole) this.begun = this.begun.filter(({ phase }) => phase !== undo.phase);
    if (undo.isWhole) this.reworded.delete(undo.phase);
    if (undo.isWhole) this.openRedos = this.openRedos.filter(({ phase }) => phase !== undo.phase);
    if (undo.redoNote) this.awaitingRedo.delete(undo.phase);
    this.undos.push(undo);
  }
}
