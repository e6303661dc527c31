import { basename, resolve } from 'node:path';
import { JOB_FILE, RUN_SCRIPT } from '../job/layout.js';
import { isFile } from '../system/files.js';
import { pickJob } from './pick-job.js';
import type { Handler } from './program.js';
import { settingsIn } from './setting-flags.js';
import { type WatchOptions, watchRun } from './watch-run.js';

const run: Handler<WatchOptions> = async ([target], options, context) => {
  const isPlan =
    target === '-' ||
    (target !== undefined &&
      isFile(resolve(context.cwd, target)) &&
      ![RUN_SCRIPT, JOB_FILE].includes(basename(target)));
  const flags = settingsIn(options);
  const job = isPlan
    ? await (await import('./job-for-file.js')).jobForFile(target, flags, context)
    : await pickJob(target, context);
  return watchRun(job, { ...options, flags }, context);
};

export default run;
