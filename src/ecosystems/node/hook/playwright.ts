import { DOES_NOT_LOAD, type Recorder, type RunnerRecord, UNHANDLED_ERROR } from './record.js';

interface Suite {
  title: string;
  location?: { file: string };
  suites: Suite[];
  allTests(): { titlePath(): string[]; outcome(): keyof typeof STATUSES }[];
}

const STATUSES = { expected: 'passed', flaky: 'passed', unexpected: 'failed', skipped: 'skipped' } as const;

const runOf = ({ title, suites }: Suite): RunnerRecord['runs'][number] => ({
  project: title,
  tests: suites.flatMap((suite) =>
    suite.allTests().map((test) => ({
      file: suite.location?.file ?? suite.title,
      // The first three titles are those of the root, the project and the file.
      names: test.titlePath().slice(3),
      status: STATUSES[test.outcome()],
    })),
  ),
});

/** Playwright adds the reporter that PW_TEST_REPORTER names to the project's reporters. */
export function playwrightReporter(recorder: Recorder): unknown {
  if (process.argv[2] === 'test') process.env.PW_TEST_REPORTER ||= recorder.settings.loader;
  let projects: Suite[] = [];
  return class {
    constructor() {
      delete process.env.PW_TEST_REPORTER;
      recorder.hideFromChildren();
      recorder.unfinished = recorder.endedEarly;
      recorder.start(() => projects.map(runOf));
    }
    printsToStdio(): boolean {
      return false;
    }
    onBegin(_config: unknown, root: Suite): void {
      projects = root.suites;
    }
    onError({ message, location }: { message?: string; location?: { file: string } }): void {
      const problem = location && projects.length === 0 ? DOES_NOT_LOAD : UNHANDLED_ERROR;
      if (!message?.includes('No tests found')) recorder.errors.push({ file: location?.file, problem });
    }
    onEnd(): void {
      recorder.unfinished = undefined;
    }
  };
}
