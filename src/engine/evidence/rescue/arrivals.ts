// A file that changed across a turn can still be the user's: moved, copied, un-ignored or taken out of a stash.

import { join } from 'node:path';
import fs from 'fs-extra';
import { statOf } from '../../../system/files.js';
import { type Change, changesBetween, checkedOutBytes, isPlainFile, isSame } from '../../../system/git/entries.js';
import type { Git } from '../../../system/git/git.js';
import { hasObject } from '../../../system/git/history.js';
import { allChanges, committedChanges, findMoves } from '../changes.js';
import { filesWhere, isKept, type LooseFile, NAMED_ONLY } from '../checkpoints/checkpoint.js';
import type { Workspace } from '../workspace.js';
import { usersFilesBefore } from './files.js';
import type { Origins } from './ignored-folders.js';
import { fromIgnoredFolder, SMALLEST_COPY_BYTES, usersFolders, wasThereBefore } from './ignored-folders.js';
import { addedLines, hasAnyOfYourLines, keepsYourLines } from './lines.js';
import type { FinishedStep } from './step.js';

/** A stash that adds less than this shares it with the agent's work by chance. */
const TELLING_LENGTH = 40;

export async function findUsersArrivals(workspace: Workspace, step: FinishedStep, origins: Origins): Promise<string[]> {
  const { before, after } = origins;
  const changed = filesWhere(
    after,
    (file, path) => file.owner !== 'user' && file.now && !isSame(before.files.get(path)?.now ?? file.base, file.now),
  );
  if (changed.length === 0) return [];
  const absolute = (path: string): string => join(workspace.top, path);
  const newIds = new Set(changed.map(([, { now }]) => now?.id));
  const originals = usersFilesBefore(step, ({ now, staged }) => newIds.has(now?.id) || newIds.has(staged?.id));
  const ids = new Set(
    [...originals.values(), ...before.swept.values()].flatMap((file) =>
      isKept(file) ? [file.now.id, file.staged?.id] : [],
    ),
  );
  const found = changed.flatMap(([path, { now }]) =>
    ids.has(now?.id) && (statOf(absolute(path))?.size ?? 0) >= SMALLEST_COPY_BYTES ? path : [],
  );

  const arrived = changed.flatMap(([path, { base }]) => (base || before.files.has(path) ? [] : path));
  found.push(...arrived.filter(fromIgnoredFolder(origins)));
  // A file that is new here and yet old was moved, and only one from such a folder would have left no trace.
  const own = filesWhere(before, ({ now, owner }) => now?.mode === NAMED_ONLY.folder && owner !== 'user');
  const mayBeMoved = (path: string): boolean =>
    wasThereBefore(absolute(path), before.time) && !own.some(([folder]) => path.startsWith(folder));
  const old = usersFolders(workspace.top, before).length > 0 ? arrived.filter(mayBeMoved) : [];
  const vanished = usersFilesBefore(step, (_, path) => !after.files.get(path)?.now);
  if (old.length > 0 || (arrived.length > 0 && vanished.size > 0)) {
    const sources = await workspace.sources();
    const isIntact = await hasObject(sources.store, before.id);
    const committed = await committedChanges(sources, before, after);
    const changes = allChanges(before, after, committed);
    const moves = isIntact ? await findMoves(sources, changes) : new Map<string, string>();
    // A file may also have been moved and then edited past what git takes for a rename.
    const origin = new Set(moves.values());
    const hasOtherOrigin = changes.some(
      ({ path, to }) => !to && !origin.has(path) && !vanished.has(path) && !path.endsWith('/'),
    );
    // One that HEAD had is old too, when a reset makes it uncommitted.
    if (!hasOtherOrigin) found.push(...old.filter((path) => !moves.has(path) && !committed.has(path)));
    found.push(...arrived.filter((path) => vanished.has(moves.get(path) ?? '')));
  }
  return [...found, ...(await findStashed(workspace, origins, new Map(changed)))];
}

const stashChanges = new Map<string, Change[]>();

async function changesOfStash(git: Git, sha: string): Promise<Change[]> {
  const known = stashChanges.get(sha);
  if (known) return known;
  if (!(await hasObject(git, sha))) return [];
  const untracked = await git.find(['rev-parse', '--quiet', '--verify', `${sha}^3`]);
  const changes = [
    ...(await changesBetween(git, `${sha}^`, sha)),
    ...(await changesBetween(git, undefined, untracked)),
  ];
  stashChanges.set(sha, changes);
  return changes;
}

async function findStashed(
  { repository, top }: Workspace,
  { before, after }: Origins,
  changed: ReadonlyMap<string, LooseFile>,
): Promise<string[]> {
  const found: string[] = [];
  for (const { sha, owner, inside } of before.stashes) {
    if (!repository || owner !== 'user' || inside) continue;
    const wasPopped = !after.stashes.some((stash) => stash.sha === sha);
    for (const { path, from, to } of await changesOfStash(repository, sha)) {
      const file = changed.get(path);
      if (!isPlainFile(to) || !isPlainFile(file?.now)) continue;
      const read = async (entry: Change['from']): Promise<Buffer> =>
        isPlainFile(entry) ? checkedOutBytes(repository, path, entry) : Buffer.of();
      const versions = { base: await read(from), yours: await read(to), now: fs.readFileSync(join(top, path)) };
      const isNew = !keepsYourLines({ ...versions, now: await read(file.base) });
      const isTelling =
        wasPopped || versions.now.equals(versions.yours) || addedLines(versions).join('').length >= TELLING_LENGTH;
      if (isNew && isTelling && keepsYourLines(versions) && hasAnyOfYourLines(versions)) found.push(path);
    }
  }
  return found;
}
