import { basename, join, resolve } from 'node:path';
import fs from 'fs-extra';
import { isDirectory, isFile, listDir } from '../../system/files.js';
import { Repository } from '../../system/git/repository.js';
import { liveLocks } from '../control/lock.js';
import { ignoreFile, JOB_FILE, journalFile } from '../layout.js';
import { JOBS_DIR, openSeals, privateDirIn, privateDirsAt, privateDirsOf } from '../private-dir.js';
import type { SealFile } from './seals.js';
import { revivalMark, Seals, spareJournal } from './seals.js';

/** Brings back the jobs that a `git clean -fdx` took during a turn whose runner was then killed. */
export function reviveJobs(cwd: string): void {
  const repository = Repository.around(cwd);
  if (!repository) return;
  const shelf = join(privateDirIn(repository), JOBS_DIR);
  for (const dirs of listDir(shelf).map((name) => privateDirsAt(join(shelf, name)))) {
    const [name] = openSeals(dirs);
    const file: SealFile | null =
      name && isFile(spareJournal(dirs.seals)) ? fs.readJsonSync(join(dirs.seals, name), { throws: false }) : null;
    if (!file) continue;
    const [dir, root] = [resolve(repository.top, file.job.dir), resolve(repository.top, file.job.root)];
    // A person who removes one job leaves `.ralphss/.gitignore` in place, and `git clean` does not.
    const isCleanedAway = isDirectory(root) && !isFile(join(dir, JOB_FILE)) && !isFile(ignoreFile(root));
    if (
      !isCleanedAway ||
      privateDirsOf({ dir, root }, repository).job !== dirs.job ||
      liveLocks(root).some(({ job }) => job === dir)
    )
      continue;
    fs.copySync(spareJournal(dirs.seals), journalFile(dir));
    fs.writeFileSync(revivalMark(dirs.seals), '');
    new Seals({ dir, root, name: basename(dir) }, dirs.seals).recover(file.turn)?.restoreDeleted();
  }
}
