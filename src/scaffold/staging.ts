import { basename, dirname, join } from 'node:path';
import fs from 'fs-extra';
import { Lock } from '../job/control/lock.js';
import { discardPrivateFiles } from '../job/private-dir.js';
import { UserError } from '../system/errors.js';
import { displayPath } from '../system/paths.js';
import type { Draft } from './draft.js';
import { ignoreHomeDir } from './home-dir.js';

export function refuseToOverwrite({ root, dir }: Draft): void {
  if (!fs.existsSync(dir)) return;
  const fix =
    'Continue it (`ralphss run`), apply your edits of the plan to it (--update), make a second job (--name), or replace it and lose its progress (--force).';
  throw new UserError(`The job ${displayPath(root, dir)} already exists.`, fix);
}

/** A job is written to this folder and then renamed, so that it exists whole or not at all. */
export const stagingDirOf = ({ dir }: Draft): string =>
  join(dirname(dir), `.${process.pid}-${basename(dir).slice(0, 20)}`);

/** Moves a staged job to its folder. It replaces a job that is already there, unless that job is running. */
export async function publish(draft: Draft): Promise<void> {
  const { root, dir } = draft;
  const lock = fs.existsSync(dir) ? await Lock.take({ job: fs.realpathSync(dir) }, root) : undefined;
  const old = `${stagingDirOf(draft)}.old`;
  try {
    await lock?.endOrphans();
    ignoreHomeDir(root);
    if (lock) fs.renameSync(dir, old);
    fs.renameSync(stagingDirOf(draft), dir);
    fs.removeSync(old);
  } finally {
    if (fs.existsSync(old) && !fs.existsSync(dir)) fs.renameSync(old, dir);
    lock?.release();
  }
  draft.warnings.push(...discardPrivateFiles({ dir: fs.realpathSync(dir), root }));
}
