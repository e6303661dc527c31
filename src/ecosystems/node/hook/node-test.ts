import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import {
  DOES_NOT_LOAD,
  endedEarly,
  type HookSettings,
  hideFromChildren,
  type RecordedError,
  type RecordedTest,
  type RunnerRecord,
  recordAtExit,
  recordWriter,
  UNHANDLED_ERROR,
} from './record.js';

interface TestEvent {
  name: string;
  nesting: number;
  file?: string;
  skip?: unknown;
  todo?: unknown;
  details?: { type?: string; error?: { failureType?: string } };
}

const RUNNER = 'node:test';
const IMPORTS_NODE_TEST = /(from|import|require)[\s(]*['"]node:test['"]/;

/**
 * Each test file's own process keeps the record. The parent that `node --test` starts cannot tell a file that ended
 * early from one that passed, and a `--test-reporter` flag would clash with the project's own.
 */
export function watchNodeTest(settings: HookSettings, program: string): void {
  const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
  const hasTestFlag = !isChild && process.execArgv.includes('--test');
  if (hasTestFlag && !/test-isolation[= ]none/.test(process.execArgv.join(' '))) {
    recordAtExit(settings, endedEarly(RUNNER), () => ({ runs: [], errors: [] }));
    return;
  }
  const tests: RecordedTest[] = [];
  const errors: RecordedError[] = [];
  let [isRecording, hasStream, hasEnded] = [false, false, false];

  const collect = (code: number): RunnerRecord => {
    if (!hasStream && !importsNodeTest(program))
      return { runs: [{ tests: [{ file: program, names: [], status: code ? 'failed' : 'passed' }] }], errors };
    const file = hasTestFlag ? undefined : program;
    if (code && tests.length === 0) errors.push({ file, problem: DOES_NOT_LOAD });
    else if (!hasEnded) errors.push(endedEarly(RUNNER, file));
    return { runs: [{ tests }], errors };
  };
  const startRecording = (): void => {
    if (isRecording) return;
    isRecording = true;
    hideFromChildren(settings);
    recordAtExit(settings, endedEarly(RUNNER, hasTestFlag ? undefined : program), collect);
  };
  if (isChild) startRecording();
  process.once('beforeExit', () => {
    hasEnded = true;
  });
  // A test file that is run as `node a.test.js` may exit before node:test has started.
  process.on('exit', (code) => {
    if (!isRecording && !hasEnded && importsNodeTest(program)) recordWriter(settings)(collect(code));
  });

  onTestsStream((stream) => {
    hasStream = true;
    startRecording();
    const suites: string[] = [];
    const finished = (status: 'passed' | 'failed') => (event: TestEvent) => {
      const { name, nesting, skip, todo, details, file: source = program } = event;
      const file = isChild ? program : source.startsWith('file:') ? fileURLToPath(source) : source;
      const names = [...suites.slice(0, nesting), name];
      if (details?.error?.failureType === 'subtestsFailed') return;
      if (details?.type !== 'suite') tests.push({ file, names, status: skip || todo ? 'skipped' : status });
      else if (status === 'failed' && !todo)
        errors.push({ file, problem: `${names.join(' > ')} failed outside its tests` });
    };
    stream.on('test:start', ({ name, nesting }: TestEvent) => suites.splice(nesting, suites.length, name));
    stream.on('test:pass', finished('passed'));
    stream.on('test:fail', finished('failed'));
    stream.on('test:plan', ({ nesting }: TestEvent) => {
      hasEnded ||= nesting === 0;
    });
    stream.on('test:diagnostic', ({ message }: { message: string }) => {
      if (/generated asynchronous activity after/.test(message))
        errors.push({ file: program, problem: UNHANDLED_ERROR });
    });
  });
}

/** node:test does not hand out its stream of events, but its reporters subscribe to it before any test runs. */
function onTestsStream(found: (stream: Readable) => void): void {
  const { on } = Readable.prototype;
  Readable.prototype.on = function (this: Readable, ...args: Parameters<typeof on>) {
    if (this.constructor?.name === 'TestsStream') {
      Readable.prototype.on = on;
      found(this);
    }
    return on.apply(this, args);
  } as typeof on;
}

function importsNodeTest(file: string): boolean {
  try {
    return IMPORTS_NODE_TEST.test(readFileSync(file, 'utf8'));
  } catch {
    return false;
  }
}
