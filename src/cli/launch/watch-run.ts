import { resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { queueMessage, sendOrder } from '../../job/control/inbox.js';
import type { JobPlace } from '../../job/job.js';
import { JobState } from '../../job/journal/state.js';
import type { WrittenSettings } from '../../job/settings/setting-table.js';
import { templatesFor } from '../../job/templates.js';
import type { Mode } from '../../modes/mode.js';
import { runJob } from '../../run/run-job.js';
import { showParagraphs } from '../../views/paragraphs.js';
import { jsonView, plainView, type View } from '../../views/plain.js';
import { reportOf } from '../../views/report.js';
import { isTerminal, print } from '../../views/style.js';
import { continueCommand, runCommand, summaryOf } from '../../views/summary.js';
import type { Context } from '../context.js';
import { abortOnSignals } from '../signals.js';

export interface WatchOptions {
  json?: boolean;
  acceptEdits?: boolean;
  fromRound?: string;
  fresh?: boolean;
  onlyMessages?: boolean;
  asBefore?: boolean;
  flags?: WrittenSettings;
  holdout?: string;
  mode?: Mode;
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

/** Runs a job in this terminal, and resolves to the exit code. */
export async function watchRun(
  job: JobPlace,
  { json, acceptEdits, fromRound, fresh, onlyMessages, asBefore, holdout, mode, flags = {} }: WatchOptions,
  context: Context,
): Promise<number> {
  // A larger young heap is collected less often, and a flood's spent buffers then pile up: 25 MB more at the peak.
  setFlagsFromString('--semi-space-growth-factor=1');
  // Or the old heap would grow to four times what it holds before it is collected.
  setFlagsFromString('--heap-growing-percent=20');
  const view = await viewFor(job, json, context);
  const outcome = await runJob({
    job,
    flags,
    acceptEdits,
    mode,
    holdout: holdout && resolve(context.shellDir, holdout),
    fresh,
    onlyMessages,
    asBefore,
    fromRound: fromRound === undefined ? undefined : Number(fromRound),
    signal: abortOnSignals(),
    reportOf: (overview) => reportOf(overview, templatesFor(job.root), runCommand(job.dir, job.root)),
    // The summary below tells the ending.
    onEvent: (event) => (json || event.type !== 'run-end' ? view.show(event) : undefined),
  }).finally(() => view.close());

  const { overview, alreadyDone, exitCode, state } = outcome;
  if (json) {
    const lastEnd = alreadyDone && state.run?.end;
    if (lastEnd) view.show(lastEnd);
    return exitCode;
  }
  const command = continueCommand(job.dir, context.shellDir, state);
  if (!alreadyDone) print(['']);
  await showParagraphs(
    alreadyDone ? `${job.name} is already finished` : job.name,
    summaryOf(overview, { cwd: context.shellDir, verbose: context.verbose, command }),
  );
  return exitCode;
}
