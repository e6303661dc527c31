import type { Allowance } from './events.js';
import {
  type EventOf,
  type JobEvent,
  madeProgress,
  type SetAsideEdit,
  type TurnEnd,
  type TurnStart,
  wasTurnedAway,
} from './events.js';
import { REVIEW_STEP } from './review.js';
import type { Usage } from './usage.js';

export interface OpenTurn extends TurnStart {
  time: string;
  usage?: Usage;
  model?: string;
}

/** Whether a turn says something about the work. A step does not, nor does a call that the agent's service refused. */
export const isWorkTurn = (turn: TurnEnd): boolean =>
  turn.putBack.length > 0 || (!turn.step && (!wasTurnedAway(turn) || madeProgress(turn)));

/** The job's running and finished turns, folded from the journal. */
export class Turns {
  count = 0;
  readonly open = new Map<number, OpenTurn>();
  /** The latest turn for which `isWorkTurn` holds. */
  last?: TurnEnd;
  /** The last thing that an agent said, even if a later turn said nothing. */
  lastWords = '';
  /** When each turn began and ended, in milliseconds. */
  readonly times: { phase: string; from: number; to: number }[] = [];
  /** The usage windows that each agent last reported, by the agent's name without its model. */
  readonly allowances = new Map<string, Allowance[]>();
  /** The latest edit of each sealed file that was put back and has not been accepted since, by path. */
  readonly editsPutBack = new Map<string, SetAsideEdit & { turn: number }>();

  apply(event: JobEvent): void {
    switch (event.type) {
      case 'turn-start':
        this.count = event.turn;
        this.open.set(event.turn, { ...event });
        break;
      case 'usage':
        Object.assign(this.open.get(event.turn) ?? {}, { usage: event.usage, model: event.model });
        break;
      case 'turn-end':
        this.endTurn(event);
        break;
      case 'undo':
        if (event.stage === 'done') this.last = undefined;
        break;
      case 'plan-updated':
        // The last turn was right to signal that it was done, and the next must not be told otherwise.
        if (event.reopened.length > 0 && this.last?.claim.exit) this.last = undefined;
        break;
      case 'edits-put-back':
        for (const edit of event.edits) this.editsPutBack.set(edit.path, { ...edit, turn: event.turn });
        break;
      case 'edits-accepted':
        for (const path of event.paths) this.editsPutBack.delete(path);
        break;
    }
  }

  private endTurn(end: EventOf<'turn-end'>): void {
    const start = this.open.get(end.turn);
    this.open.delete(end.turn);
    this.times.push({ phase: end.phase, from: Date.parse(start?.time ?? end.time), to: Date.parse(end.time) });
    if (end.allowance) this.allowances.set(start?.agent.split(':')[0] ?? '', end.allowance);
    if (isWorkTurn(end)) this.last = end;
    // A turn that failed may have said nothing, and the words before it still explain where the work stands.
    if (end.step !== REVIEW_STEP && (end.lastWords || !end.failure)) this.lastWords = end.lastWords;
  }
}
