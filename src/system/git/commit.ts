import { join } from 'node:path';
import fs from 'fs-extra';
import { type Entry, inScratchDir, stage } from './entries.js';
import { type Git, type GitLimits, joinZ, type Refusal, splitZ } from './git.js';
import type { Repository } from './repository.js';

export interface CommitRequest extends GitLimits {
  /** To be committed as they are on disk. */
  paths: readonly string[];
  /** To be committed like this, whatever is on disk. */
  entries: ReadonlyMap<string, Entry | undefined>;
  /** Each is tried if git refuses the one before. */
  messages: readonly string[];
}

/** Commits just those files, with the user's hooks. Whatever else is staged stays staged. */
export function commitOnly(repository: Repository, request: CommitRequest): Promise<Refusal> {
  const { paths, entries, messages, ...limits } = request;
  const fill = async (git: Git): Promise<Refusal> => {
    const args = ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'];
    return (await git.attempt(args, { input: joinZ(paths) })) ?? void (await stage(git, entries));
  };
  return inScratchDir(async (dir) => {
    // The real index comes first: one that lagged behind HEAD after a crash would undo this commit in the next.
    const blocked = await fill(repository);
    if (blocked) return blocked;
    const own = repository.with({ GIT_INDEX_FILE: join(dir, 'index') });
    // A copy, since git would read every file again for an index that has no file times.
    const real = join(repository.gitDir, 'index');
    if (fs.existsSync(real)) fs.copySync(real, join(dir, 'index'), { preserveTimestamps: true });
    const hasHead = await repository.holds(['rev-parse', '--quiet', '--verify', 'HEAD']);
    await own.ask(['read-tree', ...(hasHead ? ['--reset', 'HEAD'] : ['--empty'])]);
    const unfilled = await fill(own);
    if (unfilled || (await own.holds(['diff', '--cached', '--quiet', '--no-ext-diff', '--ignore-submodules=none'])))
      return unfilled;

    let firstRefusal: Refusal;
    for (const message of messages) {
      const refusal = await own.attempt(['commit', '--quiet', '--cleanup=whitespace', '--file=-'], {
        ...limits,
        input: message,
      });
      if (refusal === undefined) return takeUpHookEdits(repository, [...paths, ...entries.keys()]);
      firstRefusal ??= refusal;
    }
    return firstRefusal;
  });
}

/** A hook may have formatted and staged a file, which it did in our index and not in the real one. */
async function takeUpHookEdits(git: Git, paths: readonly string[]): Promise<undefined> {
  const wanted = new Set(paths);
  const stale = splitZ(await git.ask(['diff', '--cached', '--name-only', '--no-renames', '-z'])).filter((path) =>
    wanted.has(path),
  );
  const args = ['--literal-pathspecs', 'reset', '--quiet', '--pathspec-from-file=-', '--pathspec-file-nul'];
  if (stale.length > 0) await git.ask(args, joinZ(stale));
  return undefined;
}
