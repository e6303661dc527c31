import type { Ending } from '../../job/journal/ending.js';
import type { JobState } from '../../job/journal/state.js';
import { totalTokens } from '../../job/journal/usage.js';
import { traitsOf } from '../../job/kinds.js';
import type { Settings } from '../../job/settings/setting-table.js';
import { formatDollars, formatDuration } from '../../system/text.js';
import type { StepContext } from '../context.js';

function usedUp(spent: string, budget: string, flag: string, raised: string | number): Ending {
  return {
    reason: 'budget',
    message: `The budget is used up: ${spent} of ${budget}.`,
    fix: `The budget counts all runs of the job, so go on with a higher --${flag}.`,
    raisedBudget: { [flag]: raised },
  };
}

export function outOfTime(spentMs: number, maxTime: number): Ending {
  const raised = `${Math.ceil((spentMs + maxTime) / 1000)}s`;
  return usedUp(formatDuration(spentMs), formatDuration(maxTime), 'max-time', raised);
}

export interface BudgetContext {
  settings: Pick<Settings, 'maxCost' | 'maxTokens' | 'maxTime'>;
  state: Pick<JobState, 'used' | 'lastTurn' | 'run'>;
}

/** The cost in dollars that is assumed for a call until the job has paid for a real call. */
export const USUAL_CALL_COST = 1;

/** Describes what is left of the budget when a run starts. Returns undefined if the job has no budget. */
export function budgetLeft({
  settings: { maxCost, maxTokens, maxTime },
  state: { used },
}: BudgetContext): string | undefined {
  const left = (most: number | undefined, spent: number, format: (amount: number) => string): string[] =>
    most ? [`${format(Math.max(0, most - spent))} of ${format(most)}`] : [];
  const parts = [
    ...left(maxCost, used.cost, formatDollars),
    ...left(maxTokens, used.tokens, String).map((part) => `${part} tokens`),
    ...left(maxTime, used.elapsedMs, formatDuration),
  ];
  return parts.length > 0 ? `Left of the job's budget: ${parts.join(', and ')}.` : undefined;
}

/** Returns an ending if the budget does not allow another turn. */
export function overBudget({ settings, state }: BudgetContext): Ending | undefined {
  const { maxCost, maxTokens, maxTime } = settings;
  const { cost, tokens, elapsedMs } = state.used;
  const { usage, failure } = state.lastTurn ?? {};
  const hasWorked = state.lastTurn && !failure && state.run?.turns;
  if (maxTokens && hasWorked && !usage)
    return {
      reason: 'budget',
      message: '--max-tokens cannot be enforced, because the agent did not report how many tokens it used.',
      fix: 'Use -n or --max-time instead.',
    };
  if (maxCost && hasWorked && usage?.cost === undefined) {
    return {
      reason: 'budget',
      message: '--max-cost cannot be enforced, because the last turn had no known price.',
      fix: usage ? 'Add the model to [prices], or use --max-tokens.' : 'Use -n or --max-time instead.',
    };
  }
  // The small margin absorbs floating-point error in sums of cents.
  if (maxCost && cost >= maxCost - 1e-9)
    return usedUp(formatDollars(cost), formatDollars(maxCost), 'max-cost', Number((cost + maxCost).toPrecision(3)));
  if (maxTokens && tokens >= maxTokens)
    return usedUp(`${tokens} tokens`, String(maxTokens), 'max-tokens', tokens + maxTokens);
  return maxTime && elapsedMs >= maxTime ? outOfTime(elapsedMs, maxTime) : undefined;
}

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

/** Divides the remaining budget among calls that run at the same time, so that together they cannot exceed it. */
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
