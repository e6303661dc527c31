// The three-way merge of one file, used by plan updates, pulled jobs and reverts.

import { join } from 'node:path';
import fs from 'fs-extra';
import { inScratchDir } from './entries.js';
import { Git } from './git.js';

/** `current` and `next` were both made by editing `old`. */
type Versions<Content> = Record<'old' | 'current' | 'next', Content>;

function merge({ old, current, next }: Versions<Buffer | string>, ...flags: string[]): ReturnType<Git['query']> {
  return inScratchDir((dir) => {
    for (const [name, content] of Object.entries({ old, current, next })) fs.writeFileSync(join(dir, name), content);
    // An exit code below 128 is the number of conflicts.
    const args = ['merge-file', '--stdout', ...flags, 'current', 'old', 'next'];
    return new Git(dir).query(args, undefined, (exitCode) => exitCode < 128);
  });
}

/** Combines both sets of edits. Returns undefined if they conflict, or if the file is binary. */
export async function mergeFile(versions: Versions<Buffer>): Promise<Buffer | undefined> {
  if (Object.values(versions).some((bytes) => bytes.includes(0))) return undefined;
  const { exitCode, stdout } = await merge(versions);
  return exitCode === 0 ? stdout : undefined;
}

/** Combines both sets of edits. Where they conflict, both versions of the lines are kept. */
export async function mergeText({ old, current, next }: Versions<string>): Promise<string> {
  if (old === next || current === next) return current;
  if (current === old) return next;
  return (await merge({ old, current, next }, '--union')).stdout.toString();
}
