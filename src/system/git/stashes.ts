import { join } from 'node:path';
import fs from 'fs-extra';
import { isFile, writeAtomic } from '../files.js';
import { oneLine } from '../text.js';
import { headOf } from './branches.js';
import { STAGE_FROM_DISK } from './entries.js';
import { type Git, joinZ } from './git.js';
import { hasObject } from './history.js';
import { commitOnTop } from './revert.js';

export interface StashEntry {
  sha: string;
  subject: string;
}

/** Lists the stashes, newest first. */
export async function listStashes(git: Git): Promise<StashEntry[]> {
  const listing = await git.ask(['stash', 'list', '--no-show-signature', '--format=%H %gs']);
  return [...listing.matchAll(/^(\w+) (.*)$/gm)].map(([, sha = '', subject = '']) => ({ sha, subject }));
}

const packOf = (storeDir: string, { sha }: StashEntry): string => join(storeDir, 'stashes', `${sha}.pack`);

export const isStashKept = (storeDir: string, stash: StashEntry): boolean => isFile(packOf(storeDir, stash));

/** Saves the objects that only this stash holds, because `git gc` may prune a dropped stash at once. */
export async function keepStash(git: Git, storeDir: string, stash: StashEntry): Promise<void> {
  if (isStashKept(storeDir, stash)) return;
  const { stdout } = await git.query(
    ['pack-objects', '--revs', '--stdout', '--quiet'],
    `${stash.sha}\n^${stash.sha}^\n`,
  );
  writeAtomic(packOf(storeDir, stash), stdout);
}

/** Puts a stash back on top of the list. Returns false if the commit that the stash was made on is gone too. */
export async function restoreStash(git: Git, storeDir: string, stash: StashEntry): Promise<boolean> {
  const pack = packOf(storeDir, stash);
  if (!(await hasObject(git, stash.sha)) && isFile(pack))
    await git.ask(['unpack-objects', '-q'], fs.readFileSync(pack));
  return !(await git.attempt(['stash', 'store', '--quiet', '--message', stash.subject, stash.sha]));
}

/** Moves uncommitted changes to `paths` into a commit on no branch, and takes them out of the work tree. */
export async function shelve(git: Git, paths: readonly string[], what: string): Promise<string | undefined> {
  const head = await headOf(git);
  if (!head) return undefined;
  const add = (index: Git): Promise<string> => index.ask(STAGE_FROM_DISK, joinZ(paths));
  const commit = await commitOnTop(git, head, { message: `Half-done work on: ${oneLine(what)}`, edit: add });
  await git.ask(['update-ref', `refs/ralphss/shelved/${commit}`, commit]);
  await add(git);
  await git.perform(['read-tree', '-m', '-u', commit, head]);
  return commit;
}
