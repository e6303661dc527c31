// Protects the user's files when a job works in the user's checkout. A file that a step deleted is put back. A file
// that a step overwrote, moved or committed is saved as a copy.

import { dirname, join } from 'node:path';
import fs from 'fs-extra';
import { statOf } from '../../../system/files.js';
import { checkOutMissing, isSame } from '../../../system/git/entries.js';
import { hasObject } from '../../../system/git/history.js';
import { ancestors } from '../../../system/paths.js';
import { listSome } from '../../../system/text.js';
import type { StepContext } from '../../context.js';
import { filesWhere, isKept } from '../checkpoints/checkpoint.js';
import type { Workspace } from '../workspace.js';
import { type Version, writeVersions } from './copies.js';
import { gitFolderOf, isJobFile, type Loss, lossesBetween } from './losses.js';
import type { FinishedStep } from './step.js';

/** Resolves to the paths that were put back. */
export async function guardFiles(run: StepContext, step: FinishedStep): Promise<string[]> {
  const { workspace, recorder } = run;
  const label = step.agentGoneBy === undefined ? step.label : `${step.label}, or someone after it crashed,`;
  const tell = (files: readonly Version[], what: string, more = ''): void => {
    const names = new Set(files.map(({ path }) => gitFolderOf(path) ?? path));
    if (names.size > 0) recorder.report(`${label} ${what}: ${listSome([...names], 20)}.${more}`);
  };
  const found = [...(await lossesBetween(workspace, step.before, step.after)), ...lostStagedVersions(step)];
  const losses = found.filter((loss) => matters(loss, step));
  const destroyed = losses.filter(({ how }) => how === 'gone' || how === 'overwritten');
  if (losses.length === 0) return [];
  if (!(await hasObject(workspace.store.git, step.before.id))) {
    tell(destroyed, 'deleted the checkpoints, and with them the only copy of');
    return [];
  }

  const back = losses.filter((loss) => isKept(loss) && goesBack(workspace, loss, step));
  const copied = losses.filter((loss) => isKept(loss) && !goesBack(workspace, loss, step));
  const dir = unusedFolder(run.copiesDir, step.label);
  await writeVersions(workspace.store.git, copied, dir);
  // The report comes before the files are put back, so that a crash in between cannot lose the report.
  const committed = copied.filter(({ how }) => how === 'committed');
  const replaced = copied.filter(({ how }) => how !== 'committed');
  const unkept = destroyed.filter((loss) => !isKept(loss));
  tell(back, 'threw away uncommitted work of yours, which is back');
  tell(replaced, 'overwrote, moved or deleted uncommitted work', ` Copies are in ${dir}.`);
  tell(committed, 'committed files with changes of yours', ` Copies are in ${dir}.`);
  tell(unkept, 'destroyed what was past the size limit of a checkpoint');
  return back.length > 0 ? putBack(workspace, back) : [];
}

function unusedFolder(copiesDir: string, step: string): string {
  const first = join(copiesDir, step.toLowerCase().replace(/\W+/g, '-').replace(/-$/, ''));
  let dir = first;
  for (let count = 2; statOf(dir); count++) dir = `${first}.${count}`;
  return dir;
}

/** Overwriting a file of the agent's or a by-product is normal and needs no copy. Checkpoints keep those versions. */
function matters({ path, how, ...file }: Loss, { spared, hasDeletedJob }: FinishedStep): boolean {
  if (spared?.has(path)) return false;
  // Another job's files change while that job runs, and disappear when the user removes that job.
  if (isJobFile(path)) return how === 'gone' && hasDeletedJob === true;
  if (file.owner === 'user') return how !== 'overwritten' || !file.isMixed;
  // A file that the user saved during an earlier step was attributed to that step, so it may still be the user's.
  return how === 'gone' && isKept(file) && (file.owner === 'agent' || !file.isIgnored);
}

function goesBack(workspace: Workspace, { path, how, ...file }: Loss, step: FinishedStep): boolean {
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

function lostStagedVersions({ before, after, spared }: FinishedStep): Loss[] {
  return filesWhere(before, ({ isStagedKept }, path) => isStagedKept && !spared?.has(path)).flatMap(
    ([path, { staged, now }]): Loss | [] =>
      staged && !isSame(staged, now) && !isSame(staged, after.files.get(path)?.staged ?? after.files.get(path)?.base)
        ? { path: `${path}.staged`, now: staged, owner: 'user', how: 'overwritten' }
        : [],
  );
}

async function putBack(workspace: Workspace, losses: readonly Loss[]): Promise<string[]> {
  await writeVersions(workspace.store.git, losses, workspace.top);
  const gitFolders = new Set(losses.flatMap(({ path }) => gitFolderOf(path) ?? []));
  for (const folder of gitFolders) {
    // Checkpoints hold neither empty folders nor an inner repository's committed files, so both are recreated.
    for (const name of ['refs', 'objects']) fs.ensureDirSync(join(workspace.top, folder, name));
    await checkOutMissing(workspace.gitOf({ inside: dirname(folder) }));
  }
  await workspace.checkpoint('user');
  const paths = [...new Set([...losses.map(({ path }) => path), ...[...gitFolders].map(dirname)])];
  await workspace.setOwner(paths, 'user');
  return paths.filter((path) => !gitFolderOf(path));
}
