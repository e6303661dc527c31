import { Dialogue } from './dialogue.js';
import type { JobEvent } from './events.js';
import { JournalReader } from './journal.js';
import { Memory } from './memory.js';
import { PhaseLayer } from './phases.js';
import { Pointers } from './pointers.js';
import { Proofs } from './proofs.js';
import { Reviews } from './reviews.js';

/**
 * All that is known of a job's past, folded from its journal. The facts that most code needs come in four layers, each
 * of which extends the one before and may read it: runs, turns, branches and phases. Each other subject is a part below.
 */
export class JobState extends PhaseLayer {
  readonly dialogue = new Dialogue(this.openTurns);
  readonly memory = new Memory(this.openTurns);
  readonly pointers = new Pointers();
  readonly proofs = new Proofs();
  readonly reviews = new Reviews();

  static read(jobDir: string): JobState {
    const state = new JobState();
    new JournalReader(jobDir, (event) => state.apply(event), { skipsChatter: true }).read();
    return state;
  }

  override apply(event: JobEvent): void {
    // The parts come first, so that a turn is still open while they see its end.
    for (const part of [this.dialogue, this.memory, this.pointers, this.proofs, this.reviews]) part.apply(event);
    super.apply(event);
  }
}
