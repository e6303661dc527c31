import type { Ending, EndReason } from '../job/journal/ending.js';
import { NO_USAGE, totalTokens, type Usage } from '../job/journal/usage.js';
import { plural } from '../system/text.js';

/** Asked after each iteration that did not complete the work. `usage.cost` is missing if any turn's is unknown. */
export type StopCondition = (progress: { iteration: number; usage: Usage }) => boolean | Promise<boolean>;

export type Progress = Parameters<StopCondition>[0];
type Measure = (progress: Progress) => number | undefined;

const limits = new WeakMap<StopCondition, { reason: EndReason; measure: Measure }>();

export function endingFor(condition: StopCondition, progress: Progress): Ending {
  const { reason = 'stopped', measure } = limits.get(condition) ?? {};
  if (!measure || measure(progress) !== undefined)
    return { reason, message: `A stop condition held after ${plural(progress.iteration, 'iteration')}.` };
  return {
    reason,
    message: "The loop stopped because a limit cannot be measured: the agent's tokens or their price are unknown.",
    fix: "Make the agent return its `usage`, or pass the model's rates to costIs.",
  };
}

/** Whether a limit on iterations makes `iteration` the last. No other condition can be known in advance. */
export const isLastIteration = (conditions: object[], iteration: number): boolean =>
  (conditions as StopCondition[]).some(
    (condition) => limits.get(condition)?.reason === 'cap' && condition({ iteration, usage: NO_USAGE }),
  );

export function limit<Given = Progress>(
  reason: EndReason,
  most: number,
  measure: (progress: Given | Progress) => number | undefined,
): (progress: Given | Progress) => boolean {
  if (!(most > 0)) throw new RangeError(`A limit cannot be ${most}. Give a number above 0.`);
  // A limit that cannot be measured stops the loop. The 1e-9 allows for rounding in sums of cents.
  const condition = (progress: Given | Progress): boolean => (measure(progress) ?? most) >= most - 1e-9;
  limits.set(condition, { reason, measure });
  return condition;
}

const tokenLimit = (most: number, count: (usage: Usage) => number): StopCondition =>
  limit('budget', most, ({ usage }) => (totalTokens(usage) > 0 ? count(usage) : undefined));

const allInput = ({ inputTokens, cachedTokens }: Usage): number => inputTokens + cachedTokens;

export const iterationCountIs = (count: number): StopCondition => limit('cap', count, ({ iteration }) => iteration);
export const tokenCountIs = (count: number): StopCondition => tokenLimit(count, totalTokens);
export const inputTokenCountIs = (count: number): StopCondition => tokenLimit(count, allInput);
export const outputTokenCountIs = (count: number): StopCondition =>
  tokenLimit(count, ({ outputTokens }) => outputTokens);

/** Stops at a cost in dollars. Give `rates` for a model whose price is not known. */
export function costIs(
  dollars: number,
  rates?: { inputCostPerMillionTokens: number; outputCostPerMillionTokens: number },
): StopCondition {
  return limit('budget', dollars, ({ usage }) =>
    rates && totalTokens(usage) > 0
      ? (allInput(usage) * rates.inputCostPerMillionTokens + usage.outputTokens * rates.outputCostPerMillionTokens) /
        1e6
      : usage.cost,
  );
}
