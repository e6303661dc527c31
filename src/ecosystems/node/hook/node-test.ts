import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { DOES_NOT_LOAD, type HookSettings, type RecordedTest, Recorder, UNHANDLED_ERROR } from './record.js';

interface TestEvent {
  name: string;
  nesting: number;
  file?: string;
  skip?: unknown;
  todo?: unknown;
  details?: { type?: string; error?: { failureType?: string } };
}

const IMPORTS_NODE_TEST = /(from|import|require)[\s(]*['"]node:test['"]/;

/**
 * Under `node --test`, the process of each test file writes the record. The parent process cannot tell a file that
 * ended early from a file that passed, and a `--test-reporter` flag would clash with the project's reporters.
 */
export function watchNodeTest(settings: HookSettings, program: string): void {
  const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
  const isParent = !isChild && process.execArgv.includes('--test');
  const recorder = new Recorder(settings, 'node:test', isParent ? undefined : program);
  if (!isParent) watchTestProcess(recorder, program, isChild);
  // Without isolation, Node loads the hook after its reporters have subscribed. Only the exit code is left to tell.
  else if (/test-isolation[= ]none/.test(process.execArgv.join(' '))) recorder.hideFromChildren();
  else watchParent(recorder);
}

/** Only the parent sees the final exit code of a plain script, which tape sets as the process exits. */
function watchParent(recorder: Recorder): void {
  const tests: RecordedTest[] = [];
  recorder.start(() => [{ tests }]);
  onTestsStream((stream) =>
    stream.on('test:fail', ({ name, file }: TestEvent) => {
      if (file === resolve(name) && !importsNodeTest(file)) tests.push({ file, names: [], status: 'failed' });
    }),
  );
}

/** Watches a test file's process under `node --test`, or any other process that turns out to use node:test. */
function watchTestProcess(recorder: Recorder, program: string, isChild: boolean): void {
  const tests: RecordedTest[] = [];
  const { errors } = recorder;
  let hasEnded = false;

  const collect = (code: number): RecordedTest[] => {
    // The list of loaded modules reveals a file that imports node:test through a helper.
    const isLoaded = (process as { moduleLoadList?: string[] }).moduleLoadList?.includes('NativeModule test');
    if (!isLoaded && !importsNodeTest(program))
      return [{ file: program, names: [], status: code ? 'failed' : 'passed' }];
    if (code && errors.length === 0 && !tests.some(({ status }) => status === 'failed'))
      errors.push({ file: program, problem: tests.length ? 'failed outside its tests' : DOES_NOT_LOAD });
    else if (!hasEnded) errors.push(recorder.endedEarly);
    return tests;
  };
  const startRecording = (): void => {
    if (!recorder.isStarted) recorder.hideFromChildren();
    recorder.start((code) => [{ tests: collect(code) }]);
  };
  if (isChild) startRecording();
  process.once('beforeExit', () => {
    hasEnded = true;
  });
  // A test file that is run as `node a.test.js` may exit before node:test has started.
  process.on('exit', (code) => {
    if (recorder.isStarted || hasEnded || !importsNodeTest(program)) return;
    startRecording();
    recorder.finish(code);
  });

  onTestsStream((stream) => {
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
