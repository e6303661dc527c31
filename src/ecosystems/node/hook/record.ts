import fs from 'node:fs';
import { join } from 'node:path';
import type { TestStatus } from '../../ecosystem.js';

export interface HookSettings {
  /** The file that loads the hook. */
  loader: string;
  /** The part of NODE_OPTIONS that names the loader. */
  flag: string;
  /** Where the records go. */
  folder: string;
}

export interface RecordedTest {
  file: string;
  /** The suites around the test, and then its own name. */
  names: string[];
  status: TestStatus;
}

export interface RecordedError {
  file?: string;
  problem: string;
}

/** What one runner process saw. Its paths are absolute. */
export interface RunnerRecord {
  /** A runner with several projects may run a file once for each. */
  runs: { project?: string; tests: RecordedTest[] }[];
  errors: RecordedError[];
}

export const DOES_NOT_LOAD = 'does not load';
export const UNHANDLED_ERROR = 'an error was thrown outside any test';
export const endedEarly = (runner: string, file?: string): RecordedError => ({
  file,
  problem: `${runner} ended before its tests did`,
});

// The function is saved now, because a test may replace it with a mock.
const { writeFileSync } = fs;

/** Returns a function that replaces this process's record. It never throws, as that would change the exit code. */
export function recordWriter({ folder }: HookSettings): (record: RunnerRecord) => void {
  const path = join(folder, `${process.pid}-${process.hrtime.bigint()}.json`);
  return (record) => {
    try {
      writeFileSync(path, JSON.stringify(record));
    } catch {
      // The folder is gone if this process has outlived the command.
    }
  };
}

/**
 * Records what `collect` gives when the process exits, or when the returned function is called.
 * If the process is killed first, `ifKilled` stays on record.
 */
export function recordAtExit(
  settings: HookSettings,
  ifKilled: RecordedError,
  collect: (code: number) => RunnerRecord,
): (code: number) => void {
  const write = recordWriter(settings);
  const record = (code: number): void => write(collect(code));
  write({ runs: [], errors: [ifKilled] });
  process.on('exit', record);
  return record;
}

/** A runner that the project's tests start is part of those tests, and its results are not the project's. */
export function hideFromChildren({ flag }: HookSettings): void {
  const rest = process.env.NODE_OPTIONS?.replace(flag, '').trim();
  if (rest) process.env.NODE_OPTIONS = rest;
  else delete process.env.NODE_OPTIONS;
}
