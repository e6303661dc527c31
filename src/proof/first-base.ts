// Builds a base commit for work that began before the project's first commit.

import { filesWhere, isKept, isWork } from '../engine/evidence/checkpoints/checkpoint.js';
import type { Workspace } from '../engine/evidence/workspace.js';
import { type Entry, filesIn, readBlobs, stage, writeBlob } from '../system/git/entries.js';
import { hasObject } from '../system/git/history.js';
import { commitOnTop } from '../system/git/revert.js';

/** Commits, on no branch, the files of `tip` that the user had at the checkpoint. Those are not the agent's work. */
export async function usersFilesAt(
  workspace: Pick<Workspace, 'repository' | 'load' | 'store'>,
  checkpointId: string,
  tip: string,
): Promise<string | undefined> {
  const { repository } = workspace;
  const checkpoint = await workspace.load(checkpointId);
  if (!checkpoint || !repository || !(await hasObject(repository, tip))) return undefined;
  const committed = await filesIn(repository, tip);
  const entries = new Map<string, Entry>();
  for (const [path, file] of filesWhere(checkpoint, ({ owner }, name) => owner === 'user' && committed.has(name))) {
    if (!isWork(file) || !isKept(file)) continue;
    const { id, mode } = file.now;
    const older = id !== committed.get(path)?.id && (await readBlobs(workspace.store.git, [id])).get(id);
    if (older !== undefined) entries.set(path, { mode, id: older ? await writeBlob(repository, older, path) : id });
  }
  if (entries.size === 0) return undefined;
  return commitOnTop(repository, undefined, { message: 'Before the job', edit: (index) => stage(index, entries) });
}
