import type { Ending } from '../../job/journal/ending.js';
import type { JobState } from '../../job/journal/state.js';
import type { Settings } from '../../job/settings/setting-table.js';
import { formatDollars, formatDuration } from '../../system/text.js';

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
