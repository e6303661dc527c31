import { basename, join } from 'node:path';
import { statOf } from '../../system/files.js';
import { exclusively } from '../../system/git/branches.js';
import { isSame } from '../../system/git/entries.js';
import { hasObject, log } from '../../system/git/history.js';
import { listStashes, restoreStash } from '../../system/git/stashes.js';
import type { StepContext } from '../context.js';
import { type Checkpoint, pathsWhere, usersWorkIn } from './checkpoints/checkpoint.js';
import { guardFiles } from './guard/in-place.js';
import type { FinishedStep } from './guard/step.js';
import { repositoryChanges } from './repository-changes.js';

/** Runs after every step that can write. Reports changes to the repository, and rescues the user's lost work. */
export async function accountFor(
  run: StepContext,
  step: FinishedStep,
): Promise<{ after: Checkpoint; rescued: string[] }> {
  const { workspace, recorder } = run;
  const { before, agentGoneBy, task } = step;
  for (const change of await repositoryChanges(run, step)) recorder.report(`${step.label} ${change}`);
  const isShared = !workspace.isOwn || usersWorkIn(before).length > 0;
  const rescued = isShared ? await guardFiles(run, step) : [];
  const after = (await workspace.last()) ?? step.after;
  await guardStashes(run, { ...step, after });
  if (!workspace.isOwn && agentGoneBy !== undefined) {
    // After a crash, files that changed after the agent's last heartbeat are the user's.
    const late = pathsWhere(after, (_, path) => (statOf(join(workspace.top, path))?.ctimeMs ?? 0) > agentGoneBy);
    await workspace.setOwner(late, 'user');
    // The next checkpoint keeps the staged versions of the user's files.
    await workspace.checkpoint();
  }
  // A by-product of a gate or a hook counts as the agent's work if the task names the file and the turn changed it.
  const wanted = pathsWhere(
    step.after,
    ({ owner, now }, path) =>
      owner === 'by-product' && task?.includes(basename(path)) && !isSame(before.files.get(path)?.now, now),
  );
  return { after: await workspace.setOwner(wanted, 'agent'), rescued };
}

const isIn = (list: readonly { sha: string }[], wanted: string): boolean => list.some(({ sha }) => sha === wanted);

/** Restores stashes that a step dropped. All worktrees share one stash list, so this applies in worktrees too. */
async function guardStashes({ workspace, recorder }: StepContext, step: FinishedStep): Promise<void> {
  const { before, after, label, trace } = step;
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
