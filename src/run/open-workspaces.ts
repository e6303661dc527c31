import { Workspaces } from '../engine/evidence/workspaces.js';
import type { JobPlace } from '../job/job.js';
import { privateDirsOf } from '../job/private-dir.js';
import { Repository } from '../system/git/repository.js';

/** A project that its repository ignores is worked on as one without git. */
export async function openWorkspaces(job: JobPlace, report: (message: string) => void): Promise<Workspaces> {
  const { root } = job;
  const repository = Repository.around(root);
  const isIgnored = root !== repository?.top && (await repository?.holds(['check-ignore', '--quiet', '--', root]));
  return new Workspaces(job, privateDirsOf(job, repository), isIgnored ? undefined : repository, report);
}
