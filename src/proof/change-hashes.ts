import parseDiff from 'parse-diff';
import { emptyTree } from '../system/git/entries.js';
import type { Repository } from '../system/git/repository.js';
import { hashOf } from '../system/text.js';
import type { Subject } from './subject.js';

/** Hashes the added and removed lines of each changed file. The hashes survive a rebase onto other commits. */
export async function changeHashes(
  repository: Repository,
  { base, commit, work }: Pick<Subject, 'base' | 'commit' | 'work'>,
): Promise<Record<string, string>> {
  const flags = ['--unified=0', '--no-renames', '--full-index', '--src-prefix=a/', '--dst-prefix=b/'];
  const diff = await repository.diff(`${base ?? (await emptyTree(repository))}..${commit}`, flags);
  const edits = new Map(
    parseDiff(diff).map(({ from, to, deleted, chunks }) => [
      deleted ? from : to,
      chunks.flatMap(({ changes }) => changes.map(({ content }) => content)).join('\n'),
    ]),
  );
  // A binary file or a file with a quoted name has no parsed lines, so its two object ids are hashed instead.
  return Object.fromEntries(
    [...work.versions].map(([path, ids]) => [path, hashOf(edits.get(path) || ids).slice(0, 12)]),
  );
}
