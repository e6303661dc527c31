import { removeJob, whyKept } from '../../job/control/remove.js';
import { listJobs } from '../../job/listing.js';
import { privateDirsOf } from '../../job/private-dir.js';
import { removeMergedBranch } from '../../run/changes/merged-branch.js';
import { UserError } from '../../system/errors.js';
import { isDirectory } from '../../system/files.js';
import { plural } from '../../system/text.js';
import { print } from '../../views/style.js';
import type { Handler } from '../context.js';
import { agrees } from '../dialogs/agree.js';
import { pickJob } from '../dialogs/pick-job.js';

const clean: Handler<{ dryRun?: boolean; force?: boolean; yes?: boolean }> = async (
  [wanted],
  { dryRun, force, yes },
  context,
) => {
  const named = wanted === undefined ? undefined : await pickJob(wanted, context);
  const jobs = listJobs(context.cwd).filter(({ dir }) => !named || dir === named.dir);
  if (named && jobs.length === 0)
    throw new UserError(`${wanted} is not under this project's .ralphss folder.`, 'Remove it yourself.');
  const toRemove = jobs.filter(({ name, dir, overview }) => {
    const reason = named && force ? undefined : whyKept(dir, overview);
    if (reason && named) throw new UserError(`${name} ${reason}.`, 'Add --force to remove it anyway.');
    if (reason) print([{ text: `Kept ${name}: it ${reason}.`, tone: 'dim' }]);
    return !reason;
  });
  if (toRemove.length === 0) return void print(['There is no finished job to remove.']);
  if (dryRun)
    return void print(
      toRemove.map(
        ({ name, overview }) =>
          `Would remove ${name}${overview?.branch ? ', and its branch if that is merged and the job created it' : ''}`,
      ),
    );
  if (context.interactive && !yes && !named) {
    print(toRemove.map(({ name }) => `  ${name}`));
    if (!(await agrees(`Remove ${plural(toRemove.length, 'finished job')}, logs included?`, yes, context)))
      return undefined;
  }
  for (const job of toRemove) {
    const { name, overview } = job;
    const { copies } = privateDirsOf(job);
    const aboutBranch = overview?.status === 'done' && job.job && (await removeMergedBranch(job.job));
    const warnings = await removeJob(job);
    const kept = (overview?.worktrees ?? []).map(
      (worktree) => `  Its branch ${worktree.branch} stays, in ${worktree.dir}`,
    );
    print([
      `Removed ${name}`,
      ...(aboutBranch ? [`  ${aboutBranch}`] : []),
      ...kept,
      ...warnings,
      ...(isDirectory(copies) ? [`  The copies of your files stay, in ${copies}`] : []),
    ]);
  }
  return undefined;
};

export default clean;
