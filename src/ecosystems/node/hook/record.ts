import fs from 'node:fs';
import Module from 'node:module';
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
export const endedEarly = (runner: string): string => `${runner} ended before its tests did`;

// The function is saved now, because a test may replace it with a mock.
const { writeFileSync } = fs;

/** Keeps the record of one test runner in this process. */
export class Recorder {
  readonly errors: RecordedError[] = [];
  /** An error that holds if the process exits now. */
  unfinished: RecordedError | undefined;
  readonly endedEarly: RecordedError;
  isStarted = false;
  private readonly path: string;
  private collect: (exitCode: number) => RunnerRecord['runs'] = () => [];

  constructor(
    readonly settings: HookSettings,
    runner: string,
    file?: string,
  ) {
    this.endedEarly = { file, problem: endedEarly(runner) };
    this.path = join(settings.folder, `${process.pid}-${process.hrtime.bigint()}.json`);
  }

  /** Records what `collect` gives when the process exits. If the process is killed first, it has ended early. */
  start(collect: Recorder['collect']): void {
    if (this.isStarted) return;
    [this.isStarted, this.collect] = [true, collect];
    this.write({ runs: [], errors: [this.endedEarly] });
    process.on('exit', (exitCode) => this.finish(exitCode));
  }

  finish(exitCode: number): void {
    const runs = this.collect(exitCode);
    this.write({ runs, errors: this.errors.concat(this.unfinished ?? []) });
  }

  /** A runner that the project's tests start is part of those tests, and its results are not the project's. */
  hideFromChildren(): void {
    const rest = process.env.NODE_OPTIONS?.replace(this.settings.flag, '').trim();
    if (rest) process.env.NODE_OPTIONS = rest;
    else delete process.env.NODE_OPTIONS;
  }

  /** Never throws, as that would change the exit code. */
  private write(record: RunnerRecord): void {
    try {
      writeFileSync(this.path, JSON.stringify(record));
    } catch {
      // The folder is gone if this process has outlived the command.
    }
  }
}

/** Shows each required module's exports to `adapt`, and gives the caller what `adapt` returns. */
export function onRequire(adapt: (exports: unknown, request: string) => unknown): void {
  const loader = Module as unknown as { _load(request: string, ...rest: unknown[]): unknown };
  const load = loader._load;
  loader._load = function (request, ...rest) {
    return adapt(load.call(this, request, ...rest), request);
  };
}
