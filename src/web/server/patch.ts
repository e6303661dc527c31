// Turns the text of `git diff` into files and lines.

import parseDiff from 'parse-diff';
import { clip } from '../../system/text.js';

const LONGEST_LINE = 10_000;

export interface DiffLine {
  kind: 'add' | 'del' | 'normal' | 'hunk';
  text: string;
  old?: number;
  new?: number;
}

export interface DiffFile {
  path: string;
  /** Where a renamed file was. */
  from?: string;
  change: 'new' | 'deleted' | 'renamed' | 'changed' | 'as committed';
  /** Says what changed where lines cannot show it. */
  caption?: string;
  added: number;
  removed: number;
  isTest?: boolean;
  lines: DiffLine[];
}

function lineOf(change: parseDiff.Change): DiffLine {
  const text = clip(change.content.slice(1), LONGEST_LINE);
  if (change.content.startsWith('\\')) return { kind: 'hunk', text };
  if (change.type === 'normal') return { kind: 'normal', text, old: change.ln1, new: change.ln2 };
  return { kind: change.type, text, [change.type === 'add' ? 'new' : 'old']: change.ln };
}

const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

/** Git writes a name with unusual characters as a C string. */
function unquoted(name: string): string {
  if (!name.startsWith('"')) return name;
  return name
    .slice(1, -1)
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
    );
}

function captionOf(section: string, { change, lines }: Pick<DiffFile, 'change' | 'lines'>): string | undefined {
  const [, oldMode, newMode] = /\nold mode (\d+)\nnew mode (\d+)/.exec(section) ?? [];
  if (section.includes('\nBinary files ')) return `A ${change} binary file.`;
  if (oldMode) return `Its mode changed from ${oldMode} to ${newMode}.`;
  if (lines.length > 0) return undefined;
  return change === 'renamed' ? 'Only its name has changed.' : `A ${change} empty file.`;
}

/** The names are read here, since parse-diff garbles unusual names and knows nothing of renames. */
export function filesOf(patch: string): DiffFile[] {
  const [, ...sections] = `\n${patch}`.split('\ndiff --git ');
  return sections.flatMap((section) => {
    const [from, to] = /\nrename from ([^\n]+)\nrename to ([^\n]+)/.exec(section)?.slice(1).map(unquoted) ?? [];
    // Without a rename, the first line has the same name twice.
    const names = section.split('\n', 1)[0] ?? '';
    const path = to ?? unquoted(names.slice((names.length + 1) / 2)).slice('b/'.length);
    return parseDiff(`diff --git ${section}`).map((file): DiffFile => {
      const change = file.new ? 'new' : file.deleted ? 'deleted' : from ? 'renamed' : 'changed';
      const lines = file.chunks.flatMap(({ content, changes }): DiffLine[] => [
        { kind: 'hunk', text: content },
        ...changes.map(lineOf),
      ]);
      const caption = captionOf(section, { change, lines });
      return { path, from, change, caption, added: file.additions, removed: file.deletions, lines };
    });
  });
}
