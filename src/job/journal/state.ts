import type { Commit } from '../../system/git/history.js';
import { isInside } from '../../system/paths.js';
import type { ProcessId } from '../../system/process/process-table.js';
import type { TaskCounts } from '../checklist.js';
import type { JobKind } from '../kinds.js';
import { WHOLE_JOB } from '../layout.js';
import type { Remembered } from '../settings/remembered.js';
import type { WrittenSettings } from '../settings/setting-table.js';
import { Dialogue } from './dialogue.js';
import type { Allowance, LandingState, Move, Part, PullRequest, Undo } from './events.js';
import {
  type EventOf,
  type GateEnd,
  type JobEvent,
  MAIN,
  madeProgress,
  type PhaseEnd,
  type SetAsideEdit,
  type TurnEnd,
  type TurnStart,
  wasTurnedAway,
} from './events.js';
import { JournalReader } from './journal.js';
import { Memory } from './memory.js';
import { Pointers } from './pointers.js';
import { Proofs } from './proofs.js';
import { REVIEW_STEP } from './review.js';
import { Reviews } from './reviews.js';
import { TaskLedger } from './task-ledger.js';
import { addTurn, NO_SPEND, type Spend, totalTokens, type Usage } from './usage.js';

export interface PhaseState {
  /** The tree when the phase first began. */
  base?: { head?: string; checkpoint?: string };
  end?: PhaseEnd;
  tasks: TaskCounts;
  /** Whether any of its turns changed a file. */
  changed: boolean;
  commits: Commit[];
  spend: Spend;
  durationMs: number;
  lastTurn?: TurnEnd;
  hasHadWorktree?: boolean;
}

export interface BudgetUse {
  cost: number;
  tokens: number;
  elapsedMs: number;
}

export interface OpenTurn extends TurnStart {
  time: string;
  usage?: Usage;
  model?: string;
}

/** All that is known of a job's past, folded from its journal. */
export class JobState {
  run?: {
    id: string;
    owner: ProcessId;
    started: string;
    kind: JobKind;
    flags?: WrittenSettings;
    part?: Part;
    isPaused?: boolean;
    turns: number;
    end?: EventOf<'run-end'>;
  };
  readonly dialogue = new Dialogue();
  readonly ledger = new TaskLedger();
  readonly memory = new Memory();
  readonly pointers = new Pointers();
  readonly proofs = new Proofs();
  readonly reviews = new Reviews();
  /** The messages with which earlier runs ended. */
  readonly endings = new Set<string>();
  /** The user has changed the job since its last run, which therefore proves nothing of the final tree. */
  isReopened = false;
  lastUpdateId?: string;
  /** What the other jobs that share its budget have used. It is not in the journal. */
  elsewhere: BudgetUse = { cost: 0, tokens: 0, elapsedMs: 0 };
  /** How the work ended, if it was finished and has been neither taken up again nor found broken. */
  workDone?: { message: string; checksHash?: string };
  firstRunId?: string;
  remembered?: Remembered;
  /** Where the job's first phase began. */
  start?: { head?: string };
  branch?: EventOf<'branch'>;
  /** Only for a job whose work lands on the user's branch. */
  landing?: LandingState;
  /** For each commit that a rebase of the job's branch replaced, the one that stands for it now. */
  readonly rebasedTo = new Map<string, string>();
  pullRequest?: PullRequest;
  /** The branch that the job's work was merged into. */
  mergedInto?: string;
  /** The worktrees that exist. */
  readonly worktrees = new Map<string, { dir: string; branch: string; isReady: boolean }>();
  lastEventAt?: string;
  /** Over all runs, up to the last event. */
  elapsedMs = 0;
  wait?: EventOf<'wait'>;
  turnCount = 0;
  gateCount = 0;
  stepCount = 0;
  experimentCount = 0;
  /** Those that are not over, by worktree. */
  readonly rebases = new Map<string, EventOf<'rebase'>>();
  /** A queue's tasks that have ended. */
  readonly queued = new Map<string, EventOf<'task-end'>>();
  private readonly seenCommits = new Set<string>();
  /** Leaves out turns that the agent's service turned away. */
  lastTurn?: TurnEnd;
  /** The last thing that an agent said, even if a later turn said nothing. */
  lastWords = '';
  /** A gate or a hook has begun and not ended. */
  isInScript = false;
  /** When each turn began and ended, in milliseconds. */
  readonly turnTimes: { phase: string; from: number; to: number }[] = [];
  /** The lasting notices of all runs. */
  readonly warnings = new Set<string>();
  readonly billedKeys = new Set<string>();
  /** By agent, whatever its model: what it last reported. */
  readonly allowances = new Map<string, Allowance[]>();
  readonly openTurns = new Map<number, OpenTurn>();
  readonly phases = new Map<string, PhaseState>();
  /** The latest run of each gate. */
  readonly gates = new Map<string, GateEnd>();
  readonly runnerCommits: EventOf<'files-committed'>[] = [];
  /** By workspace. */
  readonly heldBack = new Map<string, EventOf<'held-back'>>();
  /** By workspace. `turnsBefore` tells whether an agent has had a turn to take them out. */
  readonly exposed = new Map<string, EventOf<'exposed'> & { turnsBefore: number }>();
  firstStarted?: string;
  /** By path: the latest edit that was put back and not accepted since. */
  readonly setAside = new Map<string, SetAsideEdit & { turn: number }>();
  reviewSpend = NO_SPEND;
  /** Of the turns that have ended. */
  closedSpend: Spend = NO_SPEND;

