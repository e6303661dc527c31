import type { Commit } from '../../system/git/history.js';
import { Branches } from './branches.js';
import { Dialogue } from './dialogue.js';
import type { EventOf, JobEvent, LandingState, PullRequest, TurnEnd } from './events.js';
import { JournalReader } from './journal.js';
import { Memory } from './memory.js';
import { type PhaseState, Phases } from './phases.js';
import { Pointers } from './pointers.js';
import { Proofs } from './proofs.js';
import { Reviews } from './reviews.js';
import { type RunState, Runs } from './runs.js';
import { Spending } from './spending.js';
import { TaskLedger } from './task-ledger.js';
import { Turns } from './turns.js';
import { addTurn, type BudgetUse, type Spend, totalTokens } from './usage.js';

/**
 * All that is known of a job's past. Each part below folds the journal for one subject and documents its own fields.
 * This class only feeds the events to the parts, and gives their most used fields short names.
 */
export class JobState {
  readonly dialogue = new Dialogue();
  readonly ledger = new TaskLedger();
  readonly memory = new Memory();
  readonly pointers = new Pointers();
  readonly proofs = new Proofs();
  readonly reviews = new Reviews();
  readonly runs = new Runs();
  readonly turns = new Turns();
  readonly spending = new Spending();
  readonly branches = new Branches();
  private readonly progress = new Phases(this.ledger, this.branches);
  /** What the other jobs that share this job's budget have used. The journal does not record it. */
  elsewhere: BudgetUse = { cost: 0, tokens: 0, elapsedMs: 0 };

  readonly endings = this.runs.endings;
  readonly openTurns = this.turns.open;
  readonly turnTimes = this.turns.times;
  readonly allowances = this.turns.allowances;
  readonly setAside = this.turns.editsPutBack;
  readonly worktrees = this.branches.worktrees;
  readonly rebases = this.branches.rebases;
  readonly heldBack = this.branches.heldBack;
  readonly exposed = this.branches.exposed;
  readonly phases = this.progress.byName;
  readonly gates = this.progress.gates;
  readonly queued = this.progress.queued;

  static read(jobDir: string): JobState {
    const state = new JobState();
    new JournalReader(jobDir, (event) => state.apply(event), { skipsChatter: true }).read();
    return state;
  }

  apply(event: JobEvent): void {
    this.dialogue.apply(event);
    this.ledger.apply(event);
    this.memory.apply(event);
    this.pointers.apply(event);
    this.proofs.apply(event);
    this.reviews.apply(event);
    this.runs.apply(event);
    this.turns.apply(event);
    this.spending.apply(event);
    this.branches.apply(event);
    this.progress.apply(event);
  }

  /** Includes what the running turns have reported so far. */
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
    return this.progress.of(name);
  }

  hasMade(sha: string): boolean {
    return this.progress.hasMade(sha);
  }

  get run(): RunState | undefined {
    return this.runs.latest;
  }

  get firstRunId(): string | undefined {
    return this.runs.firstRunId;
  }

  get lastUpdateId(): string | undefined {
    return this.runs.lastUpdateId;
  }

  get turnCount(): number {
    return this.turns.count;
  }

  get lastTurn(): TurnEnd | undefined {
    return this.turns.last;
  }

  get closedSpend(): Spend {
    return this.spending.ofEndedTurns;
  }

  get elapsedMs(): number {
    return this.spending.elapsedMs;
  }

  get lastEventAt(): string | undefined {
    return this.spending.lastEventAt;
  }

  get branch(): EventOf<'branch'> | undefined {
    return this.branches.branch;
  }

  get landing(): LandingState | undefined {
    return this.branches.landing;
  }

  get pullRequest(): PullRequest | undefined {
    return this.branches.pullRequest;
  }

  get mergedInto(): string | undefined {
    return this.branches.mergedInto;
  }

  get start(): Phases['start'] {
    return this.progress.start;
  }

  get lastCommit(): Commit | undefined {
    return this.progress.lastCommit;
  }

  get gateCount(): number {
    return this.progress.gateCount;
  }

  get stepCount(): number {
    return this.progress.stepCount;
  }

  get experimentCount(): number {
    return this.progress.experimentCount;
  }
}
