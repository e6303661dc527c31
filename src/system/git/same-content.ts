// Finds work again after a rebase or a squash merge has given it other commits.
import { hashOf } from '../text.js';
import { changesBetween } from './entries.js';
import { type Git, splitZ } from './git.js';
import { hasObject, isAncestor, log } from './history.js';

/** Without lines of context, a patch stays the same when other work changes the lines around it. */
const PATCH = [
  '--patch',
  '--unified=0',
  '--full-index',
  '--no-renames',
  '--no-color',
  '--no-ext-diff',
  '--no-textconv',
];

/** A hash of each patch, without its line numbers. `git patch-id` would also ignore indentation, which can be the whole fix. */
async function patchIds(git: Git, args: readonly string[], input?: string): Promise<string[]> {
  const { stdout } = await git.query(['--literal-pathspecs', ...args, ...PATCH], input);
  const patches = stdout.toString('latin1').split(/^commit \w+\n+/m);
  // A binary file has no lines, so its ids stay.
  return patches
    .filter(Boolean)
    .map((patch) => hashOf(patch.replace(/^index .*\n(?=--- )|^@@ .*/gm, '').replace(/\n+$/, '')));
}

/** Whether the history of `tip` has what `commit` adds: the commit itself, a copy of each of its commits, or all in one. */
export async function hasContentOf(git: Git, commit: string, tip: string): Promise<boolean> {
  if (!(await hasObject(git, commit))) return false;
  if (await isAncestor(git, commit, tip)) return true;
  const fork = await git.find(['merge-base', commit, tip]);
  const paths = fork ? (await changesBetween(git, fork, commit)).map(({ path }) => path) : [];
  if (!fork || fork === tip || paths.length === 0) return false;
  const idsUpTo = (end: string): Promise<string[]> =>
    patchIds(
      git,
      ['log', '--no-merges', '--format=commit %H', '--stdin'],
      `${fork}..${end}\n--\n${paths.join('\n')}\n`,
    );
  const theirs = new Set(await idsUpTo(tip));
  const areAllThere = (ids: readonly string[]): boolean => ids.length > 0 && ids.every((id) => theirs.has(id));
  return areAllThere(await patchIds(git, ['diff', fork, commit])) || areAllThere(await idsUpTo(commit));
}

/**
 * Picks the groups of commits whose every file is, at `tip`, as it was before them. `end` has all those commits, and a
 * file in `except` counts as unchanged since then.
 */
export async function takenBack<Group extends { commits: readonly { sha: string }[] }>(
  git: Git,
  groups: readonly Group[],
  { end, tip, except = [] }: { end: string; tip: string; except?: readonly string[] },
): Promise<Group[]> {
  const today = new Map((await changesBetween(git, end, tip)).map(({ path, to }) => [path, to?.id]));
  for (const path of except) today.delete(path);
  const shas = groups.flatMap(({ commits }) => commits.map(({ sha }) => sha));
  if (today.size === 0 || shas.length === 0) return [];
  // A file that was moved is missing too, but its work is still there.
  if ([...today.values()].includes(undefined)) for (const path of await movedBetween(git, end, tip)) today.delete(path);
  const logged = await log(git, '--ignore-missing', '--no-walk=unsorted', ...shas);
  // A revert of several groups leaves a file as it was before the first of them.
  const reverted = new Set<string>();
  return groups.filter(({ commits }) => {
    const changes = logged.flatMap((commit) => (commits.some(({ sha }) => sha === commit.sha) ? commit.changes : []));
    for (const { path, from } of changes) if (today.has(path) && today.get(path) === from?.id) reverted.add(path);
    return changes.length > 0 && changes.every(({ path }) => reverted.has(path));
  });
}

/** The old paths of the files that were renamed between two commits. */
export async function movedBetween(git: Git, from: string, to: string): Promise<string[]> {
  const flags = ['-r', '-z', '--find-renames', '--diff-filter=R', '--name-status'];
  return splitZ(await git.ask(['diff-tree', ...flags, from, to])).filter((_, at) => at % 3 === 1);
}
