// Divides the remaining budget among calls that run at the same time, so that together they cannot exceed it.

import { totalTokens } from '../../job/journal/usage.js';
import { traitsOf } from '../../job/kinds.js';
import type { StepContext } from '../context.js';
import { USUAL_CALL_COST } from './budget.js';

export interface Share {
  /** The dollars that the call may spend. Missing if the job has no `--max-cost`. */
  cost?: number;
}

const USUAL_CALL_TOKENS = 100_000;

function mostCallsAtOnce({ job, settings }: StepContext): number {
  const { mode } = traitsOf(job);
  if (mode === 'discussion') return 1 + job.rounds.filter(({ blind }) => blind).length;
  return mode === 'plan' ? settings.parallel : mode === 'queue' ? settings.workers : 1;
}

export class Shares {
  private readonly open = new Set<Share>();
  private readonly waiting: (() => void)[] = [];

  /** Returns undefined if the running calls may use up the budget. When no call is running, a call can always start. */
  take(run: StepContext): Share | undefined {
    const { maxCost = Infinity, maxTokens = Infinity } = run.settings;
    const { closedSpend: spent, elsewhere } = run.state;
    const usual = (total: number, guess: number): number => (total > 0 ? total / spent.turns : guess);
    const free =
      (maxCost || Infinity) - spent.cost - elsewhere.cost - [...this.open].reduce((sum, { cost = 0 }) => sum + cost, 0);
    const tokensLeft = (maxTokens || Infinity) - totalTokens(spent) - elsewhere.tokens;
    const affordable = Math.floor(
      Math.min(
        free / usual(spent.cost, USUAL_CALL_COST) + 1e-9,
        tokensLeft / usual(totalTokens(spent), USUAL_CALL_TOKENS) - this.open.size,
      ),
    );
    if (affordable < 1 && this.open.size > 0) return undefined;
    const calls = Math.max(1, Math.min(affordable, mostCallsAtOnce(run) - this.open.size));
    const share = { cost: Number.isFinite(free) ? free / calls : undefined };
    this.open.add(share);
    return share;
  }

  giveBack(share: Share): void {
    this.open.delete(share);
    for (const wake of this.waiting.splice(0)) wake();
  }

  /** Resolves when another call has ended. */
  freed(): Promise<void> {
    return new Promise((wake) => this.waiting.push(wake));
  }
}
