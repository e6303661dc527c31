import type { Goal } from '../engine/loop/goal.js';
import type { LoopContext } from '../engine/loop/iterate.js';
import { iterate } from '../engine/loop/iterate.js';
import type { Turn } from '../engine/turn/turn.js';
import type { Ending } from '../job/journal/ending.js';
import { MAIN } from '../job/journal/events.js';
import { unlessAborted } from '../system/abort.js';
import { plural } from '../system/text.js';
import { usageOf } from './jobs.js';
import { endingFor, type Progress, type StopCondition } from './stop.js';

export interface Verdict {
  complete: boolean;
  /** If the work is not complete, the reason goes into the next prompt. */
  reason?: string;
}

export type VerifyCompletion<Result> = (facts: {
  result: Result;
  /** The first iteration is 1. */
  iteration: number;
  allResults: Result[];
  originalPrompt: string;
}) => Verdict | Promise<Verdict>;

export interface VerifiedLoopParts<Result> {
  originalPrompt: string;
  stopWhen: StopCondition | StopCondition[];
  verifyCompletion: VerifyCompletion<Result>;
  resultOf(turn: Turn): Result;
  /** How many iterations came before this loop. The count continues from there. */
  startIteration?: number;
  /** Adds to what the stop conditions are told. */
  widen?(progress: Progress): Progress;
  /** Receives the reason why the work is not complete. By default, the engine adds the reason to the next prompt. */
  onRejection?(reason: string): void;
  onStart?(iteration: number): unknown;
  onEnd?(iteration: number, result: Result): unknown;
}

/** A loop that ends when the caller's `verifyCompletion` is satisfied, or when a stop condition holds. */
export class VerifiedLoop<Result> {
  readonly results: Result[] = [];
  verdict: Verdict | undefined;
  /** Failed turns that reported nothing, which do not make the cost unknown. */
  private silentFailures = 0;
  private unjudged: Result | undefined;
  /** An error from a caller's function. It is kept for `rethrow`, because the engine would turn it into an ending. */
  private thrown: { error: unknown } | undefined;

  constructor(private readonly parts: VerifiedLoopParts<Result>) {}

  get iteration(): number {
    return (this.parts.startIteration ?? 0) + this.results.length;
  }

  async run(
    run: LoopContext,
    goal: Pick<Goal, 'access' | 'agents' | 'prompt' | 'cap' | 'overrides'> & Partial<Pick<Goal, 'prove'>>,
  ): Promise<Ending> {
    const { ending } = await iterate(run, {
      prove: async () => undefined,
      ...goal,
      phase: MAIN,
      isOpenEnded: true,
      workLeft: () => !this.verdict?.complete,
      afterTurn: (turn) => {
        if (turn.failure && !turn.usage) this.silentFailures++;
        this.unjudged = turn.failure ? undefined : this.parts.resultOf(turn);
        if (this.unjudged) this.results.push(this.unjudged);
      },
      lifecycle: {
        before: () => this.guard(run, async () => void (await this.parts.onStart?.(this.iteration + 1))),
        after: () => this.guard(run, () => this.judge(run)),
      },
    });
    return ending ?? { reason: 'done', message: `Done after ${plural(this.results.length, 'iteration')}.` };
  }

  /** Throws what one of the caller's own functions threw. */
  rethrow(): void {
    if (this.thrown) throw this.thrown.error;
  }

  private async guard(run: LoopContext, work: () => Promise<Ending | undefined>): Promise<Ending | undefined> {
    try {
      return await unlessAborted(work(), run.signal);
    } catch (error) {
      if (run.interruption) return run.interruption;
      this.thrown = { error };
      return { reason: 'stopped', message: 'A callback threw an error.' };
    }
  }

  private async judge(run: LoopContext): Promise<Ending | undefined> {
    const { originalPrompt, verifyCompletion, stopWhen, onEnd, onRejection, widen } = this.parts;
    const [result, iteration] = [this.unjudged, this.iteration];
    if (result) {
      await onEnd?.(iteration, result);
      this.verdict = await verifyCompletion({ result, iteration, allResults: [...this.results], originalPrompt });
      const { complete, reason } = this.verdict;
      if (complete) return undefined;
      if (reason && onRejection) onRejection(reason);
      else if (reason) run.notes.set('verdict', { template: 'not-complete', data: { reason } });
    }
    const { spend } = run.state;
    const usage = usageOf({ ...spend, unpricedTurns: spend.unpricedTurns - this.silentFailures });
    const progress = widen?.({ iteration, usage }) ?? { iteration, usage };
    for (const condition of [stopWhen].flat()) {
      if (await condition(progress)) return endingFor(condition, progress);
    }
    return undefined;
  }
}
