// Finds work again after a rebase or a squash merge has given it other commits.
import { changesBetween } from './entries.js';
import type { Git } from './git.js';
import { hasObject, isAncestor } from './history.js';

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

async function patchIds(git: Git, args: readonly string[], input?: string): Promise<string[]> {
  const { stdout } = await git.query(['--literal-pathspecs', ...args, ...PATCH], input);
  return (await git.ask(['patch-id', '--stable'], stdout)).match(/^\w+/gm) ?? [];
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
