import { join } from 'node:path';
import fs from 'fs-extra';
import { SESSION_LIFE_MS } from '../../engine/turn/sessions.js';
import { parseChecklist } from '../../job/checklist.js';
import type { Order } from '../../job/control/inbox.js';
import { type Message, queuedMessages, wantsFreshContext } from '../../job/control/inbox.js';
import { isRunning, steer } from '../../job/control/steer.js';
import { readGateScript } from '../../job/gate-script.js';
import type { Job, JobPlace } from '../../job/job.js';
import type { Ending } from '../../job/journal/ending.js';
import type { TurnStart, Undo } from '../../job/journal/events.js';
import { type JobEvent, MESSAGE_STEP, madeProgress, wasTurnedAway } from '../../job/journal/events.js';
import { JournalReader } from '../../job/journal/journal.js';
import { JobState } from '../../job/journal/state.js';
import { totalTokens } from '../../job/journal/usage.js';
import { traitsOf } from '../../job/kinds.js';
import { journalFile, TASKS_FILE } from '../../job/layout.js';
import { loadJob } from '../../job/load.js';
import { type Overview, overviewOf } from '../../job/overview.js';
import { answerOf, type PhaseOverview } from '../../job/phase-overview.js';
import { goneFindings, type LateFinding } from '../../job/standing.js';
import { readTextIfPresent } from '../../system/files.js';
import { type Attention, attentionFor, notesFor } from '../../views/attention.js';
import { formatCost } from '../../views/figures.js';
import { receiptOf } from '../../views/receipt.js';
import { headline } from '../../views/summary.js';
import { finalCheckOf } from './final-check.js';

/** What a page gets when it opens a job. The journal has the rest. */
const RECENT_EVENTS = 1500;
const CHART_POINTS = 200;
const STANDING_GOOD_FOR_MS = 15_000;

export interface Point {
  time: number;
  done: number;
  cost: number;
  tokens: number;
}

export interface Checklist {
  name: string;
  text: string;
  tasks: { text: string; done: boolean }[];
  gate: string[];
}

/** One line of the list of all turns. */
export interface TurnRow extends Pick<TurnStart, 'turn' | 'phase' | 'task' | 'step'> {
  ticked?: string[];
  /** The agent's own, for a turn that had no task. */
  summary?: string;
  changed?: number;
  cost?: number;
  hasFailed?: boolean;
  isUndone?: boolean;
}

/** All that the page shows of a job, but for its stream. */
export interface JobDetail extends Overview {
  headline: string;
  cost: string;
  attention: Attention[];
  /** The phases, and after them the final check. */
  parts: PhaseOverview[];
  checklists: Checklist[];
  rounds: { name: string; title: string; agent: string; text?: string; isSpeaking: boolean }[];
  synthesis?: string;
  /** The discussion has written a plan. */
  hasPlan: boolean;
  /** By phase. */
  receipts: Record<string, string[]>;
  /** What the run has been told, and will do once its turn ends. */
  heeding?: 'pause' | 'stop' | 'stop-now';
  /** The budget that is used up, with a figure that would allow as much again. */
  raisedBudget?: Ending['raisedBudget'];
  turnCount: number;
  messages: Message[];
  sessionId?: string;
  toolCalls: number;
  stalls: number;
  hasExitSignal: boolean;
  /** Output of running turns that no usage report covers yet, guessed from its length. */
  streamingTokens: number;
  chart: Point[];
}

/** Follows one job's journal, reading each line once however many pages watch. */
export class Feed {
  readonly state = new JobState();
  recent: JobEvent[] = [];
  /** How many events there have been. */
  count = 0;
  readonly turns = new Map<number, TurnRow>();
  private order: Order | undefined;
  private gone: { at: number; findings: LateFinding[] } = { at: 0, findings: [] };
  private lastSessionId: string | undefined;
  private toolCalls = 0;
  private stalls = 0;
  private unreported = 0;
  private points: Point[] = [];
  private readonly reader: JournalReader;
  private readonly identity: string;

  constructor(readonly place: JobPlace) {
    this.reader = new JournalReader(place.dir, (event) => this.take(event));
    this.identity = this.identityNow();
  }

  /** The journal has been made, replaced or restored since this feed began. */
  get isStale(): boolean {
    return this.identity !== this.identityNow();
  }

  update(): this {
    this.reader.read();
    this.recent = this.recent.slice(-RECENT_EVENTS);
    return this;
  }

  /** The run reads its orders between turns, and the page must not wait for that. */
  steer(order: Order): void {
    steer(this.place, order, this.state);
    this.order = order;
  }

  /** Asks git whether what was proven is still on the branch. */
  async checkStanding(): Promise<void> {
    if (Date.now() - this.gone.at < STANDING_GOOD_FOR_MS) return;
    this.gone = {
      at: Date.now(),
      findings: isRunning(this.state) ? [] : await goneFindings(loadJob(this.place), this.state),
    };
  }

  overview(job: Job = loadJob(this.place)): Overview {
    const { state } = this;
    // The state goes on following the journal, so it gets its own proofs back.
    const kept = this.gone.findings.map(
      ({ phase }) => [state.proofs.of(phase), { ...state.proofs.of(phase) }] as const,
    );
    for (const finding of this.gone.findings) state.proofs.apply(finding);
    try {
      return overviewOf(job, state);
    } finally {
      for (const [phase, before] of kept) Object.assign(phase, before);
    }
  }

