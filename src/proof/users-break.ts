// Finds what the user's own commits have broken. No agent is asked to repair that, since a repair could undo them.

import { isBehind } from '../job/standing.js';
import { type Commit, log } from '../system/git/history.js';
import { idsThat, type TestRun } from './lab/test-run.js';
import type { ProofContext } from './subject.js';
import { baselinesAt } from './suite.js';

/** Finds the user's commit since which a check has failed. The check passed on the commit `since`. */
export async function usersCommitThatFails(
  { state, workspace }: ProofContext,
  since: string,
  failsOn: (commit: string) => Promise<boolean>,
): Promise<Commit | undefined> {
  const { repository } = workspace;
  // After the user's own rebase the job's commits have new ids, and are known only by their subjects.
  if (!repository || !(await isBehind(repository, since, (await workspace.current()).head))) return undefined;
  const subjects = new Set([...state.phases.values()].flatMap(({ commits }) => commits.map(({ subject }) => subject)));
  const isUsers = ({ sha, subject }: Commit): boolean =>
    state.isUsersCommit(sha) && (state.hasMade(sha) || !subjects.has(subject));
  // Each stretch of the user's commits is tried at both of its ends, newest first.
  for (let left = await log(repository, '--first-parent', 'HEAD', `^${since}`); ; ) {
    const at = left.findLastIndex(isUsers);
    const last = left[at];
    if (!last || !(await failsOn(last.sha))) return undefined;
    left = left.slice(0, left.slice(0, at).findLastIndex((commit) => !isUsers(commit)) + 1);
    const before = left.at(-1);
    if (!before || !(await failsOn(before.sha))) return last;
  }
}

export interface UsersBreak {
  commit: Commit;
  tests: string[];
}

/** Finds the failing tests of a run that passed before the job, and have failed since a commit of the user's. */
export async function usersBreakIn(run: ProofContext, { failed }: TestRun): Promise<UsersBreak | undefined> {
  const start = run.state.start?.head;
  if (!start || failed.length === 0) return undefined;
  const failingOn = async (commit: string): Promise<string[]> => {
    const passedBefore = new Set(idsThat('passed', await baselinesAt(run, start)));
    const suspects = failed.filter((id) => passedBefore.has(id));
    const failing = new Set(suspects.length > 0 ? idsThat('failed', await baselinesAt(run, commit)) : []);
    return suspects.filter((id) => failing.has(id));
  };
  const commit = await usersCommitThatFails(run, start, async (sha) => (await failingOn(sha)).length > 0);
  return commit && { commit, tests: await failingOn(commit.sha) };
}
