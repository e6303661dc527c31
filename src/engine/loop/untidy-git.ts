// Finds problems that an agent has left in git, and must fix before the work can be proven.
import type { JobState } from '../../job/journal/state.js';
import { listSome } from '../../system/text.js';
import { agentsOperation, describeOperation } from '../evidence/git-obstacles.js';
import type { Workspace } from '../evidence/workspace.js';
import type { Red } from './goal.js';

export interface UntidyContext {
  workspace: Workspace;
  state: Pick<JobState, 'rebases' | 'exposed' | 'lastCommit'>;
}

export async function unfinishedOperation(context: UntidyContext): Promise<Red | undefined> {
  const operation = await agentsOperation(context);
  if (!operation) return undefined;
  const data = describeOperation(operation);
  const summary = `${data.what}, which the agent began and has not finished. \`${data.undo}\` gives it up.`;
  return { summary, output: summary, guidance: { template: 'unfinished-git', data } };
}

/** Asks the agent to remove committed secrets. With `turn`, asks only once, since the secret may be test data. */
export function exposure({ workspace, state }: UntidyContext, turn?: number): Red | undefined {
  const { files: all = [], since, turnsBefore = 0 } = state.exposed.get(workspace.name) ?? {};
  // In the user's checkout, rewriting the history could destroy the only version of the user's draft.
  const files = all.filter(({ why }) => workspace.isOwn || why !== 'yours');
  if (files.length === 0 || (turn !== undefined && turn > turnsBefore)) return undefined;
  const summary = `The agent committed ${listSome(files.map(({ path }) => path))}, which must not be pushed.`;
  const listed = files.slice(0, 20).map(({ path, why }) => ({ path, isSecret: why === 'secret' || why === 'key' }));
  return {
    summary,
    output: summary,
    guidance: { template: 'exposed', data: { files: listed, since: since?.slice(0, 12) ?? '' } },
  };
}
