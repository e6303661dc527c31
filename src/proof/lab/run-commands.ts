// Runs a gate in a checkout, and asks its test runners for each test's result.

import { resolve } from 'node:path';
import fs from 'fs-extra';
import { movedVariables } from '../../checkouts/local-files.js';
import type { TestReport } from '../../ecosystems/ecosystem.js';
import { activate, listen } from '../../ecosystems/registry.js';
import type { StepContext } from '../../engine/context.js';
import { launcherFor } from '../../engine/turn/confine.js';
import { runScript } from '../../engine/turn/script.js';
import { unlessMissing } from '../../system/files.js';
import { inScratchDir } from '../../system/git/entries.js';
import { OutputLog } from '../../system/process/streams.js';
import { checksGate, commandsOf, type Gate, textOf, usualSpelling, wantsFailure } from '../gate.js';
import { type StepRun, type TestRun, testRunOf } from './test-run.js';

interface Place {
  /** The top of the checkout. `dir` is the job's folder inside the checkout. */
  top: string;
  dir: string;
  /** The top of the user's checkout. Variables that point there are redirected to `top`. */
  original: string;
}

interface CommandOptions {
  /** Relative to the job directory, or absolute. */
  log: string;
  /** These run instead of the gate, and every step runs even if an earlier step failed. */
  steps?: string[];
  /** Folders that the commands may write to in a sandbox. */
  ownPaths?: readonly string[];
}

/** Returns the environment that a person working in that folder would have, such as an active virtualenv. */
export function environmentIn(dir: string, { top, original }: Pick<Place, 'top' | 'original'>): Record<string, string> {
  const env = { ...process.env, ...movedVariables({ from: original, to: top }) } as Record<string, string>;
  activate(dir, env);
  return env;
}

export async function runCommands(
  context: StepContext,
  gate: Gate,
  place: Place,
  { log, steps, ownPaths = [] }: CommandOptions,
): Promise<TestRun> {
  const { job, settings } = context;
  const cwd = resolve(place.dir, gate.folder ?? '.');
  const path = resolve(job.dir, log);
  const output = new OutputLog(path);
  const printed = (): Buffer => unlessMissing(() => fs.readFileSync(path)) ?? Buffer.of();
  const results: StepRun[] = [];
  fs.removeSync(path);
  for (const step of steps?.map((command) => checksGate([command])) ?? [gate])
    await inScratchDir(async (scratch) => {
      const own = context.environment({ WORKDIR: place.dir, PHASE: gate.name, CHECKLIST: gate.checklist });
      const env = { ...environmentIn(cwd, place), ...own };
      const readResults = listen({ top: place.top, dir: cwd, script: textOf(step), scratch, env });
      const start = printed().length;
      const { exitCode, timedOut, tail } = await runScript(step.script, {
        cwd,
        env,
        launcher: launcherFor({ job, settings, workspace: place }),
        ownPaths: [scratch, ...ownPaths],
        signal: context.signal,
        timeoutMs: settings.gateTimeout,
        onSpawn: (child) => context.lock.recordChild(child),
        onOutput: (chunk) => output.write(chunk),
      });
      const report = readResults(printed().toString('utf8', start));
      results.push({
        command: commandsOf(step).map(usualSpelling).join('; '),
        exitCode: timedOut ? undefined : exitCode,
        timedOut,
        tail,
        report: report && wantsFailure(step) && exitCode === 0 ? withoutFailures(report) : report,
      });
    });
  output.close();
  return testRunOf(results, log);
}

/** A gate with `!` expects tests to fail, so those failures do not count when the gate passes. */
function withoutFailures(report: TestReport): TestReport | undefined {
  const tests = report.tests.filter(({ status }) => status !== 'failed');
  return tests.length > 0 ? { tests, errors: [] } : undefined;
}
