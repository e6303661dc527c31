import type { Commit } from '../system/git/history.js';
import { lineCountsOf } from '../system/git/history.js';
import { Repository } from '../system/git/repository.js';
import type { Overview } from './overview.js';

export interface CountedCommit extends Commit {
  /** Missing where git no longer has the commit. */
  files?: string[];
  added?: number;
  removed?: number;
}

/** The overview, with what each of its commits changed. */
export async function withLineCounts(overview: Overview, root: string): Promise<Overview> {
  const all = [...overview.phases.flatMap(({ commits }) => commits), ...overview.otherCommits];
  const repository = all.length > 0 ? Repository.around(root) : undefined;
  const counts = repository && (await lineCountsOf(repository, all));
  const counted = (commits: readonly Commit[]): CountedCommit[] =>
    commits.map((commit) => ({ ...commit, ...counts?.get(commit.sha) }));
  return {
    ...overview,
    otherCommits: counted(overview.otherCommits),
    phases: overview.phases.map((phase) => ({
      ...phase,
      commits: counted(phase.commits),
      work: phase.work?.map((work) => ({ ...work, commits: counted(work.commits) })),
    })),
  };
}
