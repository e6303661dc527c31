import type { EventEmitter } from 'node:events';
import { resolve } from 'node:path';
import { DOES_NOT_LOAD, onRequire, type RecordedTest, type Recorder, UNHANDLED_ERROR } from './record.js';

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

const STATUSES = { pass: 'passed', fail: 'failed', pending: 'skipped' } as const;

/** Waits until the `Mocha` class is loaded. Loading it here would be too early for the project's module loaders. */
export function watchMocha(recorder: Recorder): void {
  onRequire((exports) => {
    const isMocha = typeof exports === 'function' && exports.name === 'Mocha' && exports.prototype.loadFilesAsync;
    if (isMocha && !recorder.isStarted) subscribe(recorder, exports.prototype);
    return exports;
  });
}

/** Mocha takes only one reporter, so this subscribes to the runner's events beside it. */
function subscribe(recorder: Recorder, prototype: Mocha): void {
  const { loadFilesAsync, run } = prototype;
  const tests = new Map<Runnable, RecordedTest>();
  recorder.start(() => [{ tests: [...tests.values()] }]);

  // Given flags for Node, Mocha starts itself again. So the hook is hidden only once this process loads or runs tests.
  prototype.loadFilesAsync = function (...args) {
    recorder.hideFromChildren();
    this.suite.on('pre-require', (_context, file: string) => {
      recorder.unfinished = { file: resolve(file), problem: DOES_NOT_LOAD };
    });
    return loadFilesAsync.apply(this, args);
  };
  prototype.run = function (...args) {
    recorder.hideFromChildren();
    recorder.unfinished = recorder.endedEarly;
    const runner = run.apply(this, args);
    for (const [event, status] of Object.entries(STATUSES))
      runner.on(event, (test: Runnable) => {
        const { file, type } = test;
        if (type === 'hook') recorder.errors.push({ file, problem: `${test.titlePath().join(' > ')} failed` });
        else if (file) tests.set(test, { file, names: test.titlePath(), status });
        else recorder.errors.push({ problem: UNHANDLED_ERROR });
      });
    return runner.on('end', () => {
      recorder.unfinished = undefined;
      // Mocha throws a late error again from its own handler, and then Node dies without an exit event.
      process.on('uncaughtExceptionMonitor', () => {
        recorder.errors.push({ problem: UNHANDLED_ERROR });
        recorder.finish(1);
      });
    });
  };
}
