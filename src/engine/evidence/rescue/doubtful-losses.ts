// Losses that may be nobody's fault, or the user's own doing. They get a copy and a word, and nothing is put back.

import { join } from 'node:path';
import { HOME_DIR } from '../../../job/layout.js';
import { readOriginal } from '../../../job/seal/originals.js';
import { checkedOutBytes, isPlainFile, isSame } from '../../../system/git/entries.js';
import { hasObject } from '../../../system/git/history.js';
import { listSome } from '../../../system/text.js';
import { committedChanges } from '../changes.js';
import type { Checkpoint, LooseFile } from '../checkpoints/checkpoint.js';
import { filesWhere, isKept } from '../checkpoints/checkpoint.js';
import { isBuildFolder, isByProduct } from '../file-kinds.js';
import { versionsOf } from './files.js';
import { keepsYourLines } from './lines.js';
import { freshFolder, writeVersions } from './put-back.js';
import type { FinishedStep, RescueContext } from './step.js';

type Suspects = [string, LooseFile][];

async function copyOut(
  context: RescueContext,
  before: Checkpoint,
  lost: Suspects,
  label: string,
  sentence: (names: string) => string,
): Promise<void> {
  const store = await context.workspace.store.reader();
  const versions = versionsOf(lost.map(([path, file]) => ({ path, file })));
  if (versions.size === 0 || !(await hasObject(store, before.id))) return;
  const dir = freshFolder(context.copiesDir, label);
  await writeVersions(store, versions, dir);
  context.recorder.report(`${sentence(listSome([...versions.keys()]))} Copies are in ${dir}.`);
}

/** A file that the user saves while a gate runs looks like the gate's. So one that a turn throws away is kept too. */
export async function copyLostByProducts(
  context: RescueContext,
  { before, label, owner }: FinishedStep,
  after: Checkpoint,
): Promise<void> {
  if (owner !== 'agent' || before.operation) return;
  const { workspace } = context;
  const changed = filesWhere(
    before,
    (file, path) =>
      file.owner === 'by-product' &&
      isKept(file) &&
      !file.isIgnored &&
      !isSame(after.files.get(path)?.now, file.now) &&
      !isByProduct(path) &&
      !isBuildFolder(path),
  );
  const lost: Suspects = [];
  for (const [path, file] of changed) {
    const now = readOriginal(join(workspace.top, path))?.bytes;
    // An untracked file that is rewritten is what a gate's report looks like.
    if (now && (!isPlainFile(file.base) || file.inside)) continue;
    const yours = (
      await (await workspace.store.reader()).query(['cat-file', 'blob', file.now?.id ?? ''], undefined, () => true)
    ).stdout;
    const base = file.base && now ? await checkedOutBytes(workspace.gitOf(file), path, file.base) : Buffer.of();
    if (!now || !keepsYourLines({ base, yours, now })) lost.push([path, file]);
  }
  await copyOut(
    context,
    before,
    lost,
    label,
    (names) => `${label} threw away changes that were made while a gate or a hook ran: ${names}.`,
  );
}

/** For a stretch of time in which both the user and the job could have thrown work away. `when` begins the report. */
export async function copyDiscarded(context: RescueContext, before: Checkpoint, when: string): Promise<void> {
  const { workspace } = context;
  const after = await workspace.checkpoint();
  const gone = filesWhere(
    before,
    (file, path) =>
      file.owner === 'user' &&
      isKept(file) &&
      !after.files.get(path)?.now &&
      !path.split('/').includes(HOME_DIR) &&
      !isByProduct(path),
  );
  const hasStashed = after.stashes.some(({ sha }) => !before.stashes.some((old) => old.sha === sha));
  if (gone.length === 0) return;
  const committed = await committedChanges(workspace, before, after);
  const elsewhere = new Set(filesWhere(after, (_, path) => !before.files.has(path)).map(([, { now }]) => now?.id));
  const lost = gone.filter(
    ([path, { now, base }]) => !committed.has(path) && !elsewhere.has(now?.id) && !(hasStashed && base),
  );
  await copyOut(
    context,
    before,
    lost,
    when,
    (names) => `${when}, uncommitted work in your checkout was thrown away, perhaps by you: ${names}.`,
  );
}
