import { emptyTree } from './entries.js';
import type { Git } from './git.js';
import type { Repository } from './repository.js';

/** A patch with the usual prefixes, whatever the user's `diff.noprefix` says. */
export const PATCH_FLAGS = ['--patch', '--src-prefix=a/', '--dst-prefix=b/'];

/** One diff for each unbroken series of commits. Nothing if git no longer has one of the commits. */
export async function patchOfCommits(git: Repository, shas: readonly string[]): Promise<string | undefined> {
  if (shas.length === 0) return '';
  const list = ['rev-list', '--no-walk=unsorted', '--parents', '--stdin'];
  const listed = await git.find(list, `${shas.join('\n')}\n`).catch(() => undefined);
  if (!listed) return undefined;
  const ranges: { from: string; to: string }[] = [];
  for (const [sha = '', parent] of listed.split('\n').map((line) => line.split(' '))) {
    const last = ranges.at(-1);
    if (last && last.to === parent) last.to = sha;
    else ranges.push({ from: parent ?? (await emptyTree(git)), to: sha });
  }
  return (await Promise.all(ranges.map(({ from, to }) => git.diff(`${from}..${to}`, ['-M', ...PATCH_FLAGS])))).join('');
}

/** The lines of a commit that hold a text, in one file or in all. */
export async function placesOfText(
  git: Git,
  commit: string,
  text: string,
  file?: string,
): Promise<{ path: string; line: number }[]> {
  const found = await git.find(['grep', '-nzIF', '-e', text, commit, '--', ...(file ? [`:(literal)${file}`] : [])]);
  return (found?.split('\n') ?? []).map((hit) => {
    const [path = '', line] = hit.slice(commit.length + 1).split('\0');
    return { path, line: Number(line) };
  });
}
