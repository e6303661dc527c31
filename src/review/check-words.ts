// Checks the parts of a reviewer's answer that need no test run: its tasks, quotes, places and files.

import { posix } from 'node:path';
import { fileOf } from '../job/journal/review.js';
import { throwAwayDirOf } from '../job/private-dir.js';
import type { ProofContext } from '../proof/subject.js';
import { TestFiles } from '../proof/test-files.js';
import { listPaths, readFileAt } from '../system/git/entries.js';
import type { Repository } from '../system/git/repository.js';
import { posixRelative } from '../system/paths.js';
import { clip } from '../system/text.js';
import type { Answer, StatedRequirement } from './answer.js';
import type { Assignment } from './assignment.js';

const MOST_FILES = 10;

/** Normalises text so that quotes match despite markdown, quotation marks, letter case and line breaks. */
export const plainWords = (text: string): string =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/\]\([^)\s]*\)|[[\]]/g, '')
    .replace(/[`*_"'‘’“”\\]/g, '')
    .replace(/\s+/g, ' ')
    .trim();

/** Whether a quote is in a text of `plainWords`. An ellipsis may stand for words that the quote leaves out. */
function isQuoteOf(words: string, quote: string): boolean {
  const parts = plainWords(quote).split(/ ?\.{3} ?/);
  return parts.some(Boolean) && parts.every((part) => words.includes(part.replace(/\.$/, '')));
}

export const labelOf = ({ quote }: Pick<StatedRequirement, 'quote'>): string => `"${clip(quote, 60)}"`;

/** Resolves to the answer's faults, and to the answer with its paths made relative to the top of the repository. */
export async function checkWords(
  run: ProofContext,
  assignment: Assignment,
  answer: Answer,
  files: Readonly<Record<string, string>>,
): Promise<{ answer: Answer; faults: string[] }> {
  const { plan, tasks, usersWords, due, redoNotes, commit, work, earlier } = assignment;
  const repository = run.workspace.repository as Repository;
  const folder = posixRelative(run.workspace.top, run.workspace.dir);
  const tracked = new Set(await listPaths(repository, commit));
  const exists = (path: string): boolean =>
    tracked.has(path) ||
    Object.hasOwn(files, path) ||
    [...work.versions.keys()].some((one) => `${one}/`.startsWith(`${path}/`));
  const fromTop = (path: string): string => {
    const from = (base: string): string => posix.join(base, path).replace(/\/$/, '');
    const [inFolder, asGiven] = [from(folder), from('.')];
    return exists(inFolder) || !exists(asGiven) ? inFolder : asGiven;
  };
  const words = plainWords(
    [plan, ...tasks.map(({ block }) => block), ...usersWords, ...redoNotes.map(({ note }) => note)].join('\n'),
  );
  const faults = due.flatMap((task) =>
    answer.requirements.some((one) => one.task === task) ? [] : `Task ${task} has no requirement.`,
  );
  if (answer.requirements.length + earlier.requirements.length + faults.length === 0)
    faults.push('It has no requirement.');
  for (const { quote } of [...answer.requirements, ...answer.changedTests])
    if (!isQuoteOf(words, quote)) faults.push(`${labelOf({ quote })} is not in the plan, word for word.`);
  for (const { task, note } of redoNotes)
    if (!answer.requirements.some(({ quote }) => isQuoteOf(plainWords(note), quote)))
      faults.push(`No requirement quotes the change that the user wants in task ${task}.`);

  const requirements: StatedRequirement[] = [];
  for (const stated of answer.requirements) {
    const fault = (text: string): number => faults.push(`${labelOf(stated)}: ${text}`);
    const { task, verdict, why, tests, command } = stated;
    if (task > Math.max(1, tasks.length)) fault(`there is no task ${task}.`);
    if (verdict !== 'met' && !why) fault(`\`${verdict}\` needs a \`why\`.`);
    if (verdict === 'not-met' && !command) fault('`not-met` needs a `command` that fails.');
    if (verdict === 'met' && !command && tests.length === 0) fault('`met` needs `tests` or a `command`.');
    const code = stated.code.map((place) => fromTop(fileOf(place)) + place.slice(fileOf(place).length));
    for (const place of code) {
      const [path, line = 0] = [fileOf(place), Number(/^:(\d+)/.exec(place.slice(fileOf(place).length))?.[1] ?? 0)];
      const text = line > 1 && tracked.has(path) ? await readFileAt(repository, commit, path) : undefined;
      // A requirement that is not met may point to a file that does not exist yet.
      if (verdict !== 'not-met' && (!exists(path) || (text !== undefined && line > text.split('\n').length + 1)))
        fault(`there is no ${place}.`);
    }
    const named = verdict === 'read' ? [] : stated.files.map(fromTop);
    const guess = new TestFiles({ commands: [command ?? ''], manifests: [], patterns: run.settings.tests });
    for (const path of named) {
      if (tracked.has(path)) {
        const isEdited = files[path]?.trim() !== (await readFileAt(repository, commit, path))?.trim();
        if (isEdited) fault(`${path} is not new. Put your test in a file of its own.`);
      } else if (!Object.hasOwn(files, path)) fault(`${path} is not a text file of under 100 kB in the checkout.`);
      else if (files[path]?.includes(throwAwayDirOf(run.job))) fault(`${path} holds the path of this checkout.`);
      else if ((await run.workspace.screen.addedBy([{ text: files[path] ?? '' }], repository, commit))[0])
        fault(`${path} holds a likely secret, so it cannot be committed. Use a plain made-up value.`);
      else if (!guess.isTest(path)) fault(`${path} is not named or placed as a test.`);
    }
    requirements.push({ ...stated, code, files: named.filter((path) => !tracked.has(path)) });
  }
  if (new Set(requirements.flatMap((one) => one.files)).size > MOST_FILES)
    faults.push(`It brings more than ${MOST_FILES} files.`);
  const changedTests = answer.changedTests.map(({ file, quote }) => ({ file: fromTop(file), quote }));
  for (const { file } of changedTests)
    if (!exists(file)) faults.push(`\`changedTests\` names ${file}, which does not exist.`);
  return { answer: { ...answer, requirements, changedTests }, faults };
}
