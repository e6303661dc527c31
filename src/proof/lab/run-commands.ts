// Runs a gate in a checkout, and asks its test runners for each test's result.

import { resolve } from 'node:path';
import fs from 'fs-extra';
import { movedVariables } from '../../checkouts/local-files.js';
import { activate, listen } from '../../ecosystems/registry.js';
import { type Confined, launcherFor } from '../../engine/turn/confine.js';
import type { Environment } from '../../engine/turn/environment.js';
import { runScript } from '../../engine/turn/script.js';
import type { Lock } from '../../job/control/lock.js';
import type { Job } from '../../job/job.js';
import type { Settings } from '../../job/settings/setting-table.js';
import type { Clock } from '../../system/clock.js';
import { unlessMissing } from '../../system/files.js';
import { inScratchDir } from '../../system/git/entries.js';
import { OutputLog } from '../../system/process/streams.js';
import { checksGate, commandsOf, type Gate, textOf, usualSpelling, wantsFailure } from '../gate.js';
import type { TestRun } from './test-run.js';

export interface CommandContext extends Pick<Environment, 'environment'> {
  job: Job;
  settings: Confined['settings'] & Pick<Settings, 'gateTimeout'>;
  lock: Pick<Lock, 'recordChild'>;
  clock: Pick<Clock, 'now'>;
  signal: AbortSignal;
}

export interface Place {
  /** The top of the checkout. `dir` is the job's folder inside the checkout. */
  top: string;
  dir: string;
  /** The top of the user's checkout. Variables that point there are redirected to `top`. */
  original: string;
  /** Relative to the job directory, or absolute. */
  log: string;
  /** Folders that the commands may write to in a sandbox. */
  ownPaths?: readonly string[];
}

/** Returns the environment that a person working in that folder would have, such as an active virtualenv. */
export function environmentIn(dir: string, { top, original }: Pick<Place, 'top' | 'original'>): Record<string, string> {
  const env = { ...process.env, ...movedVariables({ from: original, to: top }) } as Record<string, string>;
  activate(dir, env);
  return env;
}

/** If `steps` are given, they run instead of the gate, and every step runs even if an earlier step failed. */
export async function runCommands(
  context: CommandContext,
  gate: Gate,
  place: Place,
  steps?: string[],
): Promise<TestRun> {
  const { job, settings, clock } = context;
  const began = clock.now();
  const cwd = resolve(place.dir, gate.folder ?? '.');
  const path = resolve(job.dir, place.log);
  const output = new OutputLog(path);
  const all: TestRun = {
    exitCode: 0,
    timedOut: false,
    errors: [],
    steps: [],
    rewritten: [],
    durationMs: 0,
    log: place.log,
    tail: '',
  };
  let printed = 0;
  fs.removeSync(path);
  for (const step of steps?.map((command) => checksGate([command])) ?? [gate])
    await inScratchDir(async (scratch) => {
      const own = context.environment({ WORKDIR: place.dir, PHASE: gate.name, CHECKLIST: gate.checklist });
      const env = { ...environmentIn(cwd, place), ...own };
      const readResults = listen({ top: place.top, dir: cwd, script: textOf(step), scratch, env });
      const { exitCode, timedOut, tail } = await runScript(step.script, {
        cwd,
        env,
        launcher: launcherFor({ job, settings, workspace: place }),
        ownPaths: [scratch, ...(place.ownPaths ?? [])],
        signal: context.signal,
        timeoutMs: settings.gateTimeout,
        onSpawn: (child) => context.lock.recordChild(child),
        onOutput: (chunk) => output.write(chunk),
      });
      const bytes = unlessMissing(() => fs.readFileSync(path)) ?? Buffer.of();
      // A gate with `!` expects tests to fail, so those failures do not count when the gate passes.
      const isNegated = wantsFailure(step);
      const report = readResults(bytes.toString('utf8', printed));
      const tests = report?.tests.filter(({ status }) => !(isNegated && exitCode === 0 && status === 'failed'));
      const errors = isNegated && exitCode === 0 ? [] : (report?.errors ?? []);
      printed = bytes.length;
      if (tests && !(isNegated && tests.length === 0)) all.tests = [...(all.tests ?? []), ...tests];
      all.errors.push(...errors);
      const isExplained = !timedOut && (errors.length > 0 || !!tests?.some(({ status }) => status === 'failed'));
      all.steps.push({
        command: commandsOf(step).map(usualSpelling).join('; '),
        exitCode: timedOut ? undefined : exitCode,
        isExplained,
      });
      if (all.exitCode === 0) Object.assign(all, { exitCode: timedOut ? undefined : exitCode, timedOut, tail });
    });
  output.close();
  return { ...all, durationMs: clock.now() - began };
}
