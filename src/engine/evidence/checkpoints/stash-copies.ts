import { join } from 'node:path';
import fs from 'fs-extra';
import { isFile, writeAtomic } from '../../../system/files.js';
import type { Git } from '../../../system/git/git.js';
import { hasObject } from '../../../system/git/history.js';
import type { Stash } from './checkpoint.js';

const packOf = (storeDir: string, { sha }: Pick<Stash, 'sha'>): string => join(storeDir, 'stashes', `${sha}.pack`);

/** Only the user's are. */
export const isStashKept = (storeDir: string, stash: Pick<Stash, 'sha'>): boolean => isFile(packOf(storeDir, stash));

/** Keeps what only that stash holds, since `git gc` may prune a dropped one at once. */
export async function keepStash(git: Git, storeDir: string, stash: Stash): Promise<void> {
  if (isStashKept(storeDir, stash)) return;
  const { stdout } = await git.query(
    ['pack-objects', '--revs', '--stdout', '--quiet'],
    `${stash.sha}\n^${stash.sha}^\n`,
  );
  writeAtomic(packOf(storeDir, stash), stdout);
}

/** Puts it on top of the list. False if the commit that it was made on is gone too. */
export async function restoreStash(git: Git, storeDir: string, stash: Stash): Promise<boolean> {
  const pack = packOf(storeDir, stash);
  if (!(await hasObject(git, stash.sha)) && isFile(pack))
    await git.ask(['unpack-objects', '-q'], fs.readFileSync(pack));
  return !(await git.attempt(['stash', 'store', '--quiet', '--message', stash.subject, stash.sha]));
}
