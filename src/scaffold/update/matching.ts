// Finds which phase or task of an edited plan continues which earlier one.
import type { ChecklistTask } from '../../job/checklist.js';
import type { PlanPhase } from '../../plan/plan.js';
import { comparingWords, isRewording, isTypoFix, keyOfText, lineKeysOf } from './wording.js';

type Likeness<T> = (old: T, next: T) => boolean;

/**
 * Pairs each of `wanted` with one of `among`, and uses no item twice. Every item is tried with the first likeness before
 * any is tried with the second, so the surest must come first. The pairs are in the order of `wanted`.
 */
export function pairUp<T>(wanted: readonly T[], among: readonly T[], likenesses: readonly Likeness<T>[]): Map<T, T> {
  const free = new Set(among);
  const pairs = new Map<T, T>();
  for (const areAlike of likenesses)
    for (const item of wanted) {
      const found = pairs.has(item) ? undefined : [...free].find((candidate) => areAlike(candidate, item));
      if (found && free.delete(found)) pairs.set(item, found);
    }
  return new Map([...pairs].sort(([a], [b]) => wanted.indexOf(a) - wanted.indexOf(b)));
}

export const detailsOf = ({ block }: ChecklistTask): string => block.split('\n').slice(1).join('\n');

export const hasSameKey: Likeness<ChecklistTask> = (a, b) => keyOfText(a.text) === keyOfText(b.text);

/** Tasks with one title, such as "Add tests", are told apart by their details, and then by the task above each. */
export function sameKeyLikenesses(...checklists: readonly (readonly ChecklistTask[])[]): Likeness<ChecklistTask>[] {
  const above = new Map(checklists.flatMap((tasks) => tasks.map((task, at) => [task, tasks[at - 1]?.text] as const)));
  const hasSameDetails: Likeness<ChecklistTask> = (a, b) => detailsOf(a) === detailsOf(b) && hasSameKey(a, b);
  return [(a, b) => above.get(a) === above.get(b) && hasSameDetails(a, b), hasSameDetails, hasSameKey];
}

/** Ways in which two tasks with other titles can be the same task. If `mayBeRetitled`, a model may have given the same lines a new title. */
export const taskLikenesses = (mayBeRetitled: boolean): Likeness<ChecklistTask>[] => [
  (a, b) => isTypoFix(a.text, b.text),
  (a, b) => isRewording(a.text, b.text),
  (a, b) => mayBeRetitled && detailsOf(a).trim() !== '' && !comparingWords()(detailsOf(a), detailsOf(b)),
];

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
  return pairUp(after, before, [
    (old, next) => isTitledAlike(old, next) && shared(old, next) > 0,
    isTitledAlike,
    (old, next) => shared(old, next) >= 0.5,
    (old, next) => old.tasks.some((task) => next.tasks.some(({ text }) => isRewording(task.text, text))),
    (old, next) => sharedLines(old, next) >= 0.5,
    (old, next) => (byPlace && old.name === next.name) || (before.length === 1 && after.length === 1),
  ]);
}
