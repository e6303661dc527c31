import type { Commit } from '../../system/git/history.js';
import type { TaskCounts } from '../checklist.js';
import { BranchLayer, movedCommits } from './branches.js';
import type { EventOf, GateEnd, JobEvent, Move, PhaseEnd, TurnEnd, Undo } from './events.js';
import { isWorkTurn, MAIN, phasesReopenedBy } from './events.js';
import { TaskLedger } from './task-ledger.js';
import { addTurn, NO_SPEND, type Spend } from './usage.js';

interface PhaseState {
  /** The tree when the phase first began. */
  base?: { head?: string; checkpoint?: string };
  /** The commit at which the phase began again, after the user had opened it again. Empty until then. */
  reopenedAt?: { head?: string };
  end?: PhaseEnd;
  tasks: TaskCounts;
  /** Whether any of the phase's turns changed a file. */
  changed: boolean;
  commits: Commit[];
  /** The commits were verified or approved, and none has been added since. This outlasts a withdrawn proof. */
  wasAccepted?: boolean;
  spend: Spend;
  durationMs: number;
  lastTurn?: TurnEnd;
  hasHadWorktree?: boolean;
}

/** Each phase's progress, commits and gate results. */
export class PhaseLayer extends BranchLayer {
  readonly phases = new Map<string, PhaseState>();
  readonly ledger = new TaskLedger();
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

  phase(name: string): PhaseState {
    const known = this.phases.get(name);
    if (known) return known;
    const fresh = { tasks: { open: 0, done: 0 }, changed: false, commits: [], spend: NO_SPEND, durationMs: 0 };
    this.phases.set(name, fresh);
    return fresh;
  }

  /** Leaves out the commits that are still in a phase's own worktree. */
  get lastCommit(): Commit | undefined {
    return [...this.phases].flatMap(([name, { commits }]) => (this.worktrees.has(name) ? [] : commits)).at(-1);
  }

  /** The user's undos, with the ids that their commits have now. */
  get undos(): Undo[] {
    const now = (commit: Commit): Commit => ({ ...commit, sha: this.rebasedTo.get(commit.sha) ?? commit.sha });
    return this.ledger.undos.map((undo) => ({
      ...undo,
      commits: undo.commits.map(now),
      reverts: undo.reverts.map(now),
    }));
  }

  /** An undo's revert counts as the user's until that work has been done again. */
  isUsersCommit(sha: string): boolean {
    const undo = this.undos.find(({ reverts }) => reverts.some((revert) => revert.sha === sha));
    return undo ? this.phase(undo.phase).commits.length === 0 : this.ledger.yours.has(sha) || !this.hasMade(sha);
  }

  hasMade(sha: string): boolean {
    return this.seenCommits.has(sha);
  }

  override apply(event: JobEvent): void {
    super.apply(event);
    this.ledger.apply(event);
    for (const name of phasesReopenedBy(event)) {
      Object.assign(this.phase(name), { end: undefined, reopenedAt: {} });
      this.gates.delete(name);
    }
    switch (event.type) {
      case 'run-start':
        // A parked phase with a failing gate gets another try, because the cause may have been fixed between runs.
        for (const phase of this.phases.values())
          if (phase.end?.result === 'parked' && phase.end.isRed) phase.end = undefined;
        for (const { name, open, done } of event.phases) this.phase(name).tasks = { open, done };
        break;
      case 'phase-start': {
        const phase = this.phase(event.phase);
        this.start ??= { head: event.head };
        phase.base ??= { head: event.head, checkpoint: event.checkpoint };
        if (phase.reopenedAt) phase.reopenedAt.head ??= event.head;
        phase.end = undefined;
        break;
      }
      case 'phase-end':
        Object.assign(this.phase(event.phase), { end: event, wasAccepted: event.result === 'verified' });
        break;
      case 'approved':
        this.phase(event.phase).wasAccepted = true;
        break;
      case 'experiment':
        this.experimentCount++;
        break;
      case 'tasks':
        this.phase(event.phase).tasks = { open: event.open, done: event.done };
        break;
      case 'turn-end':
        this.endTurn(event);
        break;
      case 'gate-start':
        this.gateCount++;
        break;
      case 'gate-end':
        if (event.purpose !== 'baseline') this.gates.set(event.gate, event);
        if (event.purpose === 'phase') this.phase(event.gate).durationMs += event.durationMs;
        break;
      case 'commit':
      case 'step-end':
        this.addCommits(event);
        break;
      case 'landed':
        this.land(event);
        break;
      case 'undo':
        if (event.stage === 'done') this.takeBack(event);
        break;
      case 'plan-updated':
        for (const name of event.reopened) this.phase(name).lastTurn = undefined;
        for (const move of event.moves) this.moveCommits(move);
        break;
      case 'step-start':
        this.stepCount++;
        break;
      case 'task-end':
        this.queued.set(event.task, event);
        if (!event.fault) this.phase(MAIN).tasks.done++;
        break;
      case 'worktree':
        this.phase(event.name).hasHadWorktree = true;
        break;
      case 'rebase':
        if (event.stage === 'over') this.rebase(event);
        break;
    }
  }

