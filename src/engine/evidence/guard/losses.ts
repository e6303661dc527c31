// Finds uncommitted content that one checkpoint has and the next checkpoint lacks.

import { join } from 'node:path';
import fs from 'fs-extra';
import { HOME_DIR } from '../../../job/layout.js';
import { isRebuildable } from '../../../system/file-kinds.js';
import { statOf } from '../../../system/files.js';
import { isSame, MODES } from '../../../system/git/entries.js';
import { committedChanges } from '../changes.js';
import { type Checkpoint, filesWhere, NAMED_ONLY } from '../checkpoints/checkpoint.js';
import type { Workspace } from '../workspace.js';
import type { Version } from './copies.js';

/** A file as it was before the loss. */
export interface Loss extends Version {
  /** `gone` means deleted or reset to HEAD. `moved` means that the content is now at another path. */
  how: 'gone' | 'overwritten' | 'moved' | 'committed';
}

export const isJobFile = (path: string): boolean => path.split('/').includes(HOME_DIR);

/** Returns the inner repository's `.git` folder if the path is inside such a folder. */
export const gitFolderOf = (path: string): string | undefined => /^(.*\/\.git)\//.exec(path)?.[1];

/** Files that a build or an install can write again do not count as losses. */
export async function lossesBetween(workspace: Workspace, before: Checkpoint, after: Checkpoint): Promise<Loss[]> {
  const { top } = workspace;
  const changed = filesWhere(
    before,
    ({ now, base }, path) =>
      now &&
      now.mode !== MODES.repository &&
      !isSame(after.files.get(path)?.now, now) &&
      (base || !isRebuildable(top, path)),
  ).filter(([path, file]) => !(file.isIgnored && path.endsWith('.log') && statOf(join(top, path))));
  if (changed.length === 0) return [];
  const committed = await committedChanges(workspace, before, after);
  const arrived = new Set([
    ...filesWhere(after, (_, path) => !before.files.has(path)).map(([, { now }]) => now?.id),
    ...[...committed.values()].map(({ to }) => to?.id),
  ]);
  return changed.flatMap(([path, file]): Loss | [] => {
    const [isThere, loose, gitFolder] = [statOf(join(top, path)), after.files.get(path), gitFolderOf(path)];
    // Git rewrites the files in `.git` all the time, so only the loss of the whole folder counts.
    if (gitFolder) return fs.existsSync(join(top, gitFolder)) ? [] : { ...file, path, how: 'gone' };
    if (committed.get(path)?.to) return { ...file, path, how: 'committed' };
    if (!isThere) return { ...file, path, how: arrived.has(file.now?.id) && file.now?.id ? 'moved' : 'gone' };
    if (file.now?.mode === NAMED_ONLY.folder) return [];
    if (loose) return { ...file, path, how: 'overwritten' };
    // An untracked file that still exists has only left the listing, as when its folder grew past the limit.
    return file.base ? { ...file, path, how: 'gone' } : [];
  });
}
