import { isVerified } from '../verdict.js';
import { type EventBody, FINAL, phasesReopenedBy } from './events.js';
import { type Finding, notRun, type Proof } from './proof.js';

interface PhaseProof {
  proof?: Proof;
  /** What the proof has already asked a turn for, and what it will ask next. Nothing is asked twice. */
  asked: string[];
  asking: string[];
  /** A person has accepted the phase, though it is unverified. */
  isApproved?: boolean;
}

/** What the experiments have found and what a person has approved, folded from the journal. */
export class Proofs {
  readonly byPhase = new Map<string, PhaseProof>();
  /** The last commit whose changes a verdict covers. */
  judgedCommit?: string;
  /** Kept apart from the proof of the final tree, because another machine may not have the held-out tests. */
  heldOut?: Finding;
  /** The last proof of commits that belong to no phase, such as those made for a user's message. */
  ofOtherWork?: Proof;
  /** What the lab runs before a gate. */
  labCommands: string[] = [];

  of(phase: string): PhaseProof {
    const known = this.byPhase.get(phase) ?? { asked: [], asking: [] };
    this.byPhase.set(phase, known);
    return known;
  }

  apply(event: EventBody): void {
    for (const phase of phasesReopenedBy(event)) this.withdraw(phase);
    switch (event.type) {
      case 'phase-start':
        // The final check is of the tree that the last phase leaves.
        if (event.phase !== FINAL) Object.assign(this.of(FINAL), { proof: undefined, isApproved: false });
        break;
      case 'phase-end':
        this.of(event.phase).isApproved = false;
        break;
      case 'proof': {
        const { phase, proof, asks, isRed } = event;
        const isSame = this.of(phase).proof?.commit === proof.commit && !isRed;
        Object.assign(this.of(phase), { proof, asking: [...asks], ...(!isSame && { isApproved: false }) });
        if (phase === FINAL && proof.base !== proof.commit) this.ofOtherWork = proof;
        const { result, isWaived } = proof.breaksNothing ?? {};
        if (phase === FINAL ? isVerified(proof) : !isRed && (result !== 'not-run' || isWaived))
          this.judgedCommit = proof.commit;
        break;
      }
      case 'finding': {
        const { claim, finding } = event;
        const known = this.of(event.phase);
        known.proof &&= { ...known.proof, [claim]: finding };
        if (finding.result !== 'held') known.isApproved = false;
        if (finding.request) known.asking = [finding.request];
        if (claim === 'heldOut') this.heldOut = finding;
        break;
      }
      case 'approved':
        this.of(event.phase).isApproved = true;
        if (event.phase === FINAL) this.judgedCommit = this.of(FINAL).proof?.commit;
        break;
      case 'lab-prepared':
        this.labCommands = event.commands;
        break;
      case 'turn-end':
        if (!event.failure && !event.step) this.of(event.phase).asked.push(...this.of(event.phase).asking.splice(0));
        break;
      case 'undo':
        if (event.stage === 'cancelled') break;
        for (const phase of event.builtOnIt ?? []) {
          const why = `it was built on work of ${event.phase} that has been undone`;
          const finding = notRun(why, { fix: 'The next run proves it again.' });
          this.apply({ type: 'finding', phase, claim: 'stillPasses', finding });
        }
        break;
    }
  }

  /** Withdrawing a phase's proof withdraws the proof of the final tree too. */
  private withdraw(phase: string): void {
    this.byPhase.delete(phase);
    Object.assign(this.of(FINAL), { proof: undefined, isApproved: false });
  }
}