  static read(jobDir: string): JobState {
    const state = new JobState();
    new JournalReader(jobDir, (event) => state.apply(event), { skipsChatter: true }).read();
    return state;
  }

  /** With what the running turns have reported so far. */
  get spend(): Spend {
    return [...this.openTurns.values()].reduce(
      (sum, { usage }) => (usage ? addTurn(sum, usage) : sum),
      this.closedSpend,
    );
  }

  /** What counts against the budget. */
  get used(): BudgetUse {
    const { spend, elsewhere } = this;
    return {
      cost: spend.cost + elsewhere.cost,
      tokens: totalTokens(spend) + elsewhere.tokens,
      elapsedMs: this.elapsedMs + elsewhere.elapsedMs,
    };
  }

  phase(name: string): PhaseState {
    const known = this.phases.get(name);
    if (known) return known;
    const tasks = { open: 0, done: 0 };
    const fresh = {
      tasks,
      changed: false,
      commits: [],
      spend: NO_SPEND,
      durationMs: 0,
    };
    this.phases.set(name, fresh);
    return fresh;
  }

  /** Of those that have landed, where phases have worktrees. */
  get lastCommit(): Commit | undefined {
    return [...this.phases].flatMap(([name, { commits }]) => (this.worktrees.has(name) ? [] : commits)).at(-1);
  }

  hasMade(sha: string): boolean {
    return this.seenCommits.has(sha);
  }

