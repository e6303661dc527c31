import { basename, resolve } from 'node:path';
import { startOrRemove } from '../../job/control/remove.js';
import type { JobPlace } from '../../job/job.js';
import { JobState } from '../../job/journal/state.js';
import { JOB_FILE, RUN_SCRIPT } from '../../job/layout.js';
import { listJobs } from '../../job/listing.js';
import { loadJob } from '../../job/load.js';
import { isPlanOf } from '../../job/plan-ticks.js';
import { namesIssue } from '../../scaffold/github-issue.js';
import type { Source } from '../../scaffold/source.js';
import { UserError } from '../../system/errors.js';
import { isFile, readTextIfPresent } from '../../system/files.js';
import { displayPath } from '../../system/paths.js';
import { hashOf } from '../../system/text.js';
import type { Context, Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';
import type { UpdateFlags } from '../launch/update.js';
import { type WatchOptions, watchRun, watchSeries } from '../launch/watch-run.js';
import { settingsIn } from '../setting-flags.js';

interface Options extends WatchOptions, UpdateFlags {
  update?: boolean;
}

interface Target {
  existing?: JobPlace;
  source?: Source;
  phasesAt?: string;
  /** The plan file differs from the job's plan, but only in its ticks. */
  hasNewTicks?: boolean;
}

const planFiles = (): Promise<typeof import('../launch/job-for-file.js')> => import('../launch/job-for-file.js');

async function targetOf(word: string | undefined, { update }: Options, context: Context): Promise<Target> {
  const isPlan =
    word === '-' ||
    namesIssue(word ?? '') ||
    (word !== undefined && isFile(resolve(context.cwd, word)) && ![RUN_SCRIPT, JOB_FILE].includes(basename(word)));
  if (isPlan && word) return (await planFiles()).readPlanFile(word, context, update);
  const existing = await pickJob(word, context);
  const ticked = update ? undefined : planWithUsersTicks(existing);
  return ticked
    ? { ...(await (await planFiles()).readPlanFile(displayPath(context.cwd, ticked), context)), existing }
    : { existing };
}

/** The path of a job's plan file, if it has new ticks. An agent that works in place could have made those itself. */
function planWithUsersTicks(place: JobPlace): string | undefined {
  const state = JobState.read(place.dir);
  const areUsers = state.turnCount === 0 || state.landing || state.branch?.inWorktree;
  // After a kill the job's own files may be damaged, until the run has put them back.
  const mayBeDamaged = state.run && !state.run.end;
  if (!areUsers || mayBeDamaged || state.run?.end?.reason === 'done') return undefined;
  const job = loadJob(place);
  const path = job.source && job.phases.length > 0 ? resolve(job.root, job.source.path) : '';
  const text = isFile(path) ? readTextIfPresent(path) : undefined;
  if (!text || hashOf(text) === job.source?.hash || !isPlanOf(job, text)) return undefined;
  // Another job that was made from the same file ticks it too.
  const isShared = listJobs(job.root).some(
    (other) => other.dir !== job.dir && other.job?.source?.path === job.source?.path,
  );
  return isShared ? undefined : path;
}

export const run: Handler<Options> = async (words, options, context) => {
  const flags = settingsIn(options);
  if (words.length > 1 && (options.phase ?? options.until ?? options.holdout ?? options.fromRound) !== undefined)
    throw new UserError('--phase, --until, --holdout and --from-round are for one job.', 'Name only one.');
  const targets: Target[] = [];
  const justRead = new Set<string>();
  for (const word of words.length > 0 ? new Set(words) : [undefined])
    targets.push(await targetOf(word, options, context));

  // Every plan is drafted first, so that a fault in the last plan shows before the first plan is paid for.
  for (const { existing, source } of targets)
    if (!existing && source && targets.length > 1) await (await planFiles()).draftForRun(source, flags, context.cwd);
  for (const target of targets) {
    const { existing, source, hasNewTicks } = target;
    if (source && (!existing || options.update) && !options.dryRun) {
      const { agreedReading } = await import('../launch/reading.js');
      target.phasesAt = await agreedReading(source, { ...options, flags, isNew: !existing }, context);
    }
    if (!existing || !(options.update || (source && !options.dryRun))) continue;
    const { noteOpenBoxes, showAndUpdate, takeTicks } = await import('../launch/update.js');
    if (!options.update) {
      if (hasNewTicks) await takeTicks(existing, source as Source);
      await noteOpenBoxes(existing);
    } else if (!(await showAndUpdate(existing, { source, reader: { flags, isPatient: true } }, options, context)))
      return 1;
    else justRead.add(existing.dir);
  }
  if (options.dryRun) {
    const { showForecast } = await import('../launch/dry-run.js');
    for (const { existing, source } of options.update ? targets.filter(({ existing }) => !existing) : targets) {
      const target = existing ?? (await (await planFiles()).draftForRun(source as Source, flags, context.cwd));
      await showForecast(target, flags, options);
    }
    return undefined;
  }

  const plans = targets.map(({ existing, source, phasesAt }) => ({
    existing,
    async job() {
      const place = existing ?? (await (await planFiles()).writeForRun(source as Source, flags, context, phasesAt));
      if (!existing) justRead.add(place.dir);
      return place;
    },
  }));
  const [only] = plans;
  if (!only || plans.length > 1) return watchSeries(words, plans, { ...options, flags, justRead }, context);
  const job = await only.job();
  const start = (): Promise<number> => watchRun(job, { ...options, flags, justRead }, context);
  return only.existing ? start() : startOrRemove(job, start);
};

export const verify: Handler<WatchOptions> = async ([wanted], options, context) => {
  const job = loadJob(await pickJob(wanted, context));
  const { verification } = await import('../../modes/plan/verify.js');
  const how = verification(job, settingsIn(options));
  if (typeof how !== 'string') return watchRun(job, { ...options, ...how }, context);
  console.error(how);
  return 1;
};
