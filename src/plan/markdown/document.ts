import { SETTING_KEYS, type WrittenSettings } from '../../job/settings/setting-table.js';
import { UserError } from '../../system/errors.js';
import { oneLine } from '../../system/text.js';
import { settingsIn, splitFrontMatter } from '../front-matter.js';
import type { Block } from './blocks.js';
import { isHeading, numberingOf, outlineOf, titleOf } from './outline.js';

/** With many more lines, a plan would not fit in 256 MB of memory. */
const MOST_LINES = 50_000;

export interface MarkdownDocument {
  /** The lines of the front matter are blank, so that line numbers match the file. */
  lines: string[];
  root: Block;
  /** The heading that names the document. */
  heading?: Block;
  title: string;
  settings: WrittenSettings;
  warnings: string[];
}

/** `name` is the title to use if the document has none. */
export function readDocument(text: string, name: string): MarkdownDocument {
  const { data, lineCount } = splitFrontMatter(text, SETTING_KEYS);
  const source = text.split('\n', MOST_LINES + 1);
  if (source.length > MOST_LINES)
    throw new UserError('The plan is over the limit of 50,000 lines.', 'Split it into several plans.');
  const lines = source.map((line, index) => (index < lineCount ? '' : line));
  const root = outlineOf(lines);
  const [first, ...others] = root.children.filter(isHeading);
  const isOnlyTop = others.length === 0 && (first?.level === 1 || first === root.children[0]);
  const isTitle = first && (first.level === 1 ? isOnlyTop || !numberingOf(first) : isOnlyTop && !numberingOf(first));
  const heading = isTitle ? first : undefined;
  const title = (heading && titleOf(heading)) || [data.title, data.name].find((value) => typeof value === 'string');
  const warnings: string[] = [];
  return { lines, root, heading, title: oneLine(title || name), settings: settingsIn(data, warnings), warnings };
}
