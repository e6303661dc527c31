import { isUtf8 } from 'node:buffer';
import { join, resolve } from 'node:path';
import fs from 'fs-extra';
import type { PromptPart } from '../../job/steps.js';
import { splitFrontMatter } from '../../plan/front-matter.js';
import { decodeText } from '../../system/encoding.js';
import { UserError } from '../../system/errors.js';
import { isFile } from '../../system/files.js';
import { displayPath } from '../../system/paths.js';
import { nearest } from '../../system/text.js';
import { libraryDir, listLibrary } from './prompt-library.js';

const LARGEST_PROMPT_BYTES = 10 * 2 ** 20;

/** Turns a command-line argument into part of a prompt. `@name` names a file, and anything else is text. */
export function toPart(word: string, cwd: string): PromptPart {
  if (!/^@\S/.test(word) || word.includes('\n')) return { text: word };
  const name = word.slice(1);
  if (isFile(resolve(cwd, name))) return { file: displayPath(cwd, resolve(cwd, name)) };
  const library = libraryDir();
  if (name.includes('/') || !library) {
    const fix = name.includes('/')
      ? 'Check the path. A name with a slash is not looked up in RALPHSS_PROMPTS.'
      : 'Check the path, or set RALPHSS_PROMPTS to a folder of prompts.';
    throw new UserError(`There is no file named ${name}.`, fix);
  }
  const dir = resolve(cwd, library);
  const file = [name, `${name}.md`].map((candidate) => join(dir, candidate)).find(isFile);
  if (file) return { file, library: true };

  const prompts = listLibrary(dir);
  const [match, rival] = prompts.filter(({ aliases }) =>
    aliases.some((alias) => alias.toLowerCase() === name.toLowerCase()),
  );
  if (match && rival)
    throw new UserError(
      `Both ${match.path} and ${rival.path} have the alias "${name}".`,
      'Remove the alias from one of the files.',
    );
  if (match) return { file: match.path, library: true };
  const names = prompts.flatMap((prompt) => [prompt.name, ...prompt.aliases]);
  const similar = [...new Set([nearest(name, names), ...names.filter((other) => other.includes(name))])].filter(
    Boolean,
  );
  const listed = (similar.length > 0 ? similar : names)
    .slice(0, 12)
    .map((other) => `@${other}`)
    .join(', ');
  throw new UserError(
    `There is no prompt named ${word}, here or in ${dir}.`,
    similar.length > 0 ? `Did you mean ${listed}?` : `Choose one of its prompts: ${listed || 'none'}.`,
  );
}

/** Turns a command's arguments into a prompt. A single argument may also be a file name without `@`. */
export function partsOf(words: readonly string[], cwd: string): PromptPart[] {
  const [only = ''] = words;
  const isFileName = words.length === 1 && only.length < 255 && !only.includes('\0') && isFile(resolve(cwd, only));
  return isFileName ? [{ file: displayPath(cwd, resolve(cwd, only)) }] : words.map((word) => toPart(word, cwd));
}

export function readParts(parts: readonly PromptPart[], root: string): string {
  return parts
    .map((part) => ('text' in part ? part.text : readPromptFile(resolve(root, part.file), part.library)))
    .join('\n\n');
}

function readPromptFile(path: string, isLibrary?: boolean): string {
  if (!isFile(path)) throw new UserError(`The prompt file ${path} is missing.`, 'Restore the file, and run again.');
  if (fs.statSync(path).size > LARGEST_PROMPT_BYTES)
    throw new UserError(
      `${path} is over the limit of 10 MB for a prompt.`,
      'Name its path in the prompt, so that the agent reads what it needs.',
    );
  const bytes = fs.readFileSync(path);
  const text = decodeText(bytes, path);
  if (!isLibrary) return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString().replace(/^\ufeff/, '') : text;
  try {
    return splitFrontMatter(text).body.replace(/^\n+/, '');
  } catch (error) {
    throw error instanceof UserError ? new UserError(`${path}: ${error.message}`, error.fix) : error;
  }
}
