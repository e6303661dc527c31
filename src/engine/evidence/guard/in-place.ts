// Protects the user's files when a job works in the user's checkout. A file that a step deleted is put back. A file
// that a step overwrote, moved or committed is saved as a copy.

import { dirname, join } from 'node:path';
import fs from 'fs-extra';
import { statOf } from '../../../system/files.js';
import { isSame } from '../../../system/git/entries.js';
import { Git } from '../../../system/git/git.js';
import { hasObject } from '../../../system/git/history.js';
import { ancestors } from '../../../system/paths.js';
import { listSome } from '../../../system/text.js';
import { type Checkpoint, filesWhere, isKept } from '../checkpoints/checkpoint.js';
import { freshFolder, savedVersions, type Version, writeVersions } from './copies.js';
import { gitFolderOf, isJobFile, type Loss, lossesBetween } from './losses.js';
import type { FinishedStep, GuardContext } from './step.js';

const namesOf = (losses: readonly Pick<Loss, 'path'>[]): string =>
  listSome([...new Set(losses.map(({ path }) => gitFolderOf(path) ?? path))], 20);

/** Resolves to the paths that were put back. */
export async function guardFiles(context: GuardContext, step: FinishedStep, after: Checkpoint): Promise<string[]> {
  const { workspace, recorder } = context;
  const label = step.agentGoneBy === undefined ? step.label : `${step.label}, or someone after it crashed,`;
  const losses = (await lossesBetween(workspace, step.before, after)).filter((loss) => matters(loss, step));
  const staged = lostStagedVersions(step, after);
  if (losses.length + staged.length === 0) return [];

  const store = await workspace.store.reader();
  const hasStore = await hasObject(store, step.before.id);
  const unkept = losses.filter(
    ({ file, how }) => (!hasStore || !isKept(file)) && (how === 'gone' || how === 'overwritten'),
  );
  const kept = hasStore ? losses.filter(({ file }) => isKept(file)) : [];
  const back = new Set(kept.filter((loss) => goesBack(context, loss, step)));
  const copied = kept.filter((loss) => !back.has(loss));
  const copies = [...savedVersions(copied), ...(hasStore ? staged : [])];
  const dir = copies.length > 0 ? freshFolder(context.copiesDir, step.label) : '';
  await writeVersions(store, copies, dir);

  // The report comes before the files are put back, so that a crash in between cannot lose the report.
  const tell = (files: readonly Pick<Loss, 'path'>[], what: string, more = ''): void => {
    if (files.length > 0) recorder.report(`${label} ${what}: ${namesOf(files)}.${more}`);
  };
  const where = ` Copies are in ${dir}.`;
  const replaced = [
    ...copied.filter(({ how }) => how !== 'committed'),
    ...(hasStore ? staged : []).map(([path]) => ({ path })),
  ];
  tell([...back], 'threw away uncommitted work of yours, which is back');
  tell(replaced, 'overwrote, moved or deleted uncommitted work', where);
  const committed = copied.filter(({ how }) => how === 'committed');
  tell(committed, 'committed files with changes of yours', where);
  if (hasStore) tell(unkept, 'destroyed what was past the size limit of a checkpoint');
  else tell(unkept, 'deleted the checkpoints, and with them the only copy of');
  return putBack(context, [...back]);
}

/** Overwriting a file of the agent's or a by-product is normal and needs no copy. Checkpoints keep those versions. */
function matters({ path, file, how }: Loss, { spared, hasDeletedJob }: FinishedStep): boolean {
  if (spared?.has(path)) return false;
  // Another job's files change while that job runs, and disappear when the user removes that job.
  if (isJobFile(path)) return how === 'gone' && hasDeletedJob === true;
  if (file.owner === 'user') return how !== 'overwritten' || !file.isMixed;
  // A file that the user saved during an earlier step was attributed to that step, so it may still be the user's.
  return how === 'gone' && isKept(file) && (file.owner === 'agent' || !file.isIgnored);
}

function goesBack({ workspace }: GuardContext, { path, file, how }: Loss, step: FinishedStep): boolean {
  // Deleting a file a second time is deliberate, unless the cause was a `git clean -fdx` that took the job too.
  const isMeant = !step.hasDeletedJob && step.rescuedBefore?.includes(path);
  const isBlocked = (): boolean =>
    ancestors(dirname(join(workspace.top, path))).some((dir) => statOf(dir)?.isDirectory() === false);
  // Without git every file is uncommitted, and deleting a file is ordinary work.
  const isOrdinary = !workspace.hadRepository && !isJobFile(path);
  // After a crash outside a turn, the user may just as well have deleted the file.
  const isDoubtful = step.agentGoneBy !== undefined && step.owner !== 'agent';
  return how === 'gone' && file.owner === 'user' && !isDoubtful && !isMeant && !isOrdinary && !isBlocked();
}

function lostStagedVersions({ before, spared }: FinishedStep, after: Checkpoint): [string, Version][] {
  return filesWhere(before, ({ isStagedKept }, path) => isStagedKept && !spared?.has(path)).flatMap(
    ([path, { staged, now }]): [string, Version][] =>
      staged && !isSame(staged, now) && !isSame(staged, after.files.get(path)?.staged ?? after.files.get(path)?.base)
        ? [[`${path}.staged`, { now: staged }]]
        : [],
  );
}

async function putBack({ workspace }: GuardContext, losses: readonly Loss[]): Promise<string[]> {
  if (losses.length === 0) return [];
  await writeVersions(await workspace.store.reader(), savedVersions(losses), workspace.top);
  const gitFolders = new Set(losses.flatMap(({ path }) => gitFolderOf(path) ?? []));
  for (const folder of gitFolders) {
    // Checkpoints hold neither empty folders nor an inner repository's committed files, so both are recreated.
    for (const name of ['refs', 'objects']) fs.ensureDirSync(join(workspace.top, folder, name));
    await new Git(join(workspace.top, dirname(folder))).attempt(['checkout-index', '--all', '--quiet']);
  }
  await workspace.checkpoint('user');
  const paths = [...new Set([...losses.map(({ path }) => path), ...[...gitFolders].map(dirname)])];
  await workspace.setOwner(paths, 'user');
  return paths.filter((path) => !gitFolderOf(path));
}

/** After a crash, files that changed after the agent's last heartbeat are attributed to the user. */
export async function giveLateFilesToUser({ workspace }: GuardContext, { agentGoneBy }: FinishedStep): Promise<void> {
  if (agentGoneBy === undefined) return;
  const isLate = (path: string): boolean => (statOf(join(workspace.top, path))?.ctimeMs ?? 0) > agentGoneBy;
  await workspace.setOwner([...(await workspace.lastTaken()).files.keys()].filter(isLate), 'user');
  // The next checkpoint keeps the staged versions of the user's files.
  await workspace.checkpoint();
}
