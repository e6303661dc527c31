import { UserError } from '../../system/errors.js';
import { holderOf, tipOf, updateRef } from '../../system/git/branches.js';
import { Git } from '../../system/git/git.js';
import { isAncestor } from '../../system/git/history.js';
import type { Remote } from '../../system/git/remote.js';
import { listUntracked } from '../../system/git/status.js';
import { shellQuote } from '../../system/process/shell.js';
import type { PackedJob } from './packed-job.js';

/** Moves the job's branches to the remote's commits. If any branch has diverged, no branch is moved. */
export async function joinBranches(
  { repository, name }: Remote,
  theirs: Pick<PackedJob, 'branch' | 'tips'>,
  base: PackedJob['tips'],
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
      await updateRef(repository, `refs/remotes/${name}/${branch}`, tip);
      const holder = await holderOf(repository, branch);
      throw new UserError(
        `This machine and another both went on with the job, and each has commits on ${branch} that the other lacks. Nothing was changed here.`,
        `The other machine's commits are on ${name}/${branch}. ${holder ? `In ${holder}` : `With ${branch} checked out`}, run \`git merge ${shellQuote(`${name}/${branch}`)}\`, and then pull again.`,
        3,
      );
    }
  }
  const git = await repository.withoutHooks();
  for (const [branch, from, to] of moves) {
    const holder = await holderOf(repository, branch);
    const move =
      branch === theirs.branch
        ? ['merge', '--ff-only', '--no-autostash', '--no-overwrite-ignore']
        : ['reset', '--keep'];
    if (holder) await git.with({}, holder).perform([...move, '--quiet', to]);
    else await updateRef(repository, `refs/heads/${branch}`, to, from ?? '');
  }
  for (const [branch, tip] of Object.entries(base)) {
    if (branch in theirs.tips || (await tipOf(repository, branch)) !== tip) continue;
    // The phase has landed on the other machine. Git refuses to remove a changed worktree, or that worktree's branch.
    const holder = await holderOf(repository, branch);
    const untracked = holder ? await listUntracked(new Git(holder), '--directory').catch(() => []) : [];
    if (holder && untracked.length === 0) await git.attempt(['worktree', 'remove', holder]);
    await git.attempt(['branch', '-D', branch]);
  }
}
