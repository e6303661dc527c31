import { type EventBody, phasesReopenedBy } from './events.js';
import type { Review, ReviewAnswer } from './review.js';

interface PhaseReview {
  review?: Review;
  /** An answer that has been paid for, and not checked yet. */
  answer?: ReviewAnswer;
  /** The answers that were sent back since the last good one, each with its faults. */
  refusals: { text: string; files: ReviewAnswer['files']; faults: string[] }[];
  /** Reviews since the phase last ended. */
  rounds: number;
  /** The builder's turns since the last review. */
  fixTurns: number;
}

/** Each phase's review, folded from the journal. */
export class Reviews {
  private readonly byPhase = new Map<string, PhaseReview>();

  of(phase: string): PhaseReview {
    const known = this.byPhase.get(phase) ?? { refusals: [], rounds: 0, fixTurns: 0 };
    this.byPhase.set(phase, known);
    return known;
  }

  apply(event: EventBody): void {
    for (const phase of phasesReopenedBy(event)) this.byPhase.delete(phase);
    switch (event.type) {
      case 'review-answer':
        this.of(event.phase).answer = event.answer;
        break;
      case 'review-refused': {
        const known = this.of(event.phase);
        if (known.answer) known.refusals.push({ ...known.answer, faults: event.faults });
        known.answer = undefined;
        break;
      }
      case 'review': {
        const known = this.of(event.phase);
        const counts = !event.isUpdate && { answer: undefined, refusals: [], rounds: known.rounds + 1, fixTurns: 0 };
        Object.assign(known, counts, { review: event.review });
        break;
      }
      case 'turn-end':
        if (!event.failure && !event.step) this.of(event.phase).fixTurns++;
        break;
      case 'phase-end':
        Object.assign(this.of(event.phase), { rounds: 0, refusals: [] });
        break;
    }
  }
}
