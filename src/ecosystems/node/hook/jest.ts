import { DOES_NOT_LOAD, onRequire, type Recorder, type RunnerRecord, UNHANDLED_ERROR } from './record.js';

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
export function watchJest(recorder: Recorder): void {
  const results: AggregatedResult[] = [];
  afterCalls('@jest/test-result', 'makeEmptyAggregatedTestResult', (made) => results.push(made as AggregatedResult));
  afterCalls('@jest/core', 'runCLI', (run) => {
    recorder.hideFromChildren();
    (run as Promise<unknown>).catch(() => recorder.errors.push(recorder.endedEarly));
    process.on('uncaughtExceptionMonitor', () => recorder.errors.push({ problem: UNHANDLED_ERROR }));
    recorder.start(() => results.flatMap((result) => runsIn(result, recorder)));
  });
}

/** Shows `after` the result of each call of a package's function. */
function afterCalls(packageName: string, name: string, after: (result: unknown) => void): void {
  onRequire((loaded, request) => {
    if (request !== packageName) return loaded;
    const exports = loaded as Exports;
    const wrapper = (...args: unknown[]): unknown => {
      const result = exports[name]?.(...args);
      after(result);
      return result;
    };
    // Jest's exports are read-only, so the caller gets an object that inherits the others.
    return Object.create(exports, { [name]: { value: wrapper, enumerable: true } });
  });
}

function runsIn(
  { testResults: files, numTotalTestSuites }: AggregatedResult,
  recorder: Recorder,
): RunnerRecord['runs'] {
  if (files.length < numTotalTestSuites) recorder.errors.push(recorder.endedEarly);
  return files.map(({ testFilePath: file, displayName, testExecError, testResults }) => {
    if (testExecError) recorder.errors.push({ file, problem: testResults.length ? UNHANDLED_ERROR : DOES_NOT_LOAD });
    return {
      project: displayName?.name,
      tests: testResults.map(({ ancestorTitles, title, status }) => ({
        file,
        names: [...ancestorTitles, title],
        status: status === 'passed' || status === 'failed' ? status : 'skipped',
      })),
    };
  });
}
