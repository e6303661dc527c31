import fs from 'fs-extra';
import { openWorkspaces } from '../engine/evidence/workspaces.js';
import { acceptEdits } from '../engine/turn/put-back.js';
import { Lock } from '../job/control/lock.js';
import type { Ending } from '../job/journal/ending.js';
import type { EventSink } from '../job/journal/events.js';
import { Recorder } from '../job/journal/recorder.js';
import type { JobState } from '../job/journal/state.js';
import { loadJob } from '../job/load.js';
import { privateDirsOf } from '../job/private-dir.js';
import { Seals } from '../job/seal/seals.js';
import { BUDGET_KEYS, REMEMBERED_KEYS, withRemembered } from '../job/settings/remembered.js';
import type { WrittenSettings } from '../job/settings/setting-table.js';
import { layered, settingsWhere } from '../job/settings/settings.js';
import { systemClock } from '../system/clock.js';
import { Repository } from '../system/git/repository.js';
import { finishChanges } from './changes/finish.js';
import { conductRun, faultEnding } from './conduct-run.js';
import { migrate } from './migrate.js';
import { requirePart } from './preflight.js';
import { unsealAfterCrash } from './recover.js';
import { createRun, type Outcome, type Run, type RunOptions } from './run.js';

/**
 * Runs or resumes a job. This function locks and loads the job and cleans up, and `conductRun` does the rest.
 * It throws a `UserError` if the run cannot start. After that, every ending is an outcome.
 */
export async function runJob(options: RunOptions): Promise<Outcome> {
  const { job: place, acceptEdits: accept = false } = options;
  const controller = new AbortController();
  const signal = AbortSignal.any([controller.signal, ...(options.signal ? [options.signal] : [])]);
  const stop = (ending: Ending): void => controller.abort(ending);
  const repository = Repository.around(place.root);
  const dirs = privateDirsOf(place, repository);
  const lock = await Lock.take({ job: place.dir }, place.root, repository);
  const listeners: EventSink[] = options.onEvent ? [options.onEvent] : [];
  let recorder: Recorder | undefined;
  let run: Run | undefined;
  let isSettled = false;
  try {
    const { count: orphans, wasAtWork } = await lock.endOrphans();
    recorder = new Recorder({
      jobDir: place.dir,
      clock: systemClock,
      sink(event) {
        for (const listener of listeners) listener(event);
      },
      onFault: (error) => stop(faultEnding(error)),
    });
    const { state } = recorder;
    await migrate(place, state);
    const seals = new Seals(place, dirs.seals);
    const crashed = unsealAfterCrash(place, seals, recorder, { accept, wasAtWork });
    if (accept && crashed.length === 0) acceptEdits(place, recorder);
    if (crashed.length === 0) await finishChanges(place, recorder);

    const job = loadJob(place);
    const isSamePart = options.asBefore && state.run?.end?.reason !== 'part';
    const part = requirePart(job, isSamePart ? state.run?.part : options.part);
    const { remembered = options.series?.remembered } = state;
    // A new budget is for this job alone.
    const usedByOthers = BUDGET_KEYS.some((key) => key in (options.flags ?? {})) ? undefined : remembered?.usedByOthers;
    state.elsewhere = options.series?.elsewhere ?? usedByOthers ?? state.elsewhere;
    const given = layered(options.asBefore || options.onlyMessages ? earlierFlags(state) : {}, options.flags);
    const lastingFlags = withRemembered(job, remembered, given);
    const flags = layered(lastingFlags, options.passingFlags);
    const followsKill = !!state.run && !state.run.end;
    const workspaces = await openWorkspaces(place, { report: recorder.report.bind(recorder), followsKill });
    const parts = { job, flags, part, recorder, workspaces, lock, seals, copiesDir: dirs.copies, signal, stop };
    run = createRun(parts, options);
    const outcome = await conductRun(run, { lastingFlags, listeners, crashed, orphans }, options);
    // The next run needs the seals if a turn is still open, or if an error kept a turn's end out of the journal.
    if (!outcome.alreadyDone && state.openTurns.size === 0 && outcome.reason !== 'error') fs.removeSync(dirs.seals);
    isSettled = !outcome.alreadyDone && outcome.reason === 'done' && outcome.exitCode === 0;
    return outcome;
  } finally {
    await run?.lab.close(place, isSettled).catch(() => {});
    recorder?.close();
    lock.release();
  }
}

/** The last run's flags, without those that the job remembers, because the user may have overruled them since. */
function earlierFlags({ run, remembered }: JobState): WrittenSettings {
  return settingsWhere(run?.flags ?? {}, (key) => !remembered || !REMEMBERED_KEYS.includes(key));
}
