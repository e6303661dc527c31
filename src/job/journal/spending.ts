import type { JobEvent } from './events.js';
import { REVIEW_STEP } from './review.js';
import { addTurn, NO_SPEND, type Spend } from './usage.js';

/** The money, tokens and time that the job has used, folded from the journal. */
export class Spending {
  /** Leaves out the turns that are still running. */
  ofEndedTurns: Spend = NO_SPEND;
  onReviews: Spend = NO_SPEND;
  readonly billedKeys = new Set<string>();
  /** The time of all runs together, up to the last event. */
  elapsedMs = 0;
  lastEventAt?: string;
  private runId?: string;

  apply(event: JobEvent): void {
    this.countTime(event);
    switch (event.type) {
      case 'run-start':
        this.runId = event.run;
        break;
      case 'turn-end':
        this.elapsedMs += event.unrecordedMs ?? 0;
        this.ofEndedTurns = addTurn(this.ofEndedTurns, event.usage);
        if (event.step === REVIEW_STEP) this.onReviews = addTurn(this.onReviews, event.usage);
        break;
      case 'plan-read':
        this.ofEndedTurns = addTurn(this.ofEndedTurns, event.usage);
        break;
      case 'notice':
        if (event.apiKey) this.billedKeys.add(event.apiKey);
        break;
    }
  }

  /** Time never runs backwards here, though the reader may deliver an agent's output after later events. */
  private countTime(event: JobEvent): void {
    if (event.run !== this.runId) this.lastEventAt = event.time;
    else if (event.type === 'clock-jump') {
      this.elapsedMs += event.awakeMs;
      this.lastEventAt = event.time;
    } else if (this.lastEventAt && event.time > this.lastEventAt) {
      this.elapsedMs += Date.parse(event.time) - Date.parse(this.lastEventAt);
      this.lastEventAt = event.time;
    }
  }
}
