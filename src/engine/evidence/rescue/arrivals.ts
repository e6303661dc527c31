// A file that changed across a turn can still be the user's: moved, copied, un-ignored or taken out of a stash.

import { basename, join } from 'node:path';
import fs from 'fs-extra';
import { statOf } from '../../../system/files.js';
import { type Change, changesBetween, checkedOutBytes, isPlainFile, isSame } from '../../../system/git/entries.js';
import type { Git } from '../../../system/git/git.js';
import { hasObject } from '../../../system/git/history.js';
import { allChanges, committedChanges, findMoves } from '../changes.js';
import { type Checkpoint, filesWhere, isKept, type LooseFile, NAMED_ONLY } from '../checkpoints/checkpoint.js';
import type { Workspace } from '../workspace.js';
import { usersFilesBefore } from './files.js';
import { hasAnyOfYourLines, keepsYourLines } from './lines.js';
import type { FinishedStep } from './step.js';

/** Smaller files are alike by chance. */
const SMALLEST_COPY_BYTES = 8;
/** The file system's clock lags behind ours by a tick. */
const CLOCK_SLACK_MS = 50;

export function wasThereBefore(path: string, time: number): boolean {
  const { birthtimeMs = time, ctimeMs = time } = statOf(path) ?? {};
  return (birthtimeMs || ctimeMs) < time - CLOCK_SLACK_MS;
}

/** The ignored folders that belong to `owner`. */
export const foldersOf = (checkpoint: Checkpoint, owner: LooseFile['owner']): string[] =>
  filesWhere(checkpoint, (file) => file.now?.mode === NAMED_ONLY.folder && file.owner === owner).map(([path]) => path);

export async function findUsersArrivals(
  workspace: Workspace,
  step: FinishedStep,
  after: Checkpoint,
): Promise<string[]> {
  const { before } = step;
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
  const own = [...foldersOf(before, 'agent'), ...foldersOf(before, 'by-product')];
  const old = arrived.filter(
    (path) => wasThereBefore(absolute(path), before.time) && !own.some((folder) => path.startsWith(folder)),
  );
  const vanished = usersFilesBefore(step, (_, path) => !after.files.get(path)?.now);
  if (old.length > 0 || (arrived.length > 0 && vanished.size > 0)) {
    const sources = await workspace.sources();
    const isIntact = await hasObject(sources.store, before.id);
    const committed = await committedChanges(sources, before, after);
    const moves = isIntact ? await findMoves(sources, allChanges(before, after, committed)) : new Map<string, string>();
    // A tracked file that was moved may have been edited past what git takes for a rename.
    const renamed = new Set(
      filesWhere(after, ({ now, base, owner }) => base && !now && owner !== 'user').map(([path]) => basename(path)),
    );
    // One that HEAD had is old too, when a reset makes it uncommitted.
    found.push(...old.filter((path) => !moves.has(path) && !committed.has(path) && !renamed.has(basename(path))));
    found.push(...arrived.filter((path) => vanished.has(moves.get(path) ?? '')));
  }
  return [...found, ...(await findStashed(workspace, before, new Map(changed)))];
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
  { stashes }: Checkpoint,
  changed: ReadonlyMap<string, LooseFile>,
): Promise<string[]> {
  const found: string[] = [];
  for (const { sha, owner } of stashes) {
    if (!repository || owner !== 'user') continue;
    for (const { path, from, to } of await changesOfStash(repository, sha)) {
      const file = changed.get(path);
      if (!isPlainFile(to) || !isPlainFile(file?.now)) continue;
      const read = async (entry: Change['from']): Promise<Buffer> =>
        isPlainFile(entry) ? checkedOutBytes(repository, path, entry) : Buffer.of();
      const versions = { base: await read(from), yours: await read(to), now: fs.readFileSync(join(top, path)) };
      const isNew = !keepsYourLines({ ...versions, now: await read(file.base) });
      if (isNew && keepsYourLines(versions) && hasAnyOfYourLines(versions)) found.push(path);
    }
  }
  return found;
}
