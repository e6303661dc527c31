import { onRequire } from './on-require.js';
import {
  DOES_NOT_LOAD,
  endedEarly,
  type HookSettings,
  hideFromChildren,
  type RecordedError,
  type RunnerRecord,
  recordAtExit,
  UNHANDLED_ERROR,
} from './record.js';

/** The parts that we read of what Jest gives its reporters. */
interface AggregatedResult {
  numTotalTestSuites: number;
  testResults: {
    testFilePath: string;
    displayName?: { name: string };
    testExecError?: unknown;
    testResults: { ancestorTitles: string[]; title: string; status: string }[];
  }[];
}

type Exports = Record<string, (...args: unknown[]) => unknown>;

/**
 * Keeps the object in which Jest gathers its results. A `--reporters` flag would replace the project's own reporters,
 * and `--json` changes what is printed.
 */
export function watchJest(settings: HookSettings): void {
  const results: AggregatedResult[] = [];
  const crashes: RecordedError[] = [];
  afterCalls({
    '@jest/core': [
      'runCLI',
      (run) => {
        hideFromChildren(settings);
        (run as Promise<unknown>).catch(() => crashes.push(endedEarly('Jest')));
        process.on('uncaughtExceptionMonitor', () => crashes.push({ problem: UNHANDLED_ERROR }));
        recordAtExit(settings, endedEarly('Jest'), () => recordOf(results, crashes));
      },
    ],
    '@jest/test-result': ['makeEmptyAggregatedTestResult', (result) => results.push(result as AggregatedResult)],
  });
}

/** Watches calls. `watched` maps a package to one of its functions and a callback for that function's result. */
function afterCalls(watched: Record<string, [string, (result: unknown) => void]>): void {
  onRequire((loaded, request) => {
    const exports = loaded as Exports;
    const [name, after] = (Object.hasOwn(watched, request) && watched[request]) || [];
    if (!name || !after) return exports;
    const wrapper = (...args: unknown[]): unknown => {
      const result = exports[name]?.(...args);
      after(result);
      return result;
    };
    // Jest's exports are read-only, so the caller gets an object that inherits the others.
    return Object.create(exports, { [name]: { value: wrapper, enumerable: true } });
  });
}

function recordOf(results: AggregatedResult[], crashes: RecordedError[]): RunnerRecord {
  const files = results.flatMap(({ testResults }) => testResults);
  const errors: RecordedError[] = files
    .filter(({ testExecError }) => testExecError)
    .map(({ testFilePath: file, testResults }) => ({
      file,
      problem: testResults.length ? UNHANDLED_ERROR : DOES_NOT_LOAD,
    }));
  if (results.some((result) => result.testResults.length < result.numTotalTestSuites)) errors.push(endedEarly('Jest'));
  return {
    errors: [...errors, ...crashes],
    runs: files.map(({ testFilePath: file, displayName, testResults }) => ({
      project: displayName?.name,
      tests: testResults.map(({ ancestorTitles, title, status }) => ({
        file,
        names: [...ancestorTitles, title],
        status: status === 'passed' || status === 'failed' ? status : 'skipped',
      })),
    })),
  };
}
