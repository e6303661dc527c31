import matter from 'gray-matter';
import { parse, YAMLParseError } from 'yaml';
import { SETTING_KEYS, type WrittenSettings } from '../job/settings/setting-table.js';
import { errorMessage, UserError } from '../system/errors.js';
import { nearest } from '../system/text.js';

export interface FrontMatter {
  data: Record<string, unknown>;
  /** The text after the front matter. */
  body: string;
  /** How many lines the front matter takes, including both `---` lines. */
  lineCount: number;
}

/**
 * Matches if the first line with text is a YAML key. `#` lines before it count as comments, unless a checkbox or a `##`
 * heading follows.
 */
const OPENS_WITH_A_KEY = /^\s*(?:(?:#.*\n\s*)+(?![\s\S]*^(?:\s*[-*+] \[.\]|##)))?["']?[a-z_][\w-]*["']?:(?:\s|$)/my;

function refuseCode(): never {
  throw new UserError('Line 1: front matter must be YAML. Code there is never run.', 'Open it with a plain `---`.');
}

function readYaml(yaml: string, wanted: readonly string[] | undefined): object {
  try {
    return parse(yaml, { logLevel: 'error' });
  } catch (error) {
    if (wanted && !yaml.split('\n').some((line) => wanted.includes(/[\w-]+/.exec(line)?.[0] ?? ''))) return {};
    const line = (error instanceof YAMLParseError && error.linePos?.[0].line) || 1;
    const cause = errorMessage(error).replace(/ at line \d+.*/s, '');
    throw new UserError(
      `Line ${line}: the front matter is not valid YAML: ${cause}.`,
      'Fix it; text that holds a colon needs quotes.',
    );
  }
}

/**
 * Splits off YAML front matter. A file that merely opens with a `---` rule keeps all its text. If `wanted` is given,
 * front matter with none of those keys belongs to another tool, and need not be valid.
 */
export function splitFrontMatter(text: string, wanted?: readonly string[]): FrontMatter {
  const none = { data: {}, body: text, lineCount: 0 };
  const opened = text.trimStart();
  if (!/^---[a-z]*[ \t]*\n/i.test(opened)) return none;
  if (!/^(ya?ml)?$/i.test(matter.language(opened).name)) refuseCode();
  let isFrontMatter = false;
  const yaml = (block: string): object => {
    OPENS_WITH_A_KEY.lastIndex = 0;
    isFrontMatter = OPENS_WITH_A_KEY.test(block);
    if (isFrontMatter && opened.endsWith(block))
      throw new UserError('Line 1: the front matter is never closed.', 'End it with a line of `---`.');
    return isFrontMatter ? readYaml(block, wanted) : {};
  };
  // Options also switch off gray-matter's cache, and its JavaScript engine would run the text.
  const { data, content } = matter(opened, { engines: { yaml, javascript: refuseCode } });
  if (!isFrontMatter) return none;
  const head = text.slice(0, text.length - content.length);
  return { data, body: content, lineCount: head.trimEnd().split('\n').length };
}

/** Front matter that belongs to other tools is left alone. */
export function settingsIn(data: Record<string, unknown>, warnings: string[]): WrittenSettings {
  for (const key of Object.keys(data).filter((name) => !SETTING_KEYS.includes(name) && name.length > 6)) {
    const meant = nearest(key.toLowerCase(), SETTING_KEYS);
    if (meant?.startsWith(key.slice(0, 3).toLowerCase()))
      warnings.push(`The front matter's "${key}" is ignored. Did you mean "${meant}"?`);
  }
  return Object.fromEntries(
    Object.entries(data).filter(([key, value]) => SETTING_KEYS.includes(key) && value !== null),
  );
}
