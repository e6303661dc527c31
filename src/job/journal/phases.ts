import type { Commit } from '../../system/git/history.js';
import type { TaskCounts } from '../checklist.js';
import { type Branches, movedCommits } from './branches.js';
import type { Move, Undo } from './events.js';
import { type EventOf, type GateEnd, type JobEvent, MAIN, type PhaseEnd, type TurnEnd } from './events.js';
import type { TaskLedger } from './task-ledger.js';
import { isWorkTurn } from './turns.js';
import { addTurn, NO_SPEND, type Spend } from './usage.js';

export interface PhaseState {
  /** The tree when the phase first began. */
  base?: { head?: string; checkpoint?: string };
  end?: PhaseEnd;
  tasks: TaskCounts;
  /** Whether any of the phase's turns changed a file. */
  changed: boolean;
  commits: Commit[];
  spend: Spend;
  durationMs: number;
  lastTurn?: TurnEnd;
  hasHadWorktree?: boolean;
}

/** Each phase's progress, commits and gate results, folded from the journal. */
export class Phases {
  readonly byName = new Map<string, PhaseState>();
  /** Where the job's first phase began. */
  start?: { head?: string };
  /** The latest run of each gate. */
  readonly gates = new Map<string, GateEnd>();
  /** A queue's tasks that have ended. */
  readonly queued = new Map<string, EventOf<'task-end'>>();
  private readonly seenCommits = new Set<string>();
  /** These three counts number the log files. */
  gateCount = 0;
  stepCount = 0;
  experimentCount = 0;

  /** The ledger and the branches must have seen each event before the phases do. */
  constructor(
    private readonly ledger: TaskLedger,
    private readonly branches: Branches,
  ) {}

  of(name: string): PhaseState {
    const known = this.byName.get(name);
    if (known) return known;
    const fresh = { tasks: { open: 0, done: 0 }, changed: false, commits: [], spend: NO_SPEND, durationMs: 0 };
    this.byName.set(name, fresh);
    return fresh;
  }

  /** Leaves out the commits that are still in a phase's own worktree. */
  get lastCommit(): Commit | undefined {
    return [...this.byName].flatMap(([name, { commits }]) => (this.branches.worktrees.has(name) ? [] : commits)).at(-1);
  }

  hasMade(sha: string): boolean {
    return this.seenCommits.has(sha);
  }

  apply(event: JobEvent): void {
    switch (event.type) {
      case 'run-start':
        // A parked phase with a failing gate gets another try, because the cause may have been fixed between runs.
        for (const phase of this.byName.values())
          if (phase.end?.result === 'parked' && phase.end.isRed) phase.end = undefined;
        for (const { name, open, done } of event.phases) this.of(name).tasks = { open, done };
        break;
      case 'phase-start':
        this.start ??= { head: event.head };
        this.of(event.phase).base ??= { head: event.head, checkpoint: event.checkpoint };
        this.of(event.phase).end = undefined;
        break;
      case 'phase-end':
        this.of(event.phase).end = event;
        break;
      case 'experiment':
        this.experimentCount++;
        break;
      case 'tasks':
        this.of(event.phase).tasks = { open: event.open, done: event.done };
        break;
      case 'turn-end':
        this.endTurn(event);
        break;
      case 'gate-start':
        this.gateCount++;
        break;
      case 'gate-end':
        if (event.purpose !== 'baseline') this.gates.set(event.gate, event);
        if (event.purpose === 'phase') this.of(event.gate).durationMs += event.durationMs;
        break;
      case 'commit':
        this.addCommits(event);
        break;
      case 'landed':
        this.land(event);
        break;
      case 'undo':
        if (event.stage !== 'cancelled') this.reopen(event.phase);
        if (event.stage === 'done') this.takeBack(event);
        break;
      case 'plan-updated':
        for (const phase of event.reopened) {
          this.reopen(phase);
          this.of(phase).lastTurn = undefined;
        }
        for (const move of event.moves) this.moveCommits(move);
        break;
      case 'step-start':
        this.stepCount++;
        break;
      case 'step-end':
        this.addCommits(event);
        break;
      case 'task-end':
        this.queued.set(event.task, event);
        if (!event.fault) this.of(MAIN).tasks.done++;
        break;
      case 'worktree':
        this.of(event.name).hasHadWorktree = true;
        break;
      case 'rebase':
        if (event.stage === 'over') this.rebase(event);
        break;
    }
  }

