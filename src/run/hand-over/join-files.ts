import { BULLET } from '../../job/checkbox.js';
import { mergeFile } from '../../system/git/merge-file.js';
import type { JobFile, PackedJob } from './packed-job.js';

type Versions = Record<'base' | 'mine' | 'theirs', PackedJob['files']>;

const isSame = (a?: JobFile, b?: JobFile): boolean => (a && b ? a.bytes.equals(b.bytes) : a === b);

/** Returns the files to write or remove. If both machines changed the same lines, the remote's file is NAME.theirs. */
export async function joinFiles({ base, mine, theirs }: Versions): Promise<Map<string, JobFile | undefined>> {
  const changes = new Map<string, JobFile | undefined>();
  for (const path of new Set([...base.keys(), ...theirs.keys()])) {
    const [was, own, other] = [base.get(path), mine.get(path), theirs.get(path)];
    if (isSame(was, other) || isSame(own, other)) continue;
    if (isSame(was, own) || !own) changes.set(path, other);
    else if (other) {
      const bytes = was && (await joinText(was.bytes, own.bytes, other.bytes));
      changes.set(bytes ? path : `${path}.theirs`, { ...other, bytes: bytes ?? other.bytes });
    }
  }
  return changes;
}

const TASK = new RegExp(String.raw`^([ \t]*${BULLET}[ \t]+\[)(.)(\].*)$`, 'gm');

/** Gives each task the mark that `choose` returns. The key distinguishes tasks that have the same text. */
function marked(bytes: Buffer, choose: (key: string, mark: string) => string): Buffer {
  const seen = new Map<string, number>();
  const text = bytes.toString('latin1').replace(TASK, (_, before: string, mark: string, after: string) => {
    seen.set(after, (seen.get(after) ?? 0) + 1);
    return before + choose(`${seen.get(after)}${after}`, mark) + after;
  });
  return Buffer.from(text, 'latin1');
}

function apart(bytes: Buffer): { text: Buffer; marks: Map<string, string> } {
  const marks = new Map<string, string>();
  const text = marked(bytes, (key, mark) => {
    marks.set(key, mark);
    return ' ';
  });
  return { text, marks };
}

/** Ticks are merged separately from the text, because git treats a tick next to any other change as a conflict. */
async function joinText(was: Buffer, own: Buffer, other: Buffer): Promise<Buffer | undefined> {
  const [base, mine, theirs] = [apart(was), apart(own), apart(other)];
  const text = await mergeFile({ old: base.text, current: mine.text, next: theirs.text });
  const markOf = (key: string): string => {
    const mark = mine.marks.get(key);
    return (mark === base.marks.get(key) ? theirs.marks.get(key) : mark) ?? theirs.marks.get(key) ?? mark ?? ' ';
  };
  return text && marked(text, markOf);
}
