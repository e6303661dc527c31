import type { JobState } from '../../job/journal/state.js';
import type { Checkpoint } from './checkpoints/checkpoint.js';
import { repositoryChanges } from './repository-changes.js';
import { claimLateWork } from './rescue/after-crash.js';
import { findUsersArrivals } from './rescue/arrivals.js';
import { copyLostByProducts, rescueFiles } from './rescue/files.js';
import { rescueIndex, rescueStashes } from './rescue/index-and-stash.js';
import type { FinishedStep, RescueContext } from './rescue/step.js';

export interface AccountContext extends RescueContext {
  state: Pick<JobState, 'hasMade'>;
}

/** After anything that can write: reports what it did to the repository, and brings back what it took from the user. */
export async function accountFor(
  context: AccountContext,
  step: FinishedStep,
  found: Checkpoint,
): Promise<{ after: Checkpoint; rescued: string[] }> {
  const { workspace, recorder, state } = context;
  const latest = (): Promise<Checkpoint> => workspace.revise(new Map());
  for (const message of repositoryChanges(step, found, (sha) => state.hasMade(sha))) recorder.report(message);
  await rescueStashes(context, step, found);
  const arrivals = await findUsersArrivals(workspace, step, found);
  const files = await rescueFiles(context, step, await latest());
  await workspace.revise(new Map(arrivals.map((path) => [path, { owner: 'user', wasFound: 'copy' }])));
  await copyLostByProducts(context, step, await latest());
  const staged = await rescueIndex(context, step, await latest());
  await claimLateWork(context, step, await latest());
  return { after: await latest(), rescued: [...new Set([...files, ...staged])] };
}
