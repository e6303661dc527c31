import { estimateTokens, sum } from './tokens.js';

/** Lines count from 1, and both ends are included. */
export type LineRange = { start: number; end: number };

export interface TrackedFile {
  path: string;
  content: string;
  estimatedTokens: number;
  lastAccessed: number;
  /** Set if `content` is only a part of the file. */
  lineRange?: LineRange;
}

export interface FileView {
  content: string;
  truncated: boolean;
  totalLines?: number;
  lineRange?: LineRange;
}

/** A short file is returned whole. A long file gives the numbered lines of `range` that fit, and how to read more. */
export function viewOf(content: string, most: number, range?: LineRange): FileView {
  const lines = content.split('\n');
  const totalLines = lines.length;
  if (content.length <= most) return { content, truncated: false, totalLines, lineRange: range };
  const start = Math.max(1, range?.start ?? 1);
  const wanted = lines
    .slice(start - 1, range?.end)
    .map((line, index) => `${start + index}: ${line}`)
    .join('\n');
  if (wanted.length <= most) {
    const end = Math.min(range?.end ?? totalLines, totalLines);
    return { content: wanted, truncated: false, totalLines, lineRange: { start, end } };
  }
  const lastBreak = wanted.lastIndexOf('\n', most);
  const shown = wanted.slice(0, lastBreak > 0 ? lastBreak : most);
  const end = start + shown.split('\n').length - 1;
  const note = `This is cut at line ${end} of ${totalLines}. Give a lineRange to read more.`;
  return { content: `${shown}\n\n${note}`, truncated: true, totalLines, lineRange: { start, end } };
}

/** The files that were used last, within a budget of tokens. */
export class TrackedFiles {
  /** The least recently used file comes first. `lastAccessed` is too coarse to give that order. */
  readonly byPath = new Map<string, TrackedFile>();

  constructor(private readonly budget: number) {}

  get tokens(): number {
    return sum([...this.byPath.values()].map(({ estimatedTokens }) => estimatedTokens));
  }

  keep(path: string, content: string, lineRange?: LineRange): void {
    this.byPath.delete(path);
    this.byPath.set(path, {
      path,
      content,
      lineRange,
      estimatedTokens: estimateTokens(content),
      lastAccessed: Date.now(),
    });
    for (const oldest of this.byPath.keys()) {
      if (oldest === path || this.tokens <= this.budget) return;
      this.byPath.delete(oldest);
    }
  }
}
