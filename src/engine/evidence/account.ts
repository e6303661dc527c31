import { basename } from 'node:path';
import type { JobState } from '../../job/journal/state.js';
import { isSame } from '../../system/git/entries.js';
import { type Checkpoint, pathsWhere } from './checkpoints/checkpoint.js';
import { giveLateFilesToUser, guardFiles } from './guard/in-place.js';
import { guardStashes } from './guard/stashes.js';
import type { FinishedStep, GuardContext } from './guard/step.js';
import { repositoryChanges } from './repository-changes.js';

export interface AccountContext extends GuardContext {
  state: Pick<JobState, 'hasMade'>;
}

/** Runs after every step that can write. Reports changes to the repository, and rescues the user's lost files. */
export async function accountFor(
  context: AccountContext,
  step: FinishedStep,
  found: Checkpoint,
): Promise<{ after: Checkpoint; rescued: string[] }> {
  const { workspace, recorder, state } = context;
  for (const message of await repositoryChanges(workspace, step, found, (sha) => state.hasMade(sha)))
    recorder.report(message);
  const rescued = workspace.isOwn ? [] : await guardFiles(context, step, found);
  await guardStashes(context, step, await workspace.lastTaken());
  if (!workspace.isOwn) await giveLateFilesToUser(context, step);
  // A by-product of a gate or a hook counts as the agent's work if the task names the file and the turn changed it.
  const wanted = pathsWhere(
    found,
    ({ owner, now }, path) =>
      owner === 'by-product' && step.task?.includes(basename(path)) && !isSame(step.before.files.get(path)?.now, now),
  );
  return { after: await workspace.setOwner(wanted, 'agent'), rescued };
}
