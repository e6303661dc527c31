import { tickLanded } from '../../checkouts/landed-ticks.js';
import type { Job } from '../../job/job.js';
import { mergedBase } from '../../job/standing.js';
import { deleteBranch, tipOf } from '../../system/git/branches.js';
import { Repository } from '../../system/git/repository.js';
import { stateOnGitHub } from '../follow-pull-request.js';

/** Deletes the branch of a merged job, if the job created it and it has gained no commit since. Resolves to what the user should know. */
export async function removeMergedBranch(job: Job): Promise<string | undefined> {
  const [state, repository] = [await stateOnGitHub(job), Repository.around(job.root)];
  await tickLanded(job, state);
  const name = state.branch?.isOwn && state.branch.name;
  const tip = name && repository && (await tipOf(repository, name));
  if (!tip || !name || !repository) return undefined;
  const isMerged = (state.mergedInto && tip === state.pullRequest?.head) || (await mergedBase(repository, state));
  if (!isMerged) return `Its branch ${name} stays, since it has work that is not merged.`;
  const refusal = await deleteBranch(repository, name);
  return refusal
    ? `Its branch ${name} is merged, but stays since it is checked out.`
    : `Its branch ${name} was merged, and is deleted. It was at ${tip.slice(0, 7)}.`;
}