  private reopen(name: string): void {
    this.of(name).end = undefined;
    this.gates.delete(name);
  }

  /** The ledger has already given the task to its new phase. */
  private moveCommits({ task, from, to }: Move): void {
    const { commits = [] } = this.ledger.done.find((work) => work.phase === to && work.tasks[0] === task) ?? {};
    this.of(from).commits = this.of(from).commits.filter(({ sha }) => !commits.some((moved) => moved.sha === sha));
    this.of(to).commits.push(...commits);
    this.of(to).changed ||= commits.length > 0;
  }

  private takeBack({ phase: name, isWhole, commits }: Undo): void {
    const phase = this.of(name);
    this.dropCommits({ dropped: commits.map(({ sha }) => sha) });
    if (isWhole) Object.assign(phase, { base: undefined, changed: false });
    phase.lastTurn = undefined;
  }

  private rebase(event: EventOf<'rebase'>): void {
    const { onto, dir, replay = { commits: [], added: [] } } = event;
    const replacements = new Map(replay.commits.map(({ from, to }) => [from.sha, to]));
    const isWholeJob = this.branches.isWholeJobWorktree(dir);
    const moved = movedCommits(event);
    for (const [name, phase] of this.byName) {
      const isMoved = name === event.phase || phase.commits.some(({ sha }) => moved.has(sha));
      const isOpenHere =
        isWholeJob && !this.branches.worktrees.has(name) && (!phase.end || phase.end.result === 'parked');
      const base = phase.base?.head ?? '';
      if (phase.base && (isMoved || isOpenHere || (isWholeJob && moved.has(base))))
        phase.base.head = moved.get(base) ?? (replacements.has(base) ? base : onto);
      phase.commits = phase.commits.flatMap((commit) =>
        replacements.has(commit.sha) ? (replacements.get(commit.sha) ?? []) : commit,
      );
    }
    for (const { sha } of [...replacements.values()].flatMap((commit) => commit ?? [])) this.seenCommits.add(sha);
    this.dropCommits(event);
    this.addCommits({ phase: event.phase, commits: replay.added });
  }

  private land({ phase: name, commits, replaced }: EventOf<'landed'>): void {
    const phase = this.of(name);
    // Subjects are compared too, because an earlier rebase that met a conflict may have changed the ids already.
    const isReplaced = ({ sha, subject }: Commit): boolean =>
      replaced.includes(sha) || (name !== MAIN && commits.some((own) => own.subject === subject));
    phase.commits = [...phase.commits.filter((commit) => !isReplaced(commit)), ...commits];
    for (const { sha } of commits) this.seenCommits.add(sha);
  }

  /** Turns that share a tree see each other's commits. */
  private addCommits({ phase, commits }: Pick<TurnEnd, 'phase' | 'commits'>): void {
    this.of(phase).commits.push(...commits.filter(({ sha }) => !this.seenCommits.has(sha)));
    for (const { sha } of commits) this.seenCommits.add(sha);
  }

  private dropCommits({ dropped = [] }: Pick<TurnEnd, 'dropped'>): void {
    if (dropped.length === 0) return;
    for (const phase of this.byName.values()) phase.commits = phase.commits.filter(({ sha }) => !dropped.includes(sha));
  }

  private endTurn(turn: TurnEnd): void {
    const phase = this.of(turn.phase);
    phase.changed ||= turn.changed > 0;
    this.dropCommits(turn);
    this.addCommits(turn);
    phase.spend = addTurn(phase.spend, turn.usage);
    phase.durationMs += turn.durationMs;
    if (isWorkTurn(turn)) phase.lastTurn = turn;
  }
}