  /** The ledger has already given the task to its new phase. */
  private moveCommits({ task, from, to }: Move): void {
    const { commits = [] } = this.ledger.done.find((work) => work.phase === to && work.tasks[0] === task) ?? {};
    this.phase(from).commits = this.phase(from).commits.filter(
      ({ sha }) => !commits.some((moved) => moved.sha === sha),
    );
    this.phase(to).commits.push(...commits);
    this.phase(to).changed ||= commits.length > 0;
  }

  private takeBack({ phase: name, isWhole, commits }: Undo): void {
    const phase = this.phase(name);
    this.dropCommits({ dropped: commits.map(({ sha }) => sha) });
    if (isWhole) Object.assign(phase, { base: undefined, changed: false });
    phase.lastTurn = undefined;
  }

  private rebase(event: EventOf<'rebase'>): void {
    const { onto, dir, replay = { commits: [], added: [] } } = event;
    const replacements = new Map(replay.commits.map(({ from, to }) => [from.sha, to]));
    const isWholeJob = this.isWholeJobWorktree(dir);
    const moved = movedCommits(event);
    for (const [name, phase] of this.phases) {
      const isMoved = name === event.phase || phase.commits.some(({ sha }) => moved.has(sha));
      const isOpenHere = isWholeJob && !this.worktrees.has(name) && (!phase.end || phase.end.result === 'parked');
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
    const phase = this.phase(name);
    // Subjects are compared too, because an earlier rebase that met a conflict may have changed the ids already.
    const isReplaced = ({ sha, subject }: Commit): boolean =>
      replaced.includes(sha) || (name !== MAIN && commits.some((own) => own.subject === subject));
    phase.commits = [...phase.commits.filter((commit) => !isReplaced(commit)), ...commits];
    for (const { sha } of commits) this.seenCommits.add(sha);
  }

  /** Turns that share a tree see each other's commits. */
  private addCommits({ phase, commits }: Pick<TurnEnd, 'phase' | 'commits'>): void {
    const added = commits.filter(({ sha }) => !this.seenCommits.has(sha));
    this.phase(phase).commits.push(...added);
    if (added.length > 0) this.phase(phase).wasAccepted = false;
    for (const { sha } of commits) this.seenCommits.add(sha);
  }

  private dropCommits({ dropped = [] }: Pick<TurnEnd, 'dropped'>): void {
    if (dropped.length === 0) return;
    for (const phase of this.phases.values()) phase.commits = phase.commits.filter(({ sha }) => !dropped.includes(sha));
  }

  private endTurn(turn: TurnEnd): void {
    const phase = this.phase(turn.phase);
    phase.changed ||= turn.changed > 0;
    this.dropCommits(turn);
    this.addCommits(turn);
    phase.spend = addTurn(phase.spend, turn.usage);
    phase.durationMs += turn.durationMs;
    if (isWorkTurn(turn)) phase.lastTurn = turn;
  }
}
