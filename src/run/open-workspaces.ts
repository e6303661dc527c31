import { Workspaces } from '../engine/evidence/workspaces.js';
import type { JobPlace } from '../job/job.js';
import { privateDirsOf } from '../job/private-dir.js';
import { Repository } from '../system/git/repository.js';
import { isIgnoredByGit } from '../system/git/status.js';

/** If the repository ignores the project's folder, the project is treated as having no git. */
export async function openWorkspaces(job: JobPlace, report: (message: string) => void): Promise<Workspaces> {
  const { root } = job;
  const repository = Repository.around(root);
  const isIgnored = repository && root !== repository.top && (await isIgnoredByGit(repository, root));
  return new Workspaces(job, privateDirsOf(job, repository), isIgnored ? undefined : repository, report);
}
