import { exclusively } from '../../../system/git/branches.js';
import { hasObject, log } from '../../../system/git/history.js';
import { listStashes, restoreStash } from '../../../system/git/stashes.js';
import type { Checkpoint } from '../checkpoints/checkpoint.js';
import type { FinishedStep, GuardContext } from './step.js';

const isIn = (list: readonly { sha: string }[], wanted: string): boolean => list.some(({ sha }) => sha === wanted);

/** Restores stashes that a step dropped. All worktrees share one stash list, so this applies in worktrees too. */
export async function guardStashes(
  { workspace, recorder }: GuardContext,
  { before, label, trace }: FinishedStep,
  after: Checkpoint,
): Promise<void> {
  const { repository, store, isOwn } = workspace;
  if (!repository || (isOwn && !trace?.hasDroppedStashes)) return;
  const dropped = before.stashes.filter(({ sha, owner }) => owner === 'user' && !isIn(after.stashes, sha));
  for (const sha of trace?.hasDroppedStashes ? trace.othersStashes : [])
    if (!isIn([...before.stashes, ...after.stashes], sha) && (await hasObject(repository, sha)))
      dropped.unshift({ sha, subject: (await log(repository, '--no-walk', sha))[0]?.subject ?? '', owner: 'user' });
  if (dropped.length === 0) return;
  // Another worker may have restored the same stash already.
  await exclusively(async () => {
    for (const stash of dropped.reverse()) {
      const git = workspace.gitOf(stash);
      const isThere = !stash.inside || stash.inside in after.inner;
      if (isThere && isIn(await listStashes(git), stash.sha)) continue;
      const outcome =
        isThere && (await restoreStash(git, store.dir, stash)) ? 'It is back' : 'It cannot be brought back';
      recorder.report(`${label} dropped your stash "${stash.subject}" (${stash.sha.slice(0, 7)}). ${outcome}.`);
    }
  });
  await workspace.checkpoint('by-product');
}
