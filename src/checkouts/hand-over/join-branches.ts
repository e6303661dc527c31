import { UserError } from '../../system/errors.js';
import { holderOf, tipOf } from '../../system/git/branches.js';
import { Git } from '../../system/git/git.js';
import { isAncestor } from '../../system/git/history.js';
import { shellQuote } from '../../system/process/shell.js';
import type { Parcel } from './parcel.js';
import type { Remote } from './remote.js';

/** Moves the job's branches to the remote's commits. If any branch has diverged, no branch is moved. */
export async function joinBranches(
  { repository, name }: Remote,
  theirs: Pick<Parcel, 'branch' | 'tips'>,
  base: Parcel['tips'],
): Promise<void> {
  const moves: [branch: string, from: string | undefined, to: string][] = [];
  for (const [branch, tip] of Object.entries(theirs.tips)) {
    const own = await tipOf(repository, branch);
    const isPhase = branch !== theirs.branch;
    // A phase's branch is rebased as it lands, and is then removed.
    if (isPhase && tip === base[branch]) continue;
    if (own && (await isAncestor(repository, tip, own))) continue;
    if (!own || (isPhase && own === base[branch]) || (await isAncestor(repository, own, tip)))
      moves.push([branch, own, tip]);
    else {
      await repository.ask([...(await repository.noHooks()), 'update-ref', `refs/remotes/${name}/${branch}`, tip]);
      const holder = await holderOf(repository, branch);
      throw new UserError(
        `This machine and another both went on with the job, and each has commits on ${branch} that the other lacks. Nothing was changed here.`,
        `Theirs are on ${name}/${branch}. ${holder ? `In ${holder}` : `With ${branch} checked out`}, run \`git merge ${shellQuote(`${name}/${branch}`)}\`, and then pull again.`,
        3,
      );
    }
  }
  for (const [branch, from, to] of moves) {
    const holder = await holderOf(repository, branch);
    if (holder)
      await new Git(holder).perform([
        ...(await repository.noHooks()),
        ...(branch === theirs.branch
          ? ['merge', '--ff-only', '--no-autostash', '--no-overwrite-ignore']
          : ['reset', '--keep']),
        '--quiet',
        to,
      ]);
    else await repository.ask([...(await repository.noHooks()), 'update-ref', `refs/heads/${branch}`, to, from ?? '']);
  }
  for (const [branch, tip] of Object.entries(base)) {
    if (branch in theirs.tips || (await tipOf(repository, branch)) !== tip) continue;
    // The phase has landed on the other machine. Git refuses to remove a changed worktree, or that worktree's branch.
    const holder = await holderOf(repository, branch);
    const ignored = holder && (await new Git(holder).ask(['ls-files', '--others', '--directory']).catch(() => ''));
    if (holder && !ignored) await repository.attempt([...(await repository.noHooks()), 'worktree', 'remove', holder]);
    await repository.attempt([...(await repository.noHooks()), 'branch', '-D', branch]);
  }
}
