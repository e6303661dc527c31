// Whether what was proven is still on the branch.
import { hasBranch } from '../system/git/branches.js';
import { hasObject, isAncestor } from '../system/git/history.js';
import { Repository } from '../system/git/repository.js';
import type { Job } from './job.js';
import type { PhaseEnd } from './journal/events.js';
import { JobState } from './journal/state.js';

/** How the verified or approved phases whose commits have left the branch must read now. */
export async function goneEnds(job: Job, state: JobState): Promise<PhaseEnd[]> {
  const proven = job.phases.flatMap(({ name }) => {
    const { end, proof, commits, isAccepted } = state.phase(name);
    const commit = proof?.commit ?? commits.at(-1)?.sha;
    return end && (end.result === 'verified' || isAccepted) && commit ? { end, commit } : [];
  });
  const repository = proven.length > 0 && Repository.around(job.root);
  if (!repository) return [];
  const own = state.branch?.name;
  const branch = own && (await hasBranch(repository, own)) ? own : undefined;
  const tip = await repository.find(['rev-parse', '--verify', '--quiet', branch ? `refs/heads/${branch}` : 'HEAD']);
  const gone: PhaseEnd[] = [];
  for (const { end, commit } of proven) {
    if (tip && (await hasObject(repository, commit)) && (await isAncestor(repository, commit, tip))) continue;
    const why = `its commit, ${commit.slice(0, 7)}, is no longer on ${branch ?? 'this branch'}`;
    const fix = 'If it was rebased or squashed, `ralphss verify` proves it again.';
    gone.push({ phase: end.phase, gateHash: end.gateHash, result: 'unverified', why, fix });
  }
  return gone;
}

/** The job's state as git has it today, for those who only look. Nothing is written. */
export async function stateToday(job: Job): Promise<JobState> {
  const state = JobState.read(job.dir);
  for (const end of await goneEnds(job, state)) Object.assign(state.phase(end.phase), { end, isAccepted: false });
  return state;
}
