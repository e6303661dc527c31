// Some formats have both a task list and a prose description of the same work. Rare words that they share link the two.
import type { PlanTask } from '../plan.js';

const STEM = 6;

/** The stems of a text's words. In a script that has no spaces, pairs of letters stand in for words. */
function wordsIn(text: string): Set<string> {
  const words =
    text.slice(0, 20_000).match(/[\p{sc=Han}\p{sc=Katakana}\p{sc=Hangul}]{2}|\p{Lu}?[\p{Ll}\d]{3,}|\d+\.\d+/gu) ?? [];
  return new Set(
    words.map((word) =>
      word
        .toLowerCase()
        .replace(/(?<=...)(ing|ed|es|e|s)$/, '')
        .slice(0, STEM),
    ),
  );
}

/** The result finds the index of the candidate most like a text, or -1 if no candidate shares a word with it. */
export function likeliestAmong(candidates: readonly string[]): (text: string) => number {
  const holders = new Map<string, number[]>();
  for (const [place, candidate] of candidates.entries())
    for (const word of wordsIn(candidate)) holders.get(word)?.push(place) ?? holders.set(word, [place]);
  return (text) => {
    const scores = new Map<number, number>();
    for (const places of [...wordsIn(text)].map((word) => holders.get(word) ?? []))
      for (const place of places) scores.set(place, (scores.get(place) ?? 0) + 1 / places.length ** 2);
    return [...scores].sort((a, b) => b[1] - a[1] || a[0] - b[0])[0]?.[0] ?? -1;
  };
}

/** A turn sees only one task, so each passage is added to the most similar task, or else to the first open task. */
export function shareAmong(tasks: readonly PlanTask[], passages: readonly string[]): void {
  const required = tasks.filter(({ optional }) => !optional);
  const likeliest = likeliestAmong(required.map(({ text, details }) => `${text} ${details}`));
  for (const passage of passages.filter(Boolean)) {
    const task = required[likeliest(passage)] ?? required.find(({ done }) => !done);
    if (task) task.details = [task.details, passage].filter(Boolean).join('\n\n');
  }
}
