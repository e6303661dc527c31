import type { JobState } from '../../job/journal/state.js';
import { isSame } from '../../system/git/entries.js';
import type { Checkpoint } from './checkpoints/checkpoint.js';
import { filesWhere } from './checkpoints/checkpoint.js';
import { repositoryChanges } from './repository-changes.js';
import { claimLateWork } from './rescue/after-crash.js';
import { findUsersArrivals } from './rescue/arrivals.js';
import { copyLostByProducts } from './rescue/doubtful-losses.js';
import { rescueFiles } from './rescue/files.js';
import { keepCommittedFromFolders } from './rescue/ignored-folders.js';
import { rescueIndex, rescueStashes } from './rescue/index-and-stash.js';
import type { FinishedStep, RescueContext } from './rescue/step.js';
import { isNamedIn } from './rescue/step.js';

export interface AccountContext extends RescueContext {
  state: Pick<JobState, 'hasMade' | 'firstStarted'>;
}

/** After anything that can write: reports what it did to the repository, and brings back what it took from the user. */
export async function accountFor(
  context: AccountContext,
  step: FinishedStep,
  found: Checkpoint,
): Promise<{ after: Checkpoint; rescued: string[] }> {
  const { workspace, recorder, state } = context;
  const latest = (): Promise<Checkpoint> => workspace.revise(new Map());
  for (const message of await repositoryChanges(workspace, step, found, (sha) => state.hasMade(sha)))
    recorder.report(message);
  await rescueStashes(context, step, found);
  const origins = {
    top: workspace.top,
    before: step.before,
    after: found,
    since: Date.parse(state.firstStarted ?? ''),
  };
  const arrivals = await findUsersArrivals(workspace, step, origins);
  const files = await rescueFiles(context, step, await latest());
  await workspace.revise(new Map(arrivals.map((path) => [path, { owner: 'user', wasFound: 'copy' }])));
  await keepCommittedFromFolders(workspace, { ...origins, after: await latest() }, step.history);
  // A file that a gate or a hook made is work once the agent's task is to write it.
  const wanted = filesWhere(
    found,
    (file, path) =>
      step.task &&
      file.owner === 'by-product' &&
      !isSame(step.before.files.get(path)?.now, file.now) &&
      isNamedIn(step, path),
  );
  await workspace.revise(new Map(wanted.map(([path]) => [path, { owner: 'agent' }])));
  await copyLostByProducts(context, step, await latest());
  const staged = await rescueIndex(context, step, await latest());
  await claimLateWork(context, step, await latest());
  return { after: await latest(), rescued: [...new Set([...files, ...staged])] };
}
