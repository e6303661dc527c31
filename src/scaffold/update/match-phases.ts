import type { PlanPhase } from '../../plan/plan.js';
import { pairUp } from './pair-up.js';
import { isRewording, keyOfText, lineKeysOf } from './wording.js';

/**
 * Maps each phase of the new plan to the phase of the old plan that it continues, by title or else by tasks. With
 * `byPlace`, the remaining phases are paired by position.
 */
export function matchPhases(
  before: readonly PlanPhase[],
  after: readonly PlanPhase[],
  byPlace = false,
): Map<PlanPhase, PlanPhase> {
  const shared = (a: PlanPhase, b: PlanPhase): number => {
    const keys = new Set(a.tasks.map(({ text }) => keyOfText(text)));
    return b.tasks.filter(({ text }) => keys.has(keyOfText(text))).length / Math.min(a.tasks.length, b.tasks.length);
  };
  const linesOf = ({ tasks }: PlanPhase): string[] => tasks.flatMap(({ details }) => lineKeysOf(details));
  const sharedLines = (a: PlanPhase, b: PlanPhase): number => {
    const keys = new Set(linesOf(a));
    return linesOf(b).filter((key) => keys.has(key)).length / keys.size;
  };
  const isTitledAlike = (a: PlanPhase, b: PlanPhase): boolean =>
    keyOfText(a.title).toLowerCase() === keyOfText(b.title).toLowerCase();
  const tests: ((old: PlanPhase, next: PlanPhase) => boolean)[] = [
    (old, next) => isTitledAlike(old, next) && shared(old, next) > 0,
    isTitledAlike,
    (old, next) => shared(old, next) >= 0.5,
    (old, next) => old.tasks.some((task) => next.tasks.some(({ text }) => isRewording(task.text, text))),
    (old, next) => sharedLines(old, next) >= 0.5,
    (old, next) => (byPlace && old.name === next.name) || (before.length === 1 && after.length === 1),
  ];
  return pairUp(after, before, tests);
}
