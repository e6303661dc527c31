// The commands that start or continue a job, as a user would type them.

import { join } from 'node:path';
import { JobState } from '../job/journal/state.js';
import { RUN_SCRIPT } from '../job/layout.js';
import { isLegacyJob } from '../job/legacy.js';
import { flagWords, settingsWhere } from '../job/settings/settings.js';
import { displayPath } from '../system/paths.js';
import { ownCommand, shellCommand, shellQuote } from '../system/process/shell.js';

export function runCommand(dir: string, cwd: string): string {
  if (isLegacyJob(dir)) return `${ownCommand(cwd)} run ${shellQuote(displayPath(cwd, dir))}`;
  return shellCommand(['bash', displayPath(cwd, join(dir, RUN_SCRIPT))]);
}

/** The command that continues a job. It repeats the flags that the job forgets, and raises a used-up budget. */
export function continueCommand(
  dir: string,
  cwd: string,
  state: JobState = JobState.read(dir),
  leftOut: readonly string[] = [],
): string {
  return `${runCommand(dir, cwd)} ${shellCommand(repeatedFlags(state, leftOut))}`.trim();
}

export function repeatedFlags({ run, remembered }: JobState, leftOut: readonly string[] = []): string[] {
  const part = run?.end?.exitCode === 0 ? {} : run?.part;
  const forgotten = settingsWhere(run?.flags ?? {}, (key) => !(key in (remembered?.flags ?? {})));
  const all = { ...forgotten, ...part, ...run?.end?.raisedBudget };
  return flagWords(settingsWhere(all, (key) => !leftOut.includes(key)));
}
