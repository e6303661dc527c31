import type { Workspaces } from '../engine/evidence/workspaces.js';
import { acceptEdits } from '../engine/turn/put-back.js';
import { Lock } from '../job/control/lock.js';
import { endingOf } from '../job/journal/ending.js';
import type { EventSink } from '../job/journal/events.js';
import { Recorder } from '../job/journal/recorder.js';
import type { JobState } from '../job/journal/state.js';
import { loadJob } from '../job/load.js';
import { privateDirsOf } from '../job/private-dir.js';
import { Seals } from '../job/seal/seals.js';
import { BUDGET_KEYS, REMEMBERED_KEYS, withRemembered } from '../job/settings/remembered.js';
import type { WrittenSettings } from '../job/settings/setting-table.js';
import { layered, settingsWhere } from '../job/settings/settings.js';
import type { Lab } from '../proof/lab/lab.js';
import { systemClock } from '../system/clock.js';
import { Repository } from '../system/git/repository.js';
import { finishChanges } from './changes/finish.js';
import { conductRun } from './conduct-run.js';
import { migrate } from './migrate/migrate.js';
import { openWorkspaces } from './open-workspaces.js';
import { requirePart } from './preflight.js';
import { unsealAfterCrash } from './recover.js';
import { Run } from './run.js';
import type { Outcome, RunOptions } from './run-options.js';
import { faultEnding } from './supervise.js';

export type { Outcome, RunOptions };

/**
 * Runs or resumes a job. This function locks and loads the job and cleans up, and `conductRun` does the rest.
 * It throws a `UserError` if the run cannot start. After that, every ending is an outcome.
 */
export async function runJob(options: RunOptions): Promise<Outcome> {
  const { job: place, clock = systemClock } = options;
  const controller = new AbortController();
  const { signal } = controller;
  const forwardAbort = (): void => controller.abort(endingOf(options.signal as AbortSignal));
  if (options.signal?.aborted) forwardAbort();

  const repository = Repository.around(place.root);
  const dirs = privateDirsOf(place, repository);
  const lock = await Lock.take({ job: place.dir }, place.root, repository);
  const listeners: EventSink[] = [(event) => options.onEvent?.(event)];
  let recorder: Recorder | undefined;
  let workspaces: Workspaces | undefined;
  let lab: Lab | undefined;
  let isSettled = false;
  options.signal?.addEventListener('abort', forwardAbort);
  try {
    const { count: orphans, wasAtWork } = await lock.endOrphans();
    recorder = new Recorder({
      jobDir: place.dir,
      clock,
      sink(event) {
        for (const listener of listeners) listener(event);
      },
      onFault: (error) => controller.abort(faultEnding(error)),
    });
    await migrate(place, recorder.state);
    const [seals, accept] = [new Seals(place, dirs.seals), options.acceptEdits ?? false];
    const crashed = unsealAfterCrash({ job: place, seals, recorder, accept, wasAtWork });
    if (accept && crashed.length === 0) acceptEdits(place, recorder);

    if (crashed.length === 0) await finishChanges(place, recorder);
    const job = loadJob(place);
    const { run: last } = recorder.state;
    const part = requirePart(job, options.asBefore && last?.end?.reason !== 'part' ? last?.part : options.part);
    const { remembered = options.series?.remembered } = recorder.state;
    // A new budget is for this job alone.
    const usedByOthers = BUDGET_KEYS.some((key) => key in (options.flags ?? {})) ? undefined : remembered?.usedByOthers;
    recorder.state.elsewhere = options.series?.elsewhere ?? usedByOthers ?? recorder.state.elsewhere;
    const given = layered(options.asBefore || options.onlyMessages ? earlierFlags(recorder.state) : {}, options.flags);
    const flags = withRemembered(job, remembered, given);
    workspaces = await openWorkspaces(place, recorder.report.bind(recorder));
    const run = new Run({
      job,
      flags: layered(flags, options.passingFlags),
      onlyFlags: options.onlyFlags,
      part,
      otherMachines: options.otherMachines,
      recorder,
      workspaces,
      lock,
      seals,
      copiesDir: dirs.copies,
      clock,
      signal,
    });
    lab = run.lab;
    const opened = { run, job, flags, controller, listeners, sealsDir: dirs.seals, crashed, orphans };
    const outcome = await conductRun(opened, options);
    isSettled = !outcome.alreadyDone && outcome.reason === 'done' && outcome.exitCode === 0;
    return outcome;
  } finally {
    options.signal?.removeEventListener('abort', forwardAbort);
    await workspaces?.close();
    await lab?.close(place, isSettled).catch(() => {});
    recorder?.close();
    lock.release();
  }
}

/** The last run's flags, without those that the job remembers, because the user may have overruled them since. */
function earlierFlags({ run, remembered }: JobState): WrittenSettings {
  return settingsWhere(run?.flags ?? {}, (key) => !remembered || !REMEMBERED_KEYS.includes(key));
}
