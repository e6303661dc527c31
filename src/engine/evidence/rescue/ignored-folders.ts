// A checkpoint only names the user's ignored folders. What comes out of them is the user's all the same.

import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { readOriginal } from '../../../job/seal/originals.js';
import { NEVER_WALKED, statOf } from '../../../system/files.js';
import { isBlob, readBlobs } from '../../../system/git/entries.js';
import type { History } from '../../../system/git/history.js';
import { changesIn } from '../../../system/git/history.js';
import type { Checkpoint } from '../checkpoints/checkpoint.js';
import { filesWhere, NAMED_ONLY } from '../checkpoints/checkpoint.js';
import { KEEP_LIMITS } from '../checkpoints/keeper.js';
import { isRebuildable } from '../file-kinds.js';
import type { Workspace } from '../workspace.js';

/** The file system's clock lags behind ours by a tick. */
const CLOCK_SLACK_MS = 50;
/** Smaller files are alike by chance. */
export const SMALLEST_COPY_BYTES = 8;
/** More than this is a data set, which would be slow to look through. */
const MOST_SEARCHED = 5000;
const BATCH = 50;

export function wasThereBefore(path: string, time: number): boolean {
  const { birthtimeMs = 0, ctimeMs = 0 } = statOf(path) ?? {};
  return (birthtimeMs || ctimeMs) < time - CLOCK_SLACK_MS;
}

/** Not those that a command can make again. */
export function usersFolders(top: string, checkpoint: Checkpoint): string[] {
  return filesWhere(
    checkpoint,
    ({ now, owner }, path) => now?.mode === NAMED_ONLY.folder && owner === 'user' && !isRebuildable(top, path),
  ).map(([path]) => path);
}

const listings = new Map<string, Map<number, string[]>>();

function filesBySize(dir: string): Map<number, string[]> {
  const known = listings.get(dir);
  if (known) return known;
  const bySize = new Map<number, string[]>();
  for (const path of globSync('**', {
    cwd: dir,
    dot: true,
    absolute: true,
    deep: 4,
    ignore: NEVER_WALKED,
    followSymbolicLinks: false,
  }).slice(0, MOST_SEARCHED)) {
    const size = statOf(path)?.size ?? 0;
    bySize.set(size, [...(bySize.get(size) ?? []).slice(0, 20), path]);
  }
  listings.set(dir, bySize);
  return bySize;
}

export interface Origins {
  top: string;
  before: Checkpoint;
  after: Checkpoint;
  /** When the job began. */
  since: number;
}

/** Tells whether a file that is new to git was in one of those folders, or is a copy of one that is. */
export function fromIgnoredFolder({ top, before, after, since }: Origins): (path: string) => boolean {
  const folders = usersFolders(top, before);
  // While git still ignores a folder, a new file in it is the agent's. Once it does not, all in it is in danger.
  const isUsers = (folder: string, path: string): boolean => !after.files.has(folder) || wasThereBefore(path, since);
  const isCopy = (path: string): boolean => {
    const size = statOf(path)?.size ?? 0;
    if (size < SMALLEST_COPY_BYTES || size > KEEP_LIMITS.ignoredFile) return false;
    const twinsIn = (folder: string): string[] => filesBySize(join(top, folder)).get(size) ?? [];
    const twins = folders.flatMap((folder) => twinsIn(folder).filter((twin) => isUsers(folder, twin)));
    return twins.some((twin) => readOriginal(twin)?.bytes.equals(readOriginal(path)?.bytes ?? Buffer.of()));
  };
  return (path) => {
    const folder = folders.find((one) => path.startsWith(one));
    if (folder) return isUsers(folder, join(top, path));
    return folders.length > 0 && isCopy(join(top, path));
  };
}

/** Keeps the files of those folders that a step has committed, since taking that commit back would delete them. */
export async function keepCommittedFromFolders(
  workspace: Workspace,
  origins: Origins,
  history: History,
): Promise<void> {
  const { before, after } = origins;
  const folders = usersFolders(workspace.top, before);
  const isTheirs = fromIgnoredFolder(origins);
  const added = changesIn(history.commits).filter(
    ({ path, from, to }) => !from && isBlob(to) && folders.some((folder) => path.startsWith(folder)) && isTheirs(path),
  );
  if (added.length === 0 || !workspace.repository || !after.head) return;
  const swept = new Map(after.swept);
  const { repository } = workspace;
  await workspace.adopt(async (store) => {
    for (let at = 0; at < added.length; at += BATCH) {
      const batch = added
        .slice(at, at + BATCH)
        .filter(({ path }) => (statOf(join(workspace.top, path))?.size ?? 0) <= KEEP_LIMITS.ignoredFile);
      const blobs = await readBlobs(
        repository,
        batch.map(({ to }) => to?.id ?? ''),
      );
      for (const { path, to } of batch) {
        const now = { mode: to?.mode ?? '', id: await store.add(blobs.get(to?.id ?? '') ?? Buffer.of()) };
        swept.set(path, { now, owner: 'user', isIgnored: true, sweptIn: after.head ?? '' });
      }
    }
    return { ...after, swept };
  });
}
