// Undoes what a turn did to sealed and protected files.

import { join } from 'node:path';
import fs from 'fs-extra';
import type { JobPlace } from '../../job/job.js';
import type { Recorder, Reporter } from '../../job/journal/recorder.js';
import { JOB_FILE, setAsideDir } from '../../job/layout.js';
import { fingerprintOf, type Original, readOriginal, writeOriginal } from '../../job/seal/originals.js';
import { protectedBy } from '../../job/seal/protect.js';
import type { Seal, SealedTurn } from '../../job/seal/seal.js';
import { isFile } from '../../system/files.js';
import { checkedOutBytes, isBlob, readBlobs } from '../../system/git/entries.js';
import { hasObject } from '../../system/git/history.js';
import { isInside, posixRelative } from '../../system/paths.js';
import { plural } from '../../system/text.js';
import type { StepContext } from '../context.js';
import { allChanges, committedChanges } from '../evidence/changes.js';
import { type Checkpoint, NAMED_ONLY } from '../evidence/checkpoints/checkpoint.js';
import { diskModeOf } from '../evidence/guard/copies.js';

export interface Unsealed {
  /** Absolute paths of the edits that were put back. */
  putBack: string[];
  hasDeletedJob: boolean;
}

/** Saves each edit under `logs/`, and puts the original back. */
function putBackEdits(
  job: JobPlace,
  recorder: Reporter,
  { turn, workDir }: SealedTurn,
  originals: ReadonlyMap<string, Original | undefined>,
): string[] {
  const edits = [...originals].map(([path, original]) => {
    const restored = fingerprintOf(original);
    if (!isFile(path)) return { path, restored };
    const savedAs = `${setAsideDir(turn)}/${posixRelative(isInside(job.dir, path) ? job.dir : workDir, path).replaceAll('../', '')}`;
    fs.copySync(path, join(job.dir, savedAs), { dereference: true });
    return { path, savedAs, restored };
  });
  // Recorded first, so that a crash from here on cannot lose the report.
  if (edits.length > 0) recorder.emit({ type: 'edits-put-back', turn, edits });
  for (const [path, original] of originals) writeOriginal(path, original);
  return [...originals.keys()];
}

/** Restores the job's sealed files after a turn. With `accept`, edits stay and only deleted files come back. */
export function restoreSealed(job: JobPlace, recorder: Recorder, seal: Seal, accept = false): Unsealed {
  const deleted = seal.restoreDeleted();
  recorder.restoreJournal();
  if (deleted.length > 0)
    recorder.report(`Turn ${seal.sealed.turn} deleted ${plural(deleted.length, 'file')} of the job; all are restored.`);
  const putBack = accept ? [] : putBackEdits(job, recorder, seal.sealed, seal.edits());
  return { putBack, hasDeletedJob: deleted.includes(join(job.dir, JOB_FILE)) };
}

/**
 * Implements `--protect`: each matching file that changed between the checkpoints goes back to its `before` version.
 */
export async function restoreProtected(
  { job, workspace, recorder }: StepContext,
  sealed: SealedTurn,
  before: Checkpoint,
  after: Checkpoint,
): Promise<string[]> {
  if (sealed.protect.length === 0) return [];
  const isProtected = protectedBy(sealed.protect, workspace.top, workspace.dir);
  const store = workspace.store.git;
  const canRead = await hasObject(store, before.id);
  const changes = allChanges(before, after, await committedChanges(workspace, before, after));
  const originals = new Map<string, Original | undefined>();
  for (const { path, from, to, inside } of changes.filter((change) => isProtected(change.path))) {
    const [loose, target] = [before.files.get(path), join(workspace.top, path)];
    if (!canRead || from?.mode === NAMED_ONLY.unkept)
      recorder.report(
        `Turn ${sealed.turn} changed the protected ${path}, and no checkpoint has the old version. Check the file yourself.`,
      );
    else if (!from && (to?.mode === NAMED_ONLY.unkept || isBlob(to))) originals.set(target, undefined);
    else if (isBlob(from)) {
      const bytes = loose
        ? ((await readBlobs(store, [from.id])).get(from.id) as Buffer)
        : await checkedOutBytes(workspace.gitOf({ inside }), inside ? path.slice(inside.length + 1) : path, from);
      const mode = diskModeOf(from, loose?.permissions);
      if (fingerprintOf({ bytes, mode }) !== fingerprintOf(readOriginal(target)))
        originals.set(target, { bytes, mode });
    }
  }
  return putBackEdits(job, recorder, sealed, originals);
}

/** Implements `--accept-edits`: reapplies the edits that were last put back, unless a file has changed again since. */
export function acceptEdits(job: JobPlace, recorder: Recorder): void {
  const edits = [...recorder.state.setAside.values()];
  const latest = Math.max(...edits.map(({ turn }) => turn));
  const paths = edits.flatMap(({ turn, path, savedAs, restored }) => {
    const saved = savedAs && join(job.dir, savedAs);
    if (turn !== latest || fingerprintOf(readOriginal(path)) !== restored || (saved && !isFile(saved))) return [];
    if (saved) fs.copySync(saved, path);
    else fs.removeSync(path);
    return path;
  });
  if (paths.length > 0) recorder.emit({ type: 'edits-accepted', paths });
}