  apply(event: JobEvent): void {
    // Chatter may come late, after events that followed it.
    if (event.run !== this.run?.id) this.lastEventAt = event.time;
    else if (event.type === 'clock-jump') {
      this.elapsedMs += event.awakeMs;
      this.lastEventAt = event.time;
    } else if (this.lastEventAt && event.time > this.lastEventAt) {
      this.elapsedMs += Date.parse(event.time) - Date.parse(this.lastEventAt);
      this.lastEventAt = event.time;
    }
    this.dialogue.apply(event);
    this.ledger.apply(event);
    this.memory.apply(event);
    this.pointers.apply(event);
    this.proofs.apply(event);
    this.reviews.apply(event);
    switch (event.type) {
      case 'run-start':
        this.firstRunId ??= event.run;
        this.remembered = event.remembered ?? this.remembered;
        this.firstStarted ??= event.time;
        this.run = {
          id: event.run,
          owner: event.owner,
          started: event.time,
          kind: event.kind,
          flags: event.flags,
          part: event.part,
          turns: 0,
        };
        this.wait = undefined;
        this.isReopened = false;
        // What kept its gate red may have been put right meanwhile.
        for (const phase of this.phases.values())
          if (phase.end?.result === 'parked' && phase.end.isRed) phase.end = undefined;
        for (const { name, open, done } of event.phases) this.phase(name).tasks = { open, done };
        break;
      case 'run-end':
        this.isInScript = false;
        if (this.run) this.run.end = event;
        this.endings.add(event.message);
        if (event.reason === 'gate') this.workDone = undefined;
        else if (event.reason === 'done' || event.workDone)
          this.workDone = { message: event.workDone ?? event.message, checksHash: event.checksHash };
        this.wait = undefined;
        break;
      case 'phase-start':
        this.start ??= { head: event.head };
        this.phase(event.phase).base ??= { head: event.head, checkpoint: event.checkpoint };
        this.phase(event.phase).end = undefined;
        break;
      case 'phase-end':
        this.phase(event.phase).end = event;
        break;
      case 'experiment':
        this.experimentCount++;
        break;
      case 'tasks':
        this.phase(event.phase).tasks = { open: event.open, done: event.done };
        break;
      case 'turn-start':
        this.isInScript = false;
        this.turnCount = event.turn;
        if (!event.step) [this.workDone, this.mergedInto] = [undefined, undefined];
        if (this.run) this.run.turns++;
        this.openTurns.set(event.turn, { ...event });
        this.wait = undefined;
        break;
      case 'usage':
        Object.assign(this.openTurns.get(event.turn) ?? {}, { usage: event.usage, model: event.model });
        break;
      case 'turn-end':
        this.turnTimes.push({
          phase: event.phase,
          from: Date.parse(this.openTurns.get(event.turn)?.time ?? event.time),
          to: Date.parse(event.time),
        });
        if (event.allowance)
          this.allowances.set(this.openTurns.get(event.turn)?.agent.split(':')[0] ?? '', event.allowance);
        this.endTurn(event);
        break;
      case 'gate-start':
        this.isInScript = true;
        this.gateCount++;
        break;
      case 'gate-end':
        this.isInScript = false;
        if (event.purpose !== 'baseline') this.gates.set(event.gate, event);
        if (event.purpose === 'phase') this.phase(event.gate).durationMs += event.durationMs;
        break;
      case 'commit':
        this.addCommits(event);
        break;
      case 'files-committed':
        this.runnerCommits.push(event);
        break;
      case 'held-back':
        this.heldBack.set(event.workspace, event);
        break;
      case 'exposed':
        this.exposed.set(event.workspace, { ...event, turnsBefore: this.turnCount });
        break;
      case 'branch':
        this.branch = event;
        // A job that is pushed before it has run must give its branches the same names on every machine.
        this.firstRunId ??= event.run;
        this.landing = event.inWorktree ? undefined : this.landing && { ...this.landing, onto: event.name };
        break;
      case 'landing':
        this.landing = event.landing;
        break;
      case 'worktree':
        if (event.stage === 'removed') this.worktrees.delete(event.name);
        else this.worktrees.set(event.name, { dir: event.dir, branch: event.branch, isReady: event.stage === 'ready' });
        this.phase(event.name).hasHadWorktree = true;
        for (const dir of event.stage === 'removed' ? this.heldBack.keys() : [])
          if (isInside(event.dir, dir)) this.heldBack.delete(dir);
        break;
      case 'rebase':
        if (event.stage === 'begun' || event.stage === 'conflict') this.rebases.set(event.dir, event);
        else this.rebases.delete(event.dir);
        if (event.stage === 'over') this.rebase(event);
        break;
      case 'landed':
        this.land(event);
        break;
      case 'pull-request':
        this.pullRequest = { url: event.url, state: event.state, head: event.head };
        this.mergedInto = event.state === 'merged' ? this.branch?.base : undefined;
        break;
      case 'order':
        if (this.run && (event.order === 'pause' || event.order === 'resume'))
          this.run.isPaused = event.order === 'pause';
        break;
      case 'undo':
        if (event.stage !== 'cancelled') this.reopen(event.phase);
        if (event.stage === 'done') this.takeBack(event);
        break;
      case 'plan-updated':
        this.lastUpdateId = event.id;
        this.isReopened ||= event.hasNewChecks;
        for (const phase of event.reopened) this.reopen(phase);
        for (const move of event.moves) this.moveCommits(move);
        break;
      case 'step-start':
        this.isInScript = true;
        this.stepCount++;
        break;
      case 'step-end':
        this.isInScript = false;
        this.addCommits(event);
        break;
      case 'task-end':
        this.queued.set(event.task, event);
        if (!event.fault) this.phase(MAIN).tasks.done++;
        break;
      case 'edits-put-back':
        for (const edit of event.edits) this.setAside.set(edit.path, { ...edit, turn: event.turn });
        break;
      case 'edits-accepted':
        for (const path of event.paths) this.setAside.delete(path);
        break;
      case 'notice':
        if (event.apiKey) this.billedKeys.add(event.apiKey);
        if (event.lasting) this.warnings.add(event.message);
        break;
      case 'wait':
        this.wait = event;
        break;
    }
  }

