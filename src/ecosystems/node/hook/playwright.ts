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

interface Suite {
  title: string;
  location?: { file: string };
  suites: Suite[];
  allTests(): { titlePath(): string[]; outcome(): keyof typeof STATUSES }[];
}

const STATUSES = { expected: 'passed', flaky: 'passed', unexpected: 'failed', skipped: 'skipped' } as const;

/** Playwright adds the reporter that PW_TEST_REPORTER names to the project's reporters. */
export function playwrightReporter(settings: HookSettings): unknown {
  if (process.argv[2] === 'test') process.env.PW_TEST_REPORTER ||= settings.loader;
  let projects: Suite[] = [];
  let hasEnded = false;
  const errors: RecordedError[] = [];
  const collect = (): RunnerRecord => ({
    errors: hasEnded ? errors : [...errors, endedEarly('Playwright')],
    runs: projects.map(({ title, suites }) => ({
      project: title,
      tests: suites.flatMap((suite) =>
        suite.allTests().map((test) => ({
          file: suite.location?.file ?? suite.title,
          // The first three titles are those of the root, the project and the file.
          names: test.titlePath().slice(3),
          status: STATUSES[test.outcome()],
        })),
      ),
    })),
  });
  return class {
    constructor() {
      delete process.env.PW_TEST_REPORTER;
      hideFromChildren(settings);
      recordAtExit(settings, endedEarly('Playwright'), collect);
    }
    printsToStdio(): boolean {
      return false;
    }
    onBegin(_config: unknown, root: Suite): void {
      projects = root.suites;
    }
    onError({ message, location }: { message?: string; location?: { file: string } }): void {
      if (message?.includes('No tests found')) return;
      errors.push({
        file: location?.file,
        problem: location && projects.length === 0 ? DOES_NOT_LOAD : UNHANDLED_ERROR,
      });
    }
    onEnd(): void {
      hasEnded = true;
    }
  };
}
