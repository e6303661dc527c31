import type { EventEmitter } from 'node:events';
import { resolve } from 'node:path';
import { onRequire } from './on-require.js';
import {
  DOES_NOT_LOAD,
  endedEarly,
  type HookSettings,
  hideFromChildren,
  type RecordedError,
  type RecordedTest,
  recordAtExit,
  UNHANDLED_ERROR,
} from './record.js';

interface Runnable {
  type?: string;
  file?: string;
  titlePath(): string[];
}

interface Mocha {
  suite: EventEmitter;
  loadFilesAsync(...args: unknown[]): Promise<void>;
  run(...args: unknown[]): EventEmitter;
}

/** Waits until the `Mocha` class is loaded. Loading it here would be too early for the project's module loaders. */
export function watchMocha(settings: HookSettings): void {
  let isFound = false;
  onRequire((exports) => {
    if (!isFound && typeof exports === 'function' && exports.name === 'Mocha' && exports.prototype.loadFilesAsync) {
      isFound = true;
      subscribe(settings, exports.prototype);
    }
    return exports;
  });
}

/** Mocha takes only one reporter, so this subscribes to the runner's events beside it. */
function subscribe(settings: HookSettings, prototype: Mocha): void {
  const { loadFilesAsync, run } = prototype;
  const tests = new Map<Runnable, RecordedTest>();
  const errors: RecordedError[] = [];
  let unfinished: RecordedError | undefined;
  const recordNow = recordAtExit(settings, endedEarly('Mocha'), () => ({
    runs: [{ tests: [...tests.values()] }],
    errors: errors.concat(unfinished ?? []),
  }));

  // Given flags for Node, Mocha starts itself again. So the hook is hidden only once this process loads or runs tests.
  prototype.loadFilesAsync = function (...args) {
    hideFromChildren(settings);
    this.suite.on('pre-require', (_context, file: string) => {
      unfinished = { file: resolve(file), problem: DOES_NOT_LOAD };
    });
    return loadFilesAsync.apply(this, args);
  };
  prototype.run = function (...args) {
    hideFromChildren(settings);
    unfinished = endedEarly('Mocha');
    const runner = run.apply(this, args);
    for (const [event, status] of [
      ['pass', 'passed'],
      ['fail', 'failed'],
      ['pending', 'skipped'],
    ] as const)
      runner.on(event, (test: Runnable) => {
        const { file, type } = test;
        if (file && type !== 'hook') tests.set(test, { file, names: test.titlePath(), status });
        else
          errors.push({ file, problem: type === 'hook' ? `${test.titlePath().join(' > ')} failed` : UNHANDLED_ERROR });
      });
    return runner.on('end', () => {
      unfinished = undefined;
      // Mocha throws a late error again from its own handler, and then Node dies without an exit event.
      process.on('uncaughtExceptionMonitor', () => {
        errors.push({ problem: UNHANDLED_ERROR });
        recordNow(1);
      });
    });
  };
}
