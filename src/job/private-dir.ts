// What ralphss keeps out of the work tree, where no push, clone or `git clean` reaches it.

import { basename, join, relative } from 'node:path';
import fs from 'fs-extra';
import { isDirectory, listDir } from '../system/files.js';
import { Repository } from '../system/git/repository.js';
import { stateDir } from '../system/paths.js';
import { shellCommand } from '../system/process/shell.js';
import { hashOf } from '../system/text.js';
import { format1SealDir } from './migrate/format-1.js';

export interface PrivateDirs {
  /** The folder of a job's checkpoints and seals, which is removed with the job. */
  job: string;
  store: string;
  seals: string;
  /** Plain copies of the user's files. ralphss never removes them. */
  copies: string;
}

/** A folder inside `.git` follows a renamed project, and does not depend on environment variables. */
export const privateDirIn = ({ commonDir }: Repository): string => join(commonDir, 'ralphss');

export const privateDirOf = (repository: Repository | undefined): string =>
  repository ? privateDirIn(repository) : stateDir();

export const JOBS_DIR = 'jobs';

export function privateDirsAt(job: string): PrivateDirs {
  return {
    job,
    store: join(job, 'store'),
    seals: join(job, 'seals'),
    copies: join(job, '../../copies', basename(job)),
  };
}

export function privateDirsOf(
  job: { dir: string; root: string },
  repository = Repository.around(job.root),
): PrivateDirs {
  const at = (home: string, ...identity: unknown[]): string =>
    join(home, JOBS_DIR, `${[...basename(job.dir)].slice(0, 50).join('')}-${hashOf(identity.join('\0')).slice(0, 8)}`);
  // A folder keeps its inode when it is renamed.
  const withoutGit = at(stateDir(), fs.statSync(job.root).ino, relative(job.root, job.dir));
  // A job whose first task was `git init` stays where it began.
  if (!repository || fs.existsSync(withoutGit)) return privateDirsAt(withoutGit);
  const { top, gitDir, commonDir } = repository;
  return privateDirsAt(at(privateDirIn(repository), relative(commonDir, gitDir), relative(top, job.dir)));
}

/** Holds the checkouts in which reviewers work. */
export const throwAwayDirOf = ({ dir }: { dir: string }): string =>
  join(stateDir(), 'reviews', hashOf(dir).slice(0, 8));

/** The lab is outside the project, so that no tool finds the project's files by searching parent folders. */
export const labDirOf = ({ dir }: { dir: string }): string => join(stateDir(), 'proofs', hashOf(dir).slice(0, 8));

/** These files are outside the project, because an agent must not come across them. */
export function holdoutFilesOf(job: { dir: string; root: string }): { dir: string; path: string; log: string } {
  const dir = join(
    stateDir(),
    'holdouts',
    `${fs.statSync(job.root).ino}-${hashOf(relative(job.root, job.dir)).slice(0, 8)}`,
  );
  return { dir, path: join(dir, 'path'), log: join(dir, 'output.log') };
}

/** A seal that no run holds means that a crash left a turn open. */
export const openSeals = ({ seals }: PrivateDirs): string[] =>
  listDir(seals).filter((name) => /^turn-\d+\.json$/.test(name));

/** Forgets a job's checkpoints and seals, so that a new job of the same name starts fresh. Returns what to tell the user. */
export function discardPrivateFiles(job: { dir: string; root: string }): string[] {
  const dirs = privateDirsOf(job);
  // If a turn was killed, nobody has checked what it did to the user's files, so its checkpoints are kept.
  const kept =
    openSeals(dirs).length > 0 && isDirectory(dirs.store)
      ? join(dirs.copies, `checkpoints-${Date.now()}.git`)
      : undefined;
  if (kept) fs.moveSync(dirs.store, kept);
  for (const dir of [dirs.job, format1SealDir(job.dir), labDirOf(job), holdoutFilesOf(job).dir]) fs.removeSync(dir);
  if (!kept) return [];
  const look = shellCommand(['git', '--git-dir', kept, 'log', '--all', '--format=%h %cd', '--name-status']);
  return [
    `${basename(job.dir)} had been killed during a turn, so its checkpoints are kept. If a file of yours is missing, see \`${look}\`.`,
  ];
}
