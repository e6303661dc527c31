import { type EventOf, type JobEvent, type TurnStart, wasTurnedAway } from './events.js';
import { addUsage, NO_USAGE, type Usage } from './usage.js';

const MOST = { summaries: 5, notes: 12, files: 15 };

/** A session that the agent's CLI has stored, and that a later turn can resume. */
export interface KeptSession extends Pick<EventOf<'turn-end'>, 'contextTokens' | 'cacheLifeMs'> {
  id: string;
  since: string;
  used: Usage;
  turns: number;
  told: string[];
  /** The next three fields describe the session's last turn. */
  agent?: string;
  phase: string;
  lastAt: string;
  /** The session's last turn failed or never ended. */
  isCutShort?: boolean;
  /** The work or the user's wishes have changed since the session last saw them. */
  isBehind?: boolean;
}

const latest = (known: readonly string[], more: readonly string[] = [], most: number): string[] =>
  more.length === 0 ? [...known] : [...new Set([...known.filter((one) => !more.includes(one)), ...more])].slice(-most);

/** What one turn leaves for the next, folded from the journal. */
export class Memory {
  summaries: string[] = [];
  notes: string[] = [];
  /** The files that the last turns changed. */
  files: string[] = [];
  /** By agent, worker and folder. */
  readonly sessions = new Map<string, KeptSession>();
  /** Running turns that missed a change by the user, because another worker applied the change. */
  private readonly overtaken = new Map<number, 'behind' | 'cleared'>();

  constructor(private readonly openTurns: ReadonlyMap<number, TurnStart>) {}

  apply(event: JobEvent): void {
    switch (event.type) {
      case 'turn-start':
        for (const session of this.sessions.values()) if (session.id === event.resumes) session.isCutShort = true;
        break;
      case 'turn-end':
        this.keepSession(event);
        this.overtaken.delete(event.turn);
        if (event.claim.summary) this.summaries = [...this.summaries, event.claim.summary].slice(-MOST.summaries);
        this.notes = latest(this.notes, event.claim.notes, MOST.notes);
        this.files = latest(this.files, event.files, MOST.files);
        break;
      case 'undo':
        if (event.stage !== 'done') break;
        // An agent that remembered the work would take it for done.
        this.sessions.clear();
        [this.summaries, this.notes, this.files] = [[], [], []];
        break;
      case 'sessions-cleared':
        this.sessions.clear();
        for (const turn of this.openTurns.keys()) this.overtaken.set(turn, 'cleared');
        break;
      case 'message-withdrawn':
      case 'plan-updated':
        for (const session of this.sessions.values()) session.isBehind = true;
        for (const turn of this.openTurns.keys()) if (!this.overtaken.has(turn)) this.overtaken.set(turn, 'behind');
        break;
    }
  }

  private keepSession(turn: EventOf<'turn-end'>): void {
    const { sessionKey: key, sessionId: id, usage = NO_USAGE, phase, time, failure } = turn;
    if (turn.changed > 0 && !turn.step)
      for (const [other, session] of this.sessions)
        if ((other !== key || !id) && other.split(' ')[1] === String(turn.worker)) session.isBehind = true;
    const overtaken = this.overtaken.get(turn.turn);
    if (!key || !id || overtaken === 'cleared') return;
    const known = this.sessions.get(key)?.id === id ? this.sessions.get(key) : undefined;
    this.sessions.set(key, {
      id,
      since: known?.since ?? time,
      used: addUsage(known?.used ?? NO_USAGE, usage),
      turns: (known?.turns ?? 0) + 1,
      // A prompt of another kind, such as a message's, has rules of its own that replace the loop's.
      told: (failure ? known?.told : turn.told) ?? [],
      agent: this.openTurns.get(turn.turn)?.agent,
      // A message does not move the session to another phase.
      phase: turn.step && known ? known.phase : phase,
      // A request that was turned away has not renewed the cache.
      lastAt: known && failure && usage.outputTokens === 0 ? known.lastAt : time,
      contextTokens: turn.contextTokens ?? known?.contextTokens,
      cacheLifeMs: turn.cacheLifeMs ?? known?.cacheLifeMs,
      isCutShort: failure && !wasTurnedAway(turn),
      isBehind: overtaken === 'behind',
    });
  }
}
