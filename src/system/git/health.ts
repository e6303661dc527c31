// Finds problems that keep git from committing and that no agent can fix.

import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fs from 'fs-extra';
import { statOf } from '../files.js';
import { findProgram, shellQuote } from '../process/shell.js';
import { formatTime, lastLines } from '../text.js';
import { idOf } from './branches.js';
import { emptyTree, inScratchDir } from './entries.js';
import { Git } from './git.js';
import type { Repository } from './repository.js';
import { signsCommits } from './revert.js';

export interface Obstacle {
  message: string;
  fix: string;
}

/** This is the first version whose `git worktree repair` handles a repository that has moved. */
const OLDEST_GIT = '2.31';

const LOCK_PATIENCE_MS = 5000;
const SIGNING_PATIENCE_MS = 20_000;

export async function versionObstacle(): Promise<Obstacle | undefined> {
  const fix = `Install git ${OLDEST_GIT} or later.`;
  if (!findProgram('git')) return { message: 'git is not on PATH, and ralphss needs it to keep your files safe.', fix };
  const version = /\d+\.\d+/.exec(await new Git(tmpdir()).ask(['--version']))?.[0] ?? '0';
  const isOld = version.localeCompare(OLDEST_GIT, 'en', { numeric: true }) < 0;
  return isOld ? { message: `git ${version} is too old.`, fix } : undefined;
}

async function identityObstacle(git: Git): Promise<Obstacle | undefined> {
  const refusals = await Promise.all(
    ['GIT_AUTHOR_IDENT', 'GIT_COMMITTER_IDENT'].map((name) => git.attempt(['var', name])),
  );
  if (!refusals.some(Boolean)) return undefined;
  return {
    message: 'Git has no identity here, so nothing could be committed.',
    fix: 'Run `git config --global user.name "Your Name"` and `git config --global user.email you@example.com`.',
  };
}

/** Waits briefly for git's lock files to go. A lock is never removed, since the user may be writing a commit. */
export async function lockObstacle({ gitDir, commonDir }: Repository, branch?: string): Promise<Obstacle | undefined> {
  const locks = [
    ...['index', 'HEAD', 'reftable/tables.list'].map((name) => join(gitDir, `${name}.lock`)),
    ...[`refs/heads/${branch}`, 'reftable/tables.list'].map((name) => join(commonDir, `${name}.lock`)),
  ];
  const deadline = Date.now() + LOCK_PATIENCE_MS;
  for (const lock of locks) {
    for (let stat = statOf(lock); stat; stat = statOf(lock)) {
      if (Date.now() > Math.min(deadline, stat.mtimeMs + LOCK_PATIENCE_MS))
        return {
          message: `Git cannot commit, because ${lock} has been there since ${formatTime(stat.mtimeMs)}.`,
          fix: `If no git command is running, one was killed. Remove its lock: \`rm ${shellQuote(lock)}\``,
        };
      await sleep(50);
    }
  }
  return undefined;
}

/** Signs a throwaway commit, to learn whether signing works with no terminal to ask for a passphrase. */
async function signingObstacle(repository: Repository): Promise<Obstacle | undefined> {
  if (!(await signsCommits(repository))) return undefined;
  const refusal = await inScratchDir(async (dir) => {
    const git = repository.with({ GIT_OBJECT_DIRECTORY: dir, GPG_TTY: undefined });
    return git.attempt(['commit-tree', '-S', '-m', 'Can this be signed?', await emptyTree(git)], {
      timeoutMs: SIGNING_PATIENCE_MS,
    });
  });
  if (refusal === undefined) return undefined;
  return {
    message: `Commits here must be signed, and git cannot sign one unattended:\n${lastLines(refusal, 5)}`,
    fix: 'Unlock the key in gpg-agent or ssh-agent for the whole run, or run `git config commit.gpgsign false`.',
  };
}

export async function commitObstacle(repository: Repository): Promise<Obstacle | undefined> {
  return (await identityObstacle(repository)) ?? signingObstacle(repository);
}

const OPERATIONS = {
  'rebase-merge': 'rebase',
  'rebase-apply/applying': 'am',
  'rebase-apply': 'rebase',
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  sequencer: 'cherry-pick',
  BISECT_LOG: 'bisect',
} as const;

export interface Operation {
  /** `conflict` means unmerged files with no command to continue, as a failed `git stash pop` leaves them. */
  name: (typeof OPERATIONS)[keyof typeof OPERATIONS] | 'conflict';
  /** Distinguishes this operation from a later operation of the same kind. */
  began: number;
}

/** Finds a half-done git command. Git has no plumbing for this, so its shell prompt checks the same files. */
export async function operationIn(repository: Repository, hasConflicts: boolean): Promise<Operation | undefined> {
  const { gitDir } = repository;
  for (const [file, name] of Object.entries(OPERATIONS)) {
    const stat = fs.statSync(join(gitDir, file), { throwIfNoEntry: false });
    if (stat) return { name, began: stat.birthtimeMs };
  }
  // With reftable, these two are refs and not files.
  for (const ref of fs.existsSync(join(gitDir, 'reftable')) ? (['CHERRY_PICK_HEAD', 'REVERT_HEAD'] as const) : []) {
    const sha = await idOf(repository, ref);
    if (sha) return { name: OPERATIONS[ref], began: Number.parseInt(sha.slice(0, 8), 16) };
  }
  return hasConflicts ? { name: 'conflict', began: 0 } : undefined;
}

export const isRepository = async (git: Git): Promise<boolean> => !(await git.attempt(['rev-parse', '--git-dir']));
