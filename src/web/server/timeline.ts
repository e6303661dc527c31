import { withoutStatusBlock } from '../../engine/turn/status-block.js';
import { type AgentEvent, type JobEvent, MESSAGE_STEP, type TurnEnd, type Undo } from '../../job/journal/events.js';
import { formatDollars, formatDuration, formatTime } from '../../system/text.js';
import { turnTitle } from '../../views/event-lines.js';
import { pageNotice } from './advice.js';

export type Tone = 'good' | 'warn' | 'bad' | 'live' | 'quiet';

export interface Step {
  kind: 'text' | 'thinking' | 'notice' | 'tool';
  text: string;
  tool?: string;
  callId?: string;
  result?: { ok: boolean; output: string };
}

export interface TurnEntry {
  kind: 'turn';
  turn: number;
  worker: number;
  phase: string;
  task?: string;
  step?: string;
  title: string;
  steps: Step[];
  /** Earlier steps were dropped to save memory. The turn's own page reads them from the journal again. */
  isAbridged?: boolean;
  isUndone?: boolean;
  end?: Pick<TurnEnd, 'ticked' | 'changed' | 'commits'> & {
    duration: string;
    cost?: string;
    failure?: string;
    summary?: string;
  };
}

interface NoteEntry {
  kind: 'note';
  worker: number;
  text: string;
  tone: Tone;
  log?: string;
}

/** `id` gives the order of the entries, and `revision` is the number of the last event that changed the entry. */
export type Entry = (TurnEntry | NoteEntry) & { id: number; revision: number };

const ENTRIES_PER_WORKER = 80;

/** Every turn of a job, and the latest entries of each worker's stream, folded from the whole journal. */
export class Timeline {
  readonly turns = new Map<number, Entry & TurnEntry>();
  revision = 0;
  /** `recent` no longer begins with the job's first entry. */
  isAbridged = false;
  private readonly byWorker = new Map<number, Entry[]>();
  private readonly workerOfPhase = new Map<string, number>();

  constructor(private readonly stepsPerTurn = 100) {}

  get recent(): Entry[] {
    return [...this.byWorker.values()].flat().sort((a, b) => a.id - b.id);
  }

  apply(event: JobEvent): void {
    const stamp = { id: ++this.revision, revision: this.revision };
    if (event.type === 'turn-start') {
      const { turn, worker, phase, task, step, agent } = event;
      const title = `${turnTitle(event)} · ${agent}`;
      this.workerOfPhase.set(phase, worker);
      const entry: Entry = { ...stamp, kind: 'turn', turn, worker, phase, task, step, title, steps: [] };
      this.turns.set(turn, entry);
      this.add(entry);
    } else if ('worker' in event) {
      const entry = this.turns.get(event.turn);
      if (!entry) return;
      entry.revision = this.revision;
      if (event.type === 'turn-end') entry.end = endOf(event);
      else addStep(entry.steps, event);
      if (entry.steps.length > this.stepsPerTurn) entry.isAbridged = Boolean(entry.steps.shift());
    } else {
      const [text, tone = 'quiet'] = noteOf(event) ?? [];
      const worker = this.workerOfPhase.get('phase' in event ? event.phase : 'gate' in event ? event.gate : '') ?? 1;
      if (text) this.add({ ...stamp, kind: 'note', worker, text, tone, log: 'log' in event ? event.log : undefined });
      if (event.type === 'undo' && event.stage === 'done') this.markUndone(event);
    }
  }

  private add(entry: Entry): void {
    const entries = [...(this.byWorker.get(entry.worker) ?? []), entry];
    const dropped = entries.length > ENTRIES_PER_WORKER ? entries.shift() : undefined;
    this.isAbridged ||= dropped !== undefined;
    if (dropped?.kind === 'turn') dropped.steps = [];
    this.byWorker.set(entry.worker, entries);
  }

  /** Matches turns by task, since landing changes the ids of commits. A repair belongs to the task before it. */
  private markUndone({ phase, isWhole, tasks }: Undo): void {
    let isTaskUndone = false;
    for (const turn of this.turns.values()) {
      if (turn.phase !== phase || turn.isUndone || (!isWhole && turn.step === MESSAGE_STEP)) continue;
      const worked = turn.end?.ticked.length ? turn.end.ticked : turn.task ? [turn.task] : [];
      if (worked.length > 0) isTaskUndone = worked.some((task) => tasks.includes(task));
      if (isWhole || isTaskUndone) turn.isUndone = true;
    }
  }
}

function endOf({ ticked, changed, commits, durationMs, usage, failure, claim }: TurnEnd): TurnEntry['end'] {
  const duration = formatDuration(durationMs);
  const cost = usage?.cost ? formatDollars(usage.cost) : undefined;
  return { ticked, changed, commits, duration, cost, failure: failure?.message, summary: claim.summary };
}

function addStep(steps: Step[], event: AgentEvent): void {
  if (event.type === 'text') steps.push({ kind: 'text', text: withoutStatusBlock(event.text) });
  else if (event.type === 'thinking') steps.push({ kind: 'thinking', text: event.text });
  else if (event.type === 'notice') steps.push({ kind: 'notice', text: pageNotice(event.message) });
  else if (event.type === 'tool-call')
    steps.push({ kind: 'tool', text: event.input, tool: event.tool, callId: event.id });
  else if (event.type === 'tool-result') {
    const call = steps.find(({ kind, callId, result }) => kind === 'tool' && callId === event.id && !result);
    if (call) call.result = { ok: event.ok, output: event.output };
  }
}

function noteOf(event: JobEvent): [text: string, tone: Tone] | undefined {
  switch (event.type) {
    case 'run-start':
      return [`Run started at ${formatTime(event.time)}`, 'quiet'];
    case 'run-end':
      return [event.message, event.exitCode === 0 ? 'good' : 'bad'];
    case 'notice':
      return [pageNotice(event.message), event.level === 'warning' ? 'warn' : 'quiet'];
    case 'phase-end':
      return [`${event.phase} is ${event.result}${event.why ? `: ${event.why}` : ''}`, event.why ? 'warn' : 'good'];
    case 'gate-end':
      return [
        `${event.purpose === 'final' ? 'Final check' : 'Gate'} of ${event.gate}: ${event.passed ? 'green' : 'red'}`,
        event.passed ? 'good' : 'bad',
      ];
    case 'step-end':
      return [`${event.step}: ${event.passed ? 'done' : 'failed'}`, event.passed ? 'quiet' : 'bad'];
    case 'wait':
      return [`Waiting until ${formatTime(event.until)}. ${event.message}`, 'warn'];
    case 'edits-put-back':
      return [`Sealed files were changed, and restored: ${event.edits.map(({ path }) => path).join(', ')}`, 'warn'];
    case 'message':
      return [`You: ${event.text}`, 'live'];
    case 'review-refused':
      return [`The review's answer cannot be used: ${event.faults.join(' ')}`, 'warn'];
    case 'question':
      return [`Question ${event.number}: ${event.text ?? event.task}`, 'warn'];
    case 'answer':
      return [`Your answer: ${event.text}`, 'live'];
    case 'landed':
      return [`${event.phase} has landed`, 'good'];
    default:
      return undefined;
  }
}
