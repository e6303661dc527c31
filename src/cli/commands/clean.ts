import { removeJob, whyKept } from '../../job/control/remove.js';
import { UserError } from '../../system/errors.js';
import { plural } from '../../system/text.js';
import { print } from '../../views/style.js';
import { listJobs, pickJob } from '../dialogs/pick-job.js';
import type { Handler } from '../program.js';

const clean: Handler<{ dryRun?: boolean; force?: boolean; yes?: boolean }> = async (
  [wanted],
  { dryRun, force, yes },
  context,
) => {
  const named = wanted === undefined ? undefined : await pickJob(wanted, context);
  const jobs = listJobs(context.cwd).filter(({ dir }) => !named || dir === named.dir);
  if (named && jobs.length === 0)
    throw new UserError(`${wanted} is not under this project's .ralphss folder.`, 'Remove it yourself.');
  const doomed = jobs.filter(({ name, dir, overview }) => {
    const reason = named && force ? undefined : whyKept(dir, overview);
    if (reason && named) throw new UserError(`${name} ${reason}.`, 'Add --force to remove it anyway.');
    if (reason) print([{ text: `Kept ${name}: it ${reason}.`, tone: 'dim' }]);
    return !reason;
  });
  if (doomed.length === 0) return void print(['There is no finished job to remove.']);
  if (dryRun) return void print(doomed.map(({ name }) => `Would remove ${name}`));
  if (context.interactive && !yes && !named) {
    const [{ confirm }, { answerTo }] = await Promise.all([import('@clack/prompts'), import('../dialogs/ask.js')]);
    print(doomed.map(({ name }) => `  ${name}`));
    if (!(await answerTo(confirm({ message: `Remove ${plural(doomed.length, 'finished job')}, logs included?` }))))
      return undefined;
  }
  for (const { name, dir, overview } of doomed) {
    await removeJob(dir);
    const kept = (overview?.worktrees ?? []).map(
      (worktree) => `  Its branch ${worktree.branch} stays, in ${worktree.dir}`,
    );
    print([`Removed ${name}`, ...kept]);
  }
  return undefined;
};

export default clean;
