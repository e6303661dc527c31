import { removeJob, whyKept } from '../../job/control/remove.js';
import type { Job } from '../../job/job.js';
import { type ListedJob, listJobs } from '../../job/listing.js';
import { privateDirsOf } from '../../job/private-dir.js';
import { removeMergedBranch } from '../../run/changes/merged-branch.js';
import { stateOnGitHub } from '../../run/follow-pull-request.js';
import { UserError } from '../../system/errors.js';
import { isDirectory } from '../../system/files.js';
import { hasBranch } from '../../system/git/branches.js';
import { Repository } from '../../system/git/repository.js';
import { plural } from '../../system/text.js';
import { dim, print } from '../../views/style.js';
import type { Handler } from '../context.js';
import { agrees } from '../dialogs/ask.js';
import { pickJob } from '../dialogs/pick-job.js';

interface Options {
  dryRun?: boolean;
  force?: boolean;
  yes?: boolean;
}

/** Until its branch is merged, the job is needed for its receipts, for `redo`, and to follow its pull request. */
async function whyStillNeeded(job: Job): Promise<string | undefined> {
  const { branch, lastCommit, mergedInto } = await stateOnGitHub(job);
  const repository = Repository.around(job.root);
  if (!repository || !branch?.base || branch.base === branch.name || !lastCommit || mergedInto) return undefined;
  const isLeft = await hasBranch(repository, branch.name);
  return isLeft ? `has work on the branch ${branch.name} that is not merged into ${branch.base}` : undefined;
}

async function remove(listed: ListedJob): Promise<void> {
  const { name, job, overview } = listed;
  const { copies } = privateDirsOf(listed);
  const aboutBranch = overview?.status === 'done' && job && (await removeMergedBranch(job));
  const warnings = await removeJob(listed);
  print(
    `Removed ${name}`,
    aboutBranch && `  ${aboutBranch}`,
    overview?.worktrees.map(({ branch, dir }) => `  Its branch ${branch} stays, in ${dir}`),
    warnings,
    isDirectory(copies) && `  The copies of your files stay, in ${copies}`,
  );
}

export const clean: Handler<Options> = async ([wanted], { dryRun, force, yes }, context) => {
  const named = wanted === undefined ? undefined : await pickJob(wanted, context);
  const jobs = listJobs(context.cwd).filter(({ dir }) => !named || dir === named.dir);
  if (named && jobs.length === 0)
    throw new UserError(`${wanted} is not under this project's .ralphss folder.`, 'Remove it yourself.');
  const toRemove: ListedJob[] = [];
  for (const listed of jobs) {
    const { name, dir, job, overview } = listed;
    const reason = !(named && force) && (whyKept(dir, overview) ?? (job && (await whyStillNeeded(job))));
    if (reason && named) throw new UserError(`${name} ${reason}.`, 'Add --force to remove it anyway.');
    if (reason) print(dim(`Kept ${name}: it ${reason}.`));
    else toRemove.push(listed);
  }
  if (toRemove.length === 0) return print('There is no finished job to remove.');
  if (!dryRun && context.interactive && !yes && !named) {
    print(toRemove.map(({ name }) => `  ${name}`));
    if (!(await agrees(`Remove ${plural(toRemove.length, 'finished job')}, logs included?`, yes, context))) return;
  }
  for (const listed of toRemove) {
    const branch = listed.overview?.branch ? ', and its branch if that is merged and the job created it' : '';
    if (dryRun) print(`Would remove ${listed.name}${branch}`);
    else await remove(listed);
  }
};
