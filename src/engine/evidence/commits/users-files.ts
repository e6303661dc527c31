// Remembers the content of the user's uncommitted work, so that no copy of that work enters the job's commits.

import type { Exposed } from '../../../job/journal/events.js';
import { isRebuildable } from '../../../system/file-kinds.js';
import { idOf } from '../../../system/git/branches.js';
import { changesBetween, filesIn } from '../../../system/git/entries.js';
import type { Git } from '../../../system/git/git.js';
import { hasObject } from '../../../system/git/history.js';
import { type Checkpoint, isKept } from '../checkpoints/checkpoint.js';

export class UsersFiles {
  /** Keyed by git's object id. */
  readonly contents = new Map<string, Extract<Exposed['why'], 'ignored' | 'yours'>>();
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
}
