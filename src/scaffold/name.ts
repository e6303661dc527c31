import { basename, dirname, extname } from 'node:path';
import { UserError } from '../system/errors.js';
import { localDate } from '../system/text.js';
import type { Source } from './source.js';

const GENERIC =
  /^((implementation|fix|work|action)-)?(plan|tasks?|todos?|prd|topic|prompt|readme|spec|roadmap|notes?|index)$/;
const LONGEST_SLUG = 48;

/** Makes a folder name from a text. Letters of any script are kept. */
export function slugOf(text: string): string {
  const words =
    text
      .normalize('NFC')
      .toLowerCase()
      .replace(/['’]/g, '')
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  const letters = [...words.join('-')];
  return letters.length > LONGEST_SLUG
    ? letters
        .slice(0, LONGEST_SLUG + 1)
        .join('')
        .replace(/-[^-]*$|.$/u, '')
    : letters.join('');
}

/** A job is named after `--name`, or else after its file. If the file's name is generic, the plan's title is used. */
export function jobName(source: Pick<Source, 'path'>, title: string, wanted?: string): string {
  if (wanted !== undefined && slugOf(wanted) === '')
    throw new UserError(`--name ${wanted} has no letters or digits.`, 'Give a name such as --name login-page.');
  const stem = source.path ? basename(source.path, extname(source.path)) : '';
  const slugs = [wanted ?? '', stem, title.replace(/^(implementation plan|plan|tasks|topic) ?[:—-]/i, '')].map(slugOf);
  const [named, ...own] = slugs;
  // Spec tools keep a generic tasks.md in a folder that is named for the feature.
  const folder = source.path && /specs|changes/.test(source.path) ? slugOf(basename(dirname(source.path))) : '';
  const slug = named || [...own, folder].find((text) => text && !GENERIC.test(text)) || own.find(Boolean) || 'job';
  return `${localDate(new Date())}_${slug.replace(/^\d{4}-\d\d-\d\d-(?=.)/, '')}`;
}
