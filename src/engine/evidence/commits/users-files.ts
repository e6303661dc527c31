// Remembers the content of the user's uncommitted work, so that no copy of that work enters the job's commits.

import type { Exposed } from '../../../job/journal/events.js';
import { isRebuildable } from '../../../system/file-kinds.js';
import { idOf } from '../../../system/git/branches.js';
import { changesBetween, filesIn, readBlobs } from '../../../system/git/entries.js';
import type { Git } from '../../../system/git/git.js';
import { hasObject } from '../../../system/git/history.js';
import { type Checkpoint, isKept, usersFoldersIn } from '../checkpoints/checkpoint.js';

/** Smaller files can be identical by chance. */
const SMALLEST_COMPARED_BYTES = 8;

type Whose = Extract<Exposed['why'], 'ignored' | 'yours'>;

export class UsersFiles {
  /** Keyed by git's object id. */
  private readonly contents = new Map<string, Whose>();
  private readonly stashes = new Set<string>();

  /** Remembers the files and stashes in a checkpoint of the user's checkout. */
  async learn(checkpoint: Checkpoint, top: string, git: Git | undefined): Promise<void> {
    for (const [path, file] of checkpoint.files)
      if (file.owner === 'user' && !file.isMixed && isKept(file) && !this.contents.has(file.now.id))
        if (!file.isIgnored || !isRebuildable(top, path))
          this.contents.set(file.now.id, file.isIgnored ? 'ignored' : 'yours');
    // All worktrees share one stash list, so `git stash pop` can bring the user's work into the agent's worktree.
    for (const { sha, owner, inside } of checkpoint.stashes) {
      if (!git || inside || owner !== 'user' || this.stashes.has(sha) || !(await hasObject(git, sha))) continue;
      this.stashes.add(sha);
      for (const { to } of await changesBetween(git, `${sha}^`, sha)) if (to) this.contents.set(to.id, 'yours');
      // A stash's third parent holds its untracked files.
      for (const { id } of (await filesIn(git, await idOf(git, `${sha}^3`))).values()) this.contents.set(id, 'yours');
    }
  }

  /** Picks the versions that are the user's work. `git` has their blobs, and `before` describes their workspace. */
  async among(
    versions: readonly { path: string; id: string }[],
    git: Git,
    before: Checkpoint,
    repository: Git = git,
  ): Promise<Exposed[]> {
    const folders = usersFoldersIn(before);
    const byPath = versions.flatMap(({ path, id }): Exposed | [] => {
      const file = before.files.get(path) ?? folders.find(([folder]) => path.startsWith(folder))?.[1];
      return file?.owner === 'user' && !file.base ? { path, id, why: file.isIgnored ? 'ignored' : 'yours' } : [];
    });
    const suspects = versions.filter(({ id }) => this.contents.has(id));
    if (suspects.length === 0) return byPath;
    const ids = suspects.map(({ id }) => id);
    const blobs = await readBlobs(git, ids);
    const head = before.head && (await hasObject(repository, before.head)) ? before.head : undefined;
    const committed = new Set([...(await filesIn(repository, head)).values()].map(({ id }) => id));
    const copies = suspects.flatMap(({ path, id }): Exposed | [] =>
      (blobs.get(id)?.length ?? 0) >= SMALLEST_COMPARED_BYTES && !committed.has(id)
        ? { path, id, why: this.contents.get(id) ?? 'yours' }
        : [],
    );
    return [...copies, ...byPath];
  }
}
