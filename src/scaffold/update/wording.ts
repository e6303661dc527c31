// Compares wordings. Whether other words mean other work is left to a review.

import { isDeepStrictEqual } from 'node:util';
import { distance } from 'fastest-levenshtein';
import { BULLET } from '../../job/checkbox.js';
import { escapeRegExp, oneLine } from '../../system/text.js';

const LEAST_SHARED_WORDS = 0.7;
const FILLER = /^(a|an|the|please)$/;
const LINE_MARKUP = new RegExp(String.raw`^\s*(?:#+ |(?:${BULLET}(?:\s+|(?=\[)))?(?:\[.\]\*? |\((?:done|to do)\) )?)`);
/** A plain number before a colon, as in "401: no token", is part of what the line says. */
const NUMBERING = /^(?:(?:[Tt]ask|[Ss]tep) \d[\d.]*[:.)]?|T\d+[:.]?|\d[\d.]*[.)]|\d+(?:\.\d+)+:?(?= +\p{Lu}\p{Ll})) +/u;

/** A key that is equal for texts that differ only in their numbering, spacing or emphasis. */
export function keyOfText(text: string): string {
  return oneLine(text.normalize('NFC').replace(/\*\*|`|\([Oo]ptional\)|[✅✔]\ufe0f?/g, ''))
    .replace(NUMBERING, '')
    .replace(/^./, (first) => first.toLowerCase())
    .replace(/\.$/, '');
}

/** The key of each line with words, whether it stands in a plan or in a checklist. */
export const lineKeysOf = (text: string): string[] =>
  text
    .split('\n')
    .map((line) => keyOfText(line.replace(LINE_MARKUP, '')))
    .filter((key) => /[\p{L}\p{N}]/u.test(key));

/** A number, a path or an identifier, in which one letter makes another thing. */
const isName = (word: string): boolean => !/^\p{Lu}?[\p{Ll}'’]+$/u.test(word);

const wordsOf = (text: string): string[] =>
  keyOfText(text)
    .split(' ')
    .flatMap((word) => word.replace(/^["(]+|[,.;:!?")]+$/g, '') || []);

/** The words without articles. A last word always stays, because in "Create a" it is a name. */
const keyWordsOf = (text: string): string[] =>
  wordsOf(text).filter((word, at, all) => !FILLER.test(word) || at === all.length - 1);

/**
 * Whether two words differ by at most their case or a typo: one letter added, dropped or wrong, or two letters swapped.
 * Another first letter makes another word, as in "sync" and "async". So does a wrong letter in a short word, as in
 * "date" and "data".
 */
function isSameWord(a: string, b: string): boolean {
  const [from, to] = [a.toLowerCase(), b.toLowerCase()];
  // Capitals may be emphasis, but one more letter makes another acronym, as in "HTTP" and "HTTPS".
  if ([a, b].some((word) => /^\p{Lu}{2,}$/u.test(word))) return from === to;
  if (a === b || isName(a) || isName(b)) return a === b;
  const at = [...from].findIndex((letter, index) => letter !== to[index]);
  const isSwap = from.slice(0, at) + from[at + 1] + from[at] + from.slice(at + 2) === to;
  return (
    from === to ||
    (from.length > 2 && isSwap) ||
    (at !== 0 && Math.max(from.length, to.length) > (from.length === to.length ? 5 : 3) && distance(from, to) === 1)
  );
}

const QUOTED = /`[^`\n]+`|["“][^"“”\n]+["”]|(?<![\p{L}\p{N}])['‘][^'‘’\n]+['’](?![\p{L}\p{N}])/gu;

/** What `source` has in backticks or quotation marks is a value, in which every letter and mark counts. */
export function isTypoFix(before: string, after: string, source = `${before}\n${after}`): boolean {
  const values = [...new Set(source.match(QUOTED))].map((quoted) => escapeRegExp(quoted.slice(1, -1)));
  const anyValue = new RegExp(values.sort((a, b) => b.length - a.length).join('|'), 'g');
  if (values.length > 0 && !isDeepStrictEqual(before.match(anyValue), after.match(anyValue))) return false;
  // A block of code has lost its layout in `before` and `after`, so it is known only by its words.
  const code = new Set((source.match(/```[^`]+```/g) ?? []).flatMap((block) => wordsOf(block.toLowerCase())));
  const isSame = (a: string, b = ''): boolean =>
    a === b || (!code.has(a.toLowerCase()) && !code.has(b.toLowerCase()) && isSameWord(a, b));
  const areSame = (from: string[], to: string[]): boolean =>
    from.length === to.length && from.every((word, at) => isSame(word, to[at]));
  return areSame(wordsOf(before), wordsOf(after)) || areSame(keyWordsOf(before), keyWordsOf(after));
}

/** Whether two texts share most of their words, and all of their numbers, paths and identifiers. */
export function isRewording(before: string, after: string): boolean {
  const [from, to] = [keyWordsOf(before), keyWordsOf(after)];
  const namesIn = (words: string[]): string => words.filter(isName).sort().join(' ');
  if (namesIn(from) !== namesIn(to)) return false;
  const shared = from.filter((word) => to.some((other) => isSameWord(word, other))).length;
  return (2 * shared) / (from.length + to.length) >= LEAST_SHARED_WORDS;
}

/** Whether two versions of a part of the plan differ by more than spacing, case, punctuation, ticks and typos. */
export type WordsDiffer = (before: string, after: string) => boolean;

/** A line that tells ralphss how to run a phase, and requires nothing of the work. */
const DIRECTION =
  /^((verify|verification|success criteria|validation commands)\W*$|(depends on|agent) ?:|expect ?: ?(green|red)\W*$)/i;

/**
 * Leaves out the `checks`, since a changed check is run. With `edited`, only those lines of the plan count, because a
 * model's reading may regroup and retitle the others.
 */
export function comparingWords(checks: readonly string[] = [], edited?: readonly string[]): WordsDiffer {
  const longestFirst = checks.toSorted((a, b) => b.length - a.length);
  const overlap = (a: string, b: string): boolean => a.toLowerCase().includes(b.toLowerCase());
  const isEdited = (key: string): boolean => edited?.some((line) => overlap(key, line) || overlap(line, key)) ?? true;
  const wordsIn = (text: string): string =>
    lineKeysOf(longestFirst.reduce((rest, check) => rest.replaceAll(`\`${check}\``, ''), text))
      .filter((key) => !DIRECTION.test(key) && !checks.includes(key) && isEdited(key))
      .join(' ');
  return (before, after) => before !== after && !isTypoFix(wordsIn(before), wordsIn(after), `${before}\n${after}`);
}
