// The user's uncommitted work that is not in the files.

import { join } from 'node:path';
import { exclusively } from '../../../system/git/branches.js';
import { type Entry, isSame, readBlobs, stage } from '../../../system/git/entries.js';
import { lockObstacle } from '../../../system/git/health.js';
import { hasObject } from '../../../system/git/history.js';
import { listSome } from '../../../system/text.js';
import { committedChanges } from '../changes.js';
import type { Checkpoint, LooseFile } from '../checkpoints/checkpoint.js';
import { filesWhere } from '../checkpoints/checkpoint.js';
import { listStashes } from '../checkpoints/git-facts.js';
import { restoreStash } from '../checkpoints/stash-copies.js';
import { freshFolder, type Version, writeVersions } from './put-back.js';
import type { FinishedStep, RescueContext } from './step.js';

const inIndex = (file: LooseFile | undefined, base: Entry | undefined): Entry | undefined =>
  file?.staged === undefined ? base : (file.staged ?? undefined);

/** Stages again what the user had staged, and unstages what they had not. Resolves to the paths whose staged version is back. */
export async function rescueIndex(
  context: RescueContext,
  { before, label, spared }: FinishedStep,
  after: Checkpoint,
): Promise<string[]> {
  const { workspace, recorder, copiesDir } = context;
  const differing = filesWhere(
    before,
    (file, path) =>
      file.owner === 'user' &&
      !spared?.has(path) &&
      !isSame(inIndex(file, file.base), inIndex(after.files.get(path), file.base)),
  );
  if (differing.length === 0) return [];
  const sources = await workspace.sources();
  if (!(await hasObject(sources.store, before.id))) return [];
  const committed = await committedChanges(sources, before, after);
  const isBusy = after.operation || !workspace.repository || (await lockObstacle(workspace.repository));
  const [back, copies] = [new Map<string, LooseFile>(), new Map<string, Version>()];
  for (const [path, file] of differing) {
    const loose = after.files.get(path);
    const current = inIndex(loose, file.base);
    const losesNothing = !current || isSame(current, file.base) || isSame(current, loose?.now);
    const isReachable = (!file.staged || file.isStagedKept) && (!file.inside || file.inside in after.inner);
    if (!isBusy && !committed.has(path) && losesNothing && isReachable && (loose?.owner ?? 'user') === 'user')
      back.set(path, file);
    else if (
      file.staged &&
      file.isStagedKept &&
      !isSame(file.staged, file.now) &&
      !isSame(file.staged, committed.get(path)?.to)
    )
      copies.set(`${path}.staged`, { entry: file.staged });
  }

  if (copies.size > 0) {
    const dir = freshFolder(copiesDir, label);
    await writeVersions(sources.store, copies, dir);
    for (const name of copies.keys())
      recorder.report(`${label} dropped a version that you had only staged. A copy is in ${join(dir, name)}.`);
  }
  const staged = [...back].flatMap(([path, file]) => (file.staged === undefined ? [] : path));
  if (staged.length > 0)
    recorder.report(`${label} changed what you had staged, which is staged again: ${listSome(staged, 20)}.`);
  for (const inside of new Set([...back.values()].map((file) => file.inside))) {
    const git = workspace.gitOf({ inside });
    const files = [...back].filter(([, file]) => file.inside === inside);
    const ids = files.flatMap(([, { staged }]) => staged?.id ?? []);
    const pruned = (await git.ask(['cat-file', '--batch-check'], ids.map((id) => `${id}\n`).join(''))).match(
      /^\w+(?= missing)/gm,
    );
    for (const bytes of (await readBlobs(sources.store, pruned ?? [])).values())
      await git.ask(['hash-object', '-w', '--no-filters', '--stdin'], bytes);
    await stage(
      git,
      new Map(files.map(([path, file]) => [inside ? path.slice(inside.length + 1) : path, inIndex(file, file.base)])),
    );
  }
  if (back.size > 0) await workspace.checkpoint('by-product');
  await workspace.revise(new Map(staged.map((path) => [path, { owner: 'user' }])));
  return staged;
}

export async function rescueStashes(
  { workspace, recorder }: RescueContext,
  { before, label }: FinishedStep,
  after: Checkpoint,
): Promise<void> {
  const { repository, store } = workspace;
  const isIn = (list: readonly { sha: string }[], wanted: string): boolean => list.some(({ sha }) => sha === wanted);
  const dropped = before.stashes.filter(({ sha, owner }) => owner === 'user' && !isIn(after.stashes, sha));
  if (!repository || dropped.length === 0) return;
  // Another worker may have seen the same, and been quicker.
  await exclusively(async () => {
    for (const stash of dropped.reverse()) {
      const git = workspace.gitOf(stash);
      const isThere = !stash.inside || stash.inside in after.inner;
      if (isThere && isIn(await listStashes(git), stash.sha)) continue;
      const outcome =
        isThere && (await restoreStash(git, store.dir, stash)) ? 'It is back' : 'It cannot be brought back';
      recorder.report(`${label} dropped your stash "${stash.subject}" (${stash.sha.slice(0, 7)}). ${outcome}.`);
    }
  });
  await workspace.checkpoint('by-product');
}
