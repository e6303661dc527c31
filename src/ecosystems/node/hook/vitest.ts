import { pathToFileURL } from 'node:url';
import { DOES_NOT_LOAD, type RecordedTest, type Recorder, type RunnerRecord, UNHANDLED_ERROR } from './record.js';

interface Task {
  name: string;
  mode: string;
  tasks?: Task[];
  result?: { state: string; errors?: unknown[] };
}

interface Vitest {
  state: { getFiles(): (Task & { filepath: string; projectName?: string })[]; getUnhandledErrors(): unknown[] };
}

type Class = { prototype?: Record<string, (...args: unknown[]) => unknown> } | undefined;

/** Reads the state that Vitest shows its reporters. A `--reporter` flag would replace the project's own reporters. */
export async function watchVitest(recorder: Recorder, program: string): Promise<void> {
  recorder.hideFromChildren();
  const load = (name: string): Promise<Record<string, Class>> =>
    import(new URL(`dist/${name}.js`, pathToFileURL(program)).href).catch(() => ({}));
  const api = await load('node');
  // The reporters moved to `vitest/node` in 4.1, and their old module now prints a warning.
  const reporters = api.DefaultReporter ? api : await load('reporters');
  const record = (vitest: unknown): void => recorder.start(() => runsIn(vitest as Vitest, recorder));
  for (const reporter of Object.values(reporters)) beforeCalls(reporter, 'onInit', (_self, vitest) => record(vitest));
  // A project may use none of Vitest's reporters. The sequencer knows the instance too, once there are files to sort.
  beforeCalls(api.BaseSequencer, 'sort', (sequencer) => record(sequencer.ctx));
}

function beforeCalls(owner: Class, method: string, before: (self: { ctx?: unknown }, first: unknown) => void): void {
  const original = owner?.prototype?.[method];
  if (!owner?.prototype || !original) return;
  owner.prototype[method] = function (this: object, ...args) {
    before(this, args[0]);
    return original.apply(this, args);
  };
}

function runsIn({ state }: Vitest, { errors, endedEarly }: Recorder): RunnerRecord['runs'] {
  if (state.getUnhandledErrors().length > 0) errors.push({ problem: UNHANDLED_ERROR });
  const testsIn = ({ tasks, mode, result }: Task, file: string, names: string[]): RecordedTest[] => {
    if (tasks) {
      const ofFile = tasks.length > 0 ? UNHANDLED_ERROR : DOES_NOT_LOAD;
      const problem = names.length > 0 ? `${names.join(' > ')} failed outside its tests` : ofFile;
      if (result?.errors?.length) errors.push({ file, problem });
      return tasks.flatMap((task) => testsIn(task, file, [...names, task.name]));
    }
    const status = result?.state === 'pass' ? 'passed' : result?.state === 'fail' ? 'failed' : 'skipped';
    if (status === 'skipped' && !/skip|todo/.test(`${mode} ${result?.state}`)) errors.push(endedEarly);
    return [{ file, names, status }];
  };
  return state.getFiles().map((file) => ({ project: file.projectName, tests: testsIn(file, file.filepath, []) }));
}
