import { stripVTControlCharacters } from 'node:util';
import { UserError } from '../system/errors.js';
import { readPrdPlan } from './formats/prd.js';
import { readMarkdownPlan } from './markdown/markdown-plan.js';
import type { Plan } from './plan.js';

export const LARGEST_PLAN_BYTES: number = 5 * 2 ** 20;

export interface ParseOptions {
  /** The file's name: the title of a plan that has none, and named in errors. */
  name?: string;
  /** Which headings are the phases: a line number, a word such as "Task", a level such as "###", or "none". */
  phasesAt?: string;
}

export function tooLarge(name: string): UserError {
  return new UserError(`${name} is over the limit of 5 MB.`, 'Split it into several plans.');
}

/** Reads a plan in markdown, or a `prd.json`. It touches no file and calls no model. */
export function parsePlan(source: string, { name = 'plan', phasesAt }: ParseOptions = {}): Plan {
  if (source.length > LARGEST_PLAN_BYTES) throw tooLarge(name);
  // Text that was copied from a terminal brings its colour codes along.
  const text = stripVTControlCharacters(source)
    .replace(/^\ufeff/, '')
    .replace(/\r\n?/g, '\n');
  const stem = name.replace(/^.*[\\/]|\.\w+$/g, '');
  try {
    const isJson = /^\s*(\{\s*["}]|\[\s*\{)/.test(text) || (/\.json$/i.test(name) && text.trim() !== '');
    return isJson ? readPrdPlan(text, stem) : readMarkdownPlan(text, { name: stem, phasesAt });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(
      `${name}${error.message.startsWith('Line ') ? `, l${error.message.slice(1)}` : `: ${error.message}`}`,
      error.fix,
    );
  }
}
