import { basename, resolve } from 'node:path';
import { startOrRemove } from '../../job/control/remove.js';
import { JOB_FILE, RUN_SCRIPT } from '../../job/layout.js';
import { isFile } from '../../system/files.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';
import { type WatchOptions, watchRun } from '../launch/watch-run.js';
import { settingsIn } from '../setting-flags.js';

const run: Handler<WatchOptions> = async ([target], options, context) => {
  const isPlan =
    target === '-' ||
    (target !== undefined &&
      isFile(resolve(context.cwd, target)) &&
      ![RUN_SCRIPT, JOB_FILE].includes(basename(target)));
  const flags = settingsIn(options);
  const { job, isNew } = isPlan
    ? await (await import('../launch/job-for-file.js')).jobForFile(target, flags, context)
    : { job: await pickJob(target, context), isNew: false };
  const start = (): Promise<number> => watchRun(job, { ...options, flags }, context);
  return isNew ? startOrRemove(job, start) : start();
};

export default run;
