// Finds what the user's own commits have broken. No agent is asked to repair that, since a repair could undo them.

import type { TestStatus } from '../ecosystems/ecosystem.js';
import { type Commit, isBehind, log } from '../system/git/history.js';
import { idsThat, type TestRun } from './lab/test-run.js';
import type { ProofContext, Subject } from './subject.js';
import { baselinesAt } from './suite.js';
import { workBetween } from './work.js';

/** Finds the stretch of the user's commits since which a check has failed. The check passed on the commit `since`. */
export async function usersCommitsThatFail(
  { state, workspace }: ProofContext,
  since: string,
  failsOn: (commit: string) => Promise<boolean>,
): Promise<{ before: string; last: Commit } | undefined> {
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
    const before = left.at(-1)?.sha ?? since;
    if (before === since || !(await failsOn(before))) return { before, last };
  }
}

export interface UsersBreak {
  commit: Commit;
  tests: string[];
}

/** Finds the failing tests of a run that passed before the job, and have failed since the user changed the code. */
export async function usersBreakIn(
  run: ProofContext,
  { base = run.state.proofs.judgedCommit }: Pick<Subject, 'base'>,
  { failed }: TestRun,
): Promise<UsersBreak | undefined> {
  const start = run.state.start?.head;
  if (!start || !base || base === start || failed.length === 0) return undefined;
  const among = async (ids: readonly string[], status: TestStatus, commit: string): Promise<string[]> => {
    const known = new Set(ids.length > 0 ? idsThat(status, await baselinesAt(run, commit)) : []);
    return ids.filter((id) => known.has(id));
  };
  const failingOn = async (commit: string): Promise<string[]> =>
    among(await among(await among(failed, 'passed', start), 'failed', base), 'failed', commit);
  const stretch = await usersCommitsThatFail(run, start, async (sha) => (await failingOn(sha)).length > 0);
  if (!stretch) return undefined;
  const { before, last } = stretch;
  // A user who changes a test may be saying what the job is to build.
  const work = await workBetween(run, { base: before, commit: last.sha });
  return work?.tests.length === 0 ? { commit: last, tests: await failingOn(last.sha) } : undefined;
}