  detail(): JobDetail {
    const job = loadJob(this.place);
    const overview = this.overview(job);
    const speaking = overview.pid ? [...this.state.openTurns.values()].map(({ phase }) => phase) : [];
    const checklist = (name: string, path: string, gate: string[]): Checklist => {
      const text = readTextIfPresent(path) ?? '';
      return { name, text, gate, tasks: parseChecklist(text).map((task) => ({ text: task.text, done: task.done })) };
    };
    const lists = job.phases.map((phase) =>
      checklist(phase.name, phase.checklist, readGateScript(phase.gate).commands),
    );
    const session = [...this.state.memory.sessions.values()].findLast(
      ({ since }) => Date.now() - Date.parse(since) < SESSION_LIFE_MS,
    );
    const every = Math.ceil(this.points.length / CHART_POINTS);
    const finalCheck = job.phases.length > 0 && finalCheckOf(this.state, overview);
    const parts = [...overview.phases, ...(finalCheck ? [finalCheck] : [])];
    return {
      ...overview,
      parts,
      headline: headline(overview).text,
      cost: formatCost(overview.spend),
      attention: [...attentionFor(overview), ...notesFor(overview)],
      checklists:
        lists.length > 0 ? lists : [checklist(TASKS_FILE, join(job.dir, TASKS_FILE), [])].filter(({ text }) => text),
      rounds: job.rounds.map((round) => ({
        name: round.name,
        title: round.title,
        agent: round.agent,
        text: answerOf(round),
        isSpeaking: speaking.includes(round.name),
      })),
      synthesis: overview.outputs[0] && readTextIfPresent(overview.outputs[0]),
      hasPlan: overview.outputs.length > 1,
      receipts: Object.fromEntries(parts.map(({ name, proof }) => [name, receiptOf(proof)])),
      heeding: overview.pid && overview.status !== 'paused' && this.order !== 'resume' ? this.order : undefined,
      raisedBudget: overview.status === 'stopped' ? this.state.run?.end?.raisedBudget : undefined,
      turnCount: this.state.turnCount,
      messages: queuedMessages(job.dir),
      sessionId: wantsFreshContext(job.dir)
        ? undefined
        : (session?.id ?? (this.state.memory.sessions.size > 0 ? undefined : this.lastSessionId)),
      toolCalls: this.toolCalls,
      stalls: this.stalls,
      hasExitSignal: this.state.lastTurn?.claim.exit === true,
      streamingTokens: overview.pid ? Math.round(this.unreported / 4) : 0,
      chart: this.points.filter((_, index, all) => index % every === 0 || index === all.length - 1),
    };
  }

  private identityNow(): string {
    return String(fs.statSync(journalFile(this.place.dir), { throwIfNoEntry: false })?.ino);
  }

  private index(event: JobEvent): void {
    if (event.type === 'turn-start')
      this.turns.set(event.turn, { turn: event.turn, phase: event.phase, task: event.task, step: event.step });
    else if (event.type === 'turn-end') {
      const { ticked, changed, usage, failure, claim } = event;
      const row = this.turns.get(event.turn);
      Object.assign(row ?? {}, {
        ticked,
        summary: row?.task ? undefined : claim.summary,
        changed,
        cost: usage?.cost,
        hasFailed: Boolean(failure),
      });
    } else if (event.type === 'order') this.order = event.order;
    else if (event.type === 'run-start' || event.type === 'run-end')
      [this.order, this.gone] = [undefined, { at: 0, findings: [] }];
    else if (event.type === 'undo' || event.type === 'approved') this.gone = { at: 0, findings: [] };
    if (event.type === 'undo' && event.stage === 'done') this.markUndone(event);
  }

  /** By tasks, since landing a phase changes the ids of its commits. A repair goes with the tick before it. */
  private markUndone({ phase, isWhole, tasks }: Undo): void {
    let followsIt = false;
    for (const row of this.turns.values()) {
      if (row.phase !== phase || row.isUndone || (!isWhole && row.step === MESSAGE_STEP)) continue;
      const own = row.ticked?.length ? row.ticked : row.task ? [row.task] : [];
      if (own.length > 0) followsIt = own.some((task) => tasks.includes(task));
      if (isWhole || followsIt) row.isUndone = true;
    }
  }

  private take(event: JobEvent): void {
    this.state.apply(event);
    this.count++;
    if (this.recent.push(event) > 4 * RECENT_EVENTS) this.recent = this.recent.slice(-RECENT_EVENTS);
    this.index(event);
    if (event.type === 'tool-call') this.toolCalls++;
    else if (event.type === 'text' || event.type === 'thinking') this.unreported += event.text.length;
    else if (event.type === 'sessions-cleared') this.lastSessionId = undefined;
    else if (event.type === 'run-start') this.stalls = 0;
    else if (event.type === 'turn-end') {
      this.unreported = 0;
      this.lastSessionId = event.sessionId ?? this.lastSessionId;
      const isWork = !event.step && !wasTurnedAway(event) && this.state.run && traitsOf(this.state.run).writes;
      if (isWork) this.stalls = madeProgress(event) ? 0 : this.stalls + 1;
    }
    if (event.type !== 'turn-end' && event.type !== 'run-start') return;
    const { spend, phases } = this.state;
    const done = [...phases.values()].reduce((sum, { tasks }) => sum + tasks.done, 0);
    this.points.push({ time: Date.parse(event.time), done, cost: spend.cost, tokens: totalTokens(spend) });
  }
}
