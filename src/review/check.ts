// Checks a reviewer's answer. ralphss accepts only statements that it can look up or run.

import { type Requirement, type Review, type ReviewAnswer, sealedFor } from '../job/journal/review.js';
import { changeHashes } from '../proof/experiments/review-tests.js';
import type { ProofContext } from '../proof/subject.js';
import { parseAnswer } from './answer.js';
import type { Assignment } from './assignment.js';
import { checkEvidence } from './check-tests.js';
import { checkWords, labelOf, plainWords } from './check-words.js';

const MOST_NOTES = 10;

/** Resolves to the answer merged with the earlier reviews, or to a list of the answer's faults. */
export async function checkAnswer(
  run: ProofContext,
  assignment: Assignment,
  { text, files }: ReviewAnswer,
): Promise<Review | string[]> {
  const parsed = parseAnswer(text);
  if (Array.isArray(parsed)) return parsed;
  const { answer, faults } = await checkWords(run, assignment, parsed, files);
  if (faults.length > 0) return faults;

  const { earlier, tasks } = assignment;
  const brought = answer.requirements.flatMap((one) => one.files.map((path) => [path, files[path] ?? ''] as const));
  const sealed = { ...earlier.sealed, ...Object.fromEntries(brought) };
  const checked: Requirement[] = [];
  for (const stated of answer.requirements) {
    const seen = await checkEvidence(run, assignment, { ...stated, sealed: sealedFor(sealed, stated) });
    if (typeof seen === 'string') faults.push(`${labelOf(stated)}: ${seen}`);
    else checked.push(seen);
  }
  if (faults.length > 0) return faults;

  // An objection is settled only when its test passes, never by a later reviewer's opinion.
  const stands = (old: Requirement): boolean =>
    old.verdict === 'not-met' || !checked.some(({ quote }) => plainWords(quote) === plainWords(old.quote));
  const kept = earlier.requirements.filter(stands);
  const isNew = (one: Requirement): boolean =>
    !kept.some(({ quote, command }) => quote === one.quote && command === one.command);
  const seenAgain = (file: string): boolean => assignment.paths.some((path) => `${path}/`.startsWith(`${file}/`));
  return {
    commit: assignment.commit,
    requirements: [...kept, ...checked.filter(isNew)].sort((a, b) => (a.task || Infinity) - (b.task || Infinity) || 0),
    changedTests: [...earlier.changedTests.filter(({ file }) => !seenAgain(file)), ...answer.changedTests],
    notes: [...new Set([...earlier.notes, ...answer.notes])].slice(-MOST_NOTES),
    tasks: tasks.map((task) => task.text),
    seen: await changeHashes(run, assignment),
    sealed,
  };
}
