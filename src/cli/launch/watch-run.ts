import { join, resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import type { OtherMachines } from '../../engine/loop/other-machines.js';
import { queueMessage, sendOrder } from '../../job/control/inbox.js';
import type { JobPlace } from '../../job/job.js';
import type { Part } from '../../job/journal/events.js';
import { JobState } from '../../job/journal/state.js';
import { READING_FILE } from '../../job/layout.js';
import type { WrittenSettings } from '../../job/settings/setting-table.js';
import type { Mode } from '../../modes/mode.js';
import type { Outcome, RunOptions } from '../../run/run-job.js';
import { runJob } from '../../run/run-job.js';
import type { SeriesOptions } from '../../run/series.js';
import { chiefOf, runSeries } from '../../run/series.js';
import { isFile } from '../../system/files.js';
import { ownCommand, shellCommand } from '../../system/process/shell.js';
import { plural } from '../../system/text.js';
import { showParagraphs } from '../../views/paragraphs.js';
import { jsonView, plainView, type View } from '../../views/plain.js';
import { reportOf } from '../../views/report.js';
import { isTerminal, print } from '../../views/style.js';
import { continueCommand, repeatedFlags, runCommand, seriesSummaryOf, summaryOf } from '../../views/summary.js';
import type { Context } from '../context.js';
import { abortOnSignals } from '../signals.js';

export interface WatchOptions extends Part {
  json?: boolean;
  yes?: boolean;
  acceptEdits?: boolean;
  fromRound?: string;
  fresh?: boolean;
  onlyMessages?: boolean;
  asBefore?: boolean;
  flags?: WrittenSettings;
  passingFlags?: WrittenSettings;
  holdout?: string;
  mode?: Mode;
  otherMachines?: OtherMachines;
  /** The jobs whose plan a model has just failed to read, which is not paid for twice. */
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
  {
    json,
    acceptEdits,
    fromRound,
    fresh,
    onlyMessages,
    asBefore,
    holdout,
    mode,
    otherMachines,
    phase,
    until,
    flags = {},
    passingFlags,
    justRead,
    yes,
  }: WatchOptions,
  context: Context,
  more: Pick<RunOptions, 'series' | 'signal'>,
): Promise<Outcome> {
  if (!mode && !onlyMessages && !justRead?.has(job.dir) && isFile(join(job.dir, READING_FILE)))
    await (await import('./update.js')).showFirstReading(job, { flags: { ...flags, ...passingFlags }, yes }, context);
  // A larger young heap is collected less often, and a flood's spent buffers then pile up: 25 MB more at the peak.
  setFlagsFromString('--semi-space-growth-factor=1');
  // Or the old heap would grow to four times what it holds before it is collected.
  setFlagsFromString('--heap-growing-percent=20');
  const view = await viewFor(job, json, context);
  const outcome = await runJob({
    job,
    flags,
    passingFlags,
    acceptEdits,
    mode,
    otherMachines,
    holdout: holdout && resolve(context.shellDir, holdout),
    fresh,
    onlyMessages,
    asBefore,
    fromRound: fromRound === undefined ? undefined : Number(fromRound),
    part: { phase, until },
    ...more,
    reportOf: (overview) => reportOf(overview, job.root, runCommand(job.dir, job.root)),
    // The summary below tells the ending.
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
  if (!alreadyDone) print(['']);
  await showParagraphs(
    alreadyDone ? `${job.name} is already finished` : job.name,
    summaryOf(overview, { cwd: context.shellDir, verbose: context.verbose, command }),
  );
  return exitCode;
}

/** The same for several jobs, with one ending. `words` are how the user named them. */
export async function watchSeries(
  words: readonly string[],
  plans: SeriesOptions<Outcome>['plans'],
  options: WatchOptions,
  context: Context,
): Promise<number> {
  const signal = abortOnSignals();
  const outcomes = await runSeries({ plans, run: (job, series) => watch(job, options, context, { series, signal }) });
  const { exitCode, state } = chiefOf(outcomes);
  if (options.json) return exitCode;
  const command = `${ownCommand(context.shellDir)} run ${shellCommand([...words, ...repeatedFlags(state)])}`;
  print(['']);
  await showParagraphs(
    plural(plans.length, 'plan'),
    seriesSummaryOf(
      outcomes.map(({ overview }) => overview),
      words,
      { cwd: context.shellDir, verbose: context.verbose, command },
    ),
  );
  return exitCode;
}
