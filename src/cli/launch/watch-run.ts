import { join, resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { queueMessage, sendOrder } from '../../job/control/inbox.js';
import type { JobPlace } from '../../job/job.js';
import type { Part } from '../../job/journal/events.js';
import { JobState } from '../../job/journal/state.js';
import { READING_FILE } from '../../job/layout.js';
import type { Outcome, RunOptions } from '../../run/run.js';
import { runJob } from '../../run/run-job.js';
import { overallResultOf, runSeries, type SeriesOptions } from '../../run/series.js';
import { isFile } from '../../system/files.js';
import { ownCommand, shellCommand } from '../../system/process/shell.js';
import { plural } from '../../system/text.js';
import { jsonView, plainView, type View } from '../../views/plain.js';
import { reportOf } from '../../views/report.js';
import { continueCommand, repeatedFlags, runCommand } from '../../views/run-command.js';
import { isTerminal, print, showParagraphs } from '../../views/style.js';
import { seriesSummaryOf, summaryOf } from '../../views/summary.js';
import type { Context } from '../context.js';
import { abortOnSignals } from '../signals.js';

export interface WatchOptions extends Part, Omit<RunOptions, 'job' | 'fromRound'> {
  json?: boolean;
  yes?: boolean;
  fromRound?: string;
  /** The jobs whose plan was just sent to a model. If that reading failed, it is not paid for again. */
  justRead?: ReadonlySet<string>;
}

async function viewFor({ dir, root }: JobPlace, json: boolean | undefined, { verbose }: Context): Promise<View> {
  if (json) return jsonView;
  if (!isTerminal()) return plainView({ root, verbose });
  const [{ LiveView }, { Keys }] = await Promise.all([import('../../views/live.js'), import('../../views/keys.js')]);
  const state = JobState.read(dir);
  const keys = Keys.ifPossible({
    order: (order) => state.run && sendOrder(dir, state.run.id, order),
    say: (text) => queueMessage(dir, text),
  });
  return new LiveView(state, { root, verbose }, keys);
}

async function watch(
  job: JobPlace,
  { json, yes, justRead, fromRound, holdout, phase, until, ...options }: WatchOptions,
  context: Context,
  more: Pick<RunOptions, 'series' | 'signal'>,
): Promise<Outcome> {
  const { mode, onlyMessages, flags, passingFlags } = options;
  if (!mode && !onlyMessages && !justRead?.has(job.dir) && isFile(join(job.dir, READING_FILE)))
    await (await import('./update.js')).showFirstReading(job, { flags: { ...flags, ...passingFlags }, yes }, context);
  // V8 collects a larger young heap less often, so a flood of agent output would take 25 MB more at its peak.
  setFlagsFromString('--semi-space-growth-factor=1');
  // Without this limit, V8 lets the old heap grow to four times its live size before collecting it.
  setFlagsFromString('--heap-growing-percent=20');
  const view = await viewFor(job, json, context);
  const outcome = await runJob({
    ...options,
    job,
    holdout: holdout && resolve(context.shellDir, holdout),
    fromRound: fromRound === undefined ? undefined : Number(fromRound),
    part: { phase, until },
    ...more,
    reportOf: (overview) => reportOf(overview, job.root, runCommand(job.dir, job.root)),
    // The closing summary shows the ending, so the view does not.
    onEvent: (event) => (json || event.type !== 'run-end' ? view.show(event) : undefined),
  }).finally(() => view.close());

  const lastEnd = json && outcome.alreadyDone && outcome.state.run?.end;
  if (lastEnd) view.show(lastEnd);
  return outcome;
}

/** Runs a job in this terminal, and resolves to the exit code. */
export async function watchRun(job: JobPlace, options: WatchOptions, context: Context): Promise<number> {
  const { overview, alreadyDone, exitCode, state } = await watch(job, options, context, { signal: abortOnSignals() });
  if (options.json) return exitCode;
  const command = continueCommand(job.dir, context.shellDir, state);
  if (!alreadyDone) print('');
  await showParagraphs(
    alreadyDone ? `${job.name} is already finished` : job.name,
    summaryOf(overview, { cwd: context.shellDir, verbose: context.verbose, command }),
  );
  return exitCode;
}

/** Like `watchRun` for several jobs, with one closing summary. `words` are how the user named the jobs. */
export async function watchSeries(
  words: readonly string[],
  plans: SeriesOptions<Outcome>['plans'],
  options: WatchOptions,
  context: Context,
): Promise<number> {
  const signal = abortOnSignals();
  const outcomes = await runSeries({ plans, run: (job, series) => watch(job, options, context, { series, signal }) });
  const { exitCode, state } = overallResultOf(outcomes);
  if (options.json) return exitCode;
  const command = `${ownCommand(context.shellDir)} run ${shellCommand([...words, ...repeatedFlags(state)])}`;
  print('');
  const overviews = outcomes.map(({ overview }) => overview);
  const summary = seriesSummaryOf(overviews, words, { cwd: context.shellDir, verbose: context.verbose, command });
  await showParagraphs(plural(plans.length, 'plan'), summary);
  return exitCode;
}
