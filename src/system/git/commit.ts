import { join } from 'node:path';
import fs from 'fs-extra';
import { errorMessage } from '../errors.js';
import { headOf } from './branches.js';
import { type Entry, inScratchDir, STAGE_FROM_DISK, stage, withIndex } from './entries.js';
import { type Git, type GitLimits, joinZ, type Refusal } from './git.js';
import type { Repository } from './repository.js';

export interface CommitRequest extends GitLimits {
  /** These files are committed as they are on disk. */
  paths: readonly string[];
  /** These versions are committed whatever is on disk. An undefined entry deletes the file. */
  entries: ReadonlyMap<string, Entry | undefined>;
  /** Each message is tried if git refuses the message before it. */
  messages: readonly string[];
}

/** Commits just those files, with the user's hooks. Whatever else is staged stays staged. */
export function commitOnly(repository: Repository, request: CommitRequest): Promise<Refusal> {
  const { paths, entries, messages, ...limits } = request;
  // A held index lock becomes a refusal. The entries come first, since a new path may replace one that is deleted.
  const fill = (git: Git): Promise<Refusal> =>
    stage(git, entries).then(() => git.attempt(STAGE_FROM_DISK, { input: joinZ(paths) }), errorMessage);
  return inScratchDir(async (dir) => {
    // The real index is filled first. If a crash left it behind HEAD, the next commit would undo this commit.
    const blocked = await fill(repository);
    if (blocked) return blocked;
    const own = repository.with({ GIT_INDEX_FILE: join(dir, 'index') });
    // The index is copied, because git would read every file again for a new index that has no file times.
    const real = join(repository.gitDir, 'index');
    if (fs.existsSync(real)) fs.copySync(real, join(dir, 'index'), { preserveTimestamps: true });
    await own.ask(['read-tree', ...((await headOf(repository)) ? ['--reset', 'HEAD'] : ['--empty'])]);
    const unfilled = await fill(own);
    if (unfilled || (await own.holds(['diff', '--cached', '--quiet', '--no-ext-diff', '--ignore-submodules=none'])))
      return unfilled;

    let firstRefusal: Refusal;
    for (const message of messages) {
      const refusal = await own.attempt(['commit', '--quiet', '--cleanup=whitespace', '--file=-'], {
        ...limits,
        input: message,
      });
      if (refusal === undefined) return undefined;
      firstRefusal ??= refusal;
    }
    return firstRefusal;
  });
}

/** Resets the paths in the index to their versions in HEAD. */
export async function unstage(git: Git, paths: readonly string[]): Promise<void> {
  const args = ['--literal-pathspecs', 'reset', '--quiet', '--pathspec-from-file=-', '--pathspec-file-nul'];
  if (paths.length > 0) await git.attempt(args, { input: joinZ(paths) });
}

/** Amends the commit that ralphss just made. Hooks are skipped, because a hook's edits are what is being undone. */
export async function amendWith(git: Git, entries: ReadonlyMap<string, Entry | undefined>): Promise<void> {
  await withIndex(await git.withoutHooks(), 'HEAD', async (index) => {
    await stage(index, entries);
    await index.perform(['commit', '--quiet', '--amend', '--no-edit', '--allow-empty']);
  });
}
