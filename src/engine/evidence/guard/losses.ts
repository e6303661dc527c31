// What uncommitted content is in one checkpoint, and no longer in the next.

import { join } from 'node:path';
import fs from 'fs-extra';
import { HOME_DIR } from '../../../job/layout.js';
import { isRebuildable } from '../../../system/file-kinds.js';
import { statOf } from '../../../system/files.js';
import { isSame, MODES } from '../../../system/git/entries.js';
import { committedChanges } from '../changes.js';
import { type Checkpoint, filesWhere, type LooseFile, NAMED_ONLY } from '../checkpoints/checkpoint.js';
import type { Workspace } from '../workspace.js';

export interface Loss {
  path: string;
  /** As it was. */
  file: LooseFile;
  /** `gone` is deleted, or back to what HEAD has. A file that is `moved` has its content at another path. */
  how: 'gone' | 'overwritten' | 'moved' | 'committed';
}

export const isJobFile = (path: string): boolean => path.split('/').includes(HOME_DIR);

/** The `.git` folder of the inner repository that a path is in. */
export const gitFolderOf = (path: string): string | undefined => /^(.*\/\.git)\//.exec(path)?.[1];

/** Leaves out what a build or an install writes again. */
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
    // Git rewrites its own files all the time.
    if (gitFolder) return fs.existsSync(join(top, gitFolder)) ? [] : { path, file, how: 'gone' };
    if (committed.get(path)?.to) return { path, file, how: 'committed' };
    if (!isThere) return { path, file, how: arrived.has(file.now?.id) && file.now?.id ? 'moved' : 'gone' };
    if (file.now?.mode === NAMED_ONLY.folder) return [];
    if (loose) return { path, file, how: 'overwritten' };
    // Otherwise it is only no longer listed, as when its folder has grown past the limit.
    return file.base ? { path, file, how: 'gone' } : [];
  });
}