  private reopen(name: string): void {
    this.phase(name).end = undefined;
    this.gates.delete(name);
    this.isReopened = true;
    this.mergedInto = undefined;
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
    [this.lastTurn, phase.lastTurn] = [undefined, undefined];
  }

  private rebase(event: EventOf<'rebase'>): void {
    const { onto, dir, replay = { commits: [], added: [] } } = event;
    const replacements = new Map(replay.commits.map(({ from, to }) => [from.sha, to]));
    const isWholeJob = this.worktrees.get(WHOLE_JOB)?.dir === dir;
    const moved = new Map<string, string>();
    let last = onto;
    for (const { from, to } of replay.commits) {
      last = to?.sha ?? last;
      if (from.sha !== last) moved.set(from.sha, last);
    }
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
    if (!this.landing || !isWholeJob) return;
    this.landing = { ...this.landing, shared: onto };
    for (const [from, to] of this.rebasedTo) this.rebasedTo.set(from, moved.get(to) ?? to);
    for (const [from, to] of moved) this.rebasedTo.set(from, to);
  }

  private land({ phase: name, commits, replaced }: EventOf<'landed'>): void {
    const phase = this.phase(name);
    // By subject too, for ids that an earlier rebase, with a conflict, had already replaced.
    const isReplaced = ({ sha, subject }: Commit): boolean =>
      replaced.includes(sha) || (name !== MAIN && commits.some((own) => own.subject === subject));
    phase.commits = [...phase.commits.filter((commit) => !isReplaced(commit)), ...commits];
    for (const { sha } of commits) this.seenCommits.add(sha);
  }

  /** Turns that share a tree see each other's commits. */
  private addCommits({ phase, commits }: Pick<TurnEnd, 'phase' | 'commits'>): void {
    this.phase(phase).commits.push(...commits.filter(({ sha }) => !this.seenCommits.has(sha)));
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
    this.elapsedMs += turn.unrecordedMs ?? 0;
    this.closedSpend = addTurn(this.closedSpend, turn.usage);
    if (turn.step === REVIEW_STEP) this.reviewSpend = addTurn(this.reviewSpend, turn.usage);
    this.openTurns.delete(turn.turn);
    if (turn.putBack.length > 0 || (!turn.step && (!wasTurnedAway(turn) || madeProgress(turn))))
      [this.lastTurn, phase.lastTurn] = [turn, turn];
    if (turn.step !== REVIEW_STEP) this.lastWords = turn.lastWords || this.lastWords;
  }
}
