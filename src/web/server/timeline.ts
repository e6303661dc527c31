import { withoutStatusBlock } from '../../engine/turn/status-block.js';
import { type AgentEvent, type JobEvent, MESSAGE_STEP, type TurnEnd, type Undo } from '../../job/journal/events.js';
import { formatDollars, formatDuration, formatTime } from '../../system/text.js';
import { linesOf, turnTitle } from '../../views/event-lines.js';
import { flatten } from '../../views/style.js';
import { pageFact, pageNotice } from './advice.js';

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
const TONES = { plain: 'quiet', dim: 'quiet', bold: 'live', good: 'good', warn: 'warn', bad: 'bad' } as const;
/** Other events quote the person, a task or a model, whose words stay as they were written. */
const MAY_NAME_FLAGS: JobEvent['type'][] = ['run-end', 'phase-end', 'finding', 'wait', 'held-back'];
/** The page shows these elsewhere, or shows only how they end. */
const NO_NOTE: JobEvent['type'][] = [
  'phase-start',
  'gate-start',
  'step-start',
  'experiment',
  'proof',
  'worktree',
  'order',
];

/** Every turn of a job, and the latest entries of each worker's stream, folded from the whole journal. */
export class Timeline {
  readonly turns = new Map<number, Entry & TurnEntry>();
  revision = 0;
  /** `recent` no longer begins with the job's first entry. */
  isAbridged = false;
  private readonly byWorker = new Map<number, Entry[]>();
  private readonly workerOfPhase = new Map<string, number>();

  constructor(
    private readonly root: string,
    private readonly stepsPerTurn = 100,
  ) {}

  /** The latest entries. In place of one that has not changed after that revision, there is only its id. */
  recent(revision: number): (Entry | number)[] {
    const entries = [...this.byWorker.values()].flat().sort((a, b) => a.id - b.id);
    return entries.map((entry) => (entry.revision > revision ? entry : entry.id));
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
      const note = noteOf(event, this.root);
      const worker = this.workerOfPhase.get('phase' in event ? event.phase : 'gate' in event ? event.gate : '') ?? 1;
      if (note) this.add({ ...stamp, ...note, kind: 'note', worker });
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
  return {
    ticked,
    changed,
    commits,
    duration,
    cost,
    failure: failure?.kind === 'timeout' ? pageFact(failure.message) : failure?.message,
    summary: claim.summary,
  };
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

/** An event outside the turns, in the words of the terminal. */
function noteOf(event: JobEvent, root: string): Pick<NoteEntry, 'text' | 'tone' | 'log'> | undefined {
  if (event.type === 'run-start') return { text: `Run started at ${formatTime(event.time)}`, tone: 'quiet' };
  const [first, ...rest] = NO_NOTE.includes(event.type) ? [] : flatten(linesOf(event, { root, verbose: false }));
  if (!first) return undefined;
  const tone = TONES[first.tone ?? 'plain'];
  // The lines after a command's result are the end of its log, and the page can open all of that.
  if ('log' in event) return { text: first.text, tone, log: event.log };
  const text = [first, ...rest].map((line) => line.text.trim()).join('\n');
  if (event.type === 'notice') return { text: pageNotice(text), tone };
  const isOurs = MAY_NAME_FLAGS.includes(event.type) && !('questions' in event && event.questions);
  return { text: isOurs ? pageFact(text) : text, tone };
}
