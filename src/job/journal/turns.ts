import type { Allowance, EventOf, JobEvent, SetAsideEdit, TurnEnd } from './events.js';
import { isWorkTurn } from './events.js';
import { REVIEW_STEP } from './review.js';
import { RunLayer } from './runs.js';
import { addTurn, type BudgetUse, NO_SPEND, type Spend, totalTokens, type Usage } from './usage.js';

export type OpenTurn = EventOf<'turn-start'> & { usage?: Usage; model?: string };

/** The job's running and finished turns, and what they have used. */
export class TurnLayer extends RunLayer {
  turnCount = 0;
  readonly openTurns = new Map<number, OpenTurn>();
  /** The latest turn for which `isWorkTurn` holds. */
  lastTurn?: TurnEnd;
  /** The last thing that an agent said, even if a later turn said nothing. */
  lastWords = '';
  /** When each turn began and ended, in milliseconds. */
  readonly turnTimes: { from: number; to: number }[] = [];
  /** The usage windows that each agent last reported, by the agent's name without its model. */
  readonly allowances = new Map<string, Allowance[]>();
  /** The latest edit of each sealed file that was put back and has not been accepted since, by path. */
  readonly setAside = new Map<string, SetAsideEdit & { turn: number }>();
  /** Leaves out the turns that are still running. */
  closedSpend: Spend = NO_SPEND;
  reviewSpend?: Spend;
  /** What the other jobs that share this job's budget have used. The journal does not record it. */
  elsewhere: BudgetUse = { cost: 0, tokens: 0, elapsedMs: 0 };

  /** Includes what the running turns have reported so far. */
  get spend(): Spend {
    return [...this.openTurns.values()].flatMap(({ usage }) => usage ?? []).reduce(addTurn, this.closedSpend);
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

  override apply(event: JobEvent): void {
    super.apply(event);
    switch (event.type) {
      case 'turn-start':
        this.turnCount = event.turn;
        this.openTurns.set(event.turn, { ...event });
        break;
      case 'usage':
        Object.assign(this.openTurns.get(event.turn) ?? {}, { usage: event.usage, model: event.model });
        break;
      case 'turn-end':
        this.closeTurn(event);
        break;
      case 'plan-read':
        this.closedSpend = addTurn(this.closedSpend, event.usage);
        break;
      case 'undo':
        if (event.stage === 'done') this.lastTurn = undefined;
        break;
      case 'plan-updated':
        // The last turn was right to signal that it was done, and the next must not be told otherwise.
        if (event.reopened.length > 0 && this.lastTurn?.claim.exit) this.lastTurn = undefined;
        break;
      case 'edits-put-back':
        for (const edit of event.edits) this.setAside.set(edit.path, { ...edit, turn: event.turn });
        break;
      case 'edits-accepted':
        for (const path of event.paths) this.setAside.delete(path);
        break;
    }
  }

  private closeTurn(end: EventOf<'turn-end'>): void {
    const start = this.openTurns.get(end.turn);
    this.openTurns.delete(end.turn);
    this.turnTimes.push({ from: Date.parse(start?.time ?? end.time), to: Date.parse(end.time) });
    this.closedSpend = addTurn(this.closedSpend, end.usage);
    if (end.allowance) this.allowances.set(start?.agent.split(':')[0] ?? '', end.allowance);
    if (isWorkTurn(end)) this.lastTurn = end;
    if (end.step === REVIEW_STEP) this.reviewSpend = addTurn(this.reviewSpend ?? NO_SPEND, end.usage);
    // A turn that failed may have said nothing, and the words before it still explain where the work stands.
    else if (end.lastWords || !end.failure) this.lastWords = end.lastWords;
  }
}
