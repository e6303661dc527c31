// What ralphss needs to know about a language and its tools. Each ecosystem is one file, listed in `registry.ts`.

export type TestStatus = 'passed' | 'failed' | 'skipped';

export interface TestResult {
  /** The same in every run, checkout and commit that has the test: no absolute path, line number or duration. */
  id: string;
  status: TestStatus;
  /** The test's file, relative to the top of the checkout, if the runner reports it. */
  file?: string;
}

export interface TestReport {
  /** Empty when a runner started and found no test. */
  tests: TestResult[];
  /**
   * What went wrong outside any test, a short line each, worded the same in every run: a file or package that does not
   * load or compile, an unhandled error, or a runner that ended before its tests did.
   */
  errors: string[];
}

/** The files of one project folder. */
export interface ProjectFiles {
  dir: string;
  /** Whether a file exists. A string is a path below the folder. A pattern is tried on the folder's own entries. */
  has(name: string | RegExp): boolean;
  /** A file's text, or an empty string if the file is missing. */
  read(path: string): string;
}

/** How a project is installed, built and checked, as far as its files tell. Commands run in bash, in its folder. */
export interface Toolchain {
  name: string;
  build?: string;
  lint?: string;
  /** Runs the whole suite. */
  test?: string;
  /** `test` is a script that may run anything, so it can fail on a fault in the code before any test runner starts. */
  isScript?: boolean;
  /** The commands that make up `test`, if each can run alone. They run separately, so one failure hides no other. */
  steps?: string[];
  /** `test` is a list of commands that cannot be split, so a red test may keep a later command from running. */
  mayHideSteps?: boolean;
  /** A command that runs only the given test files, relative to the folder. Undefined if the runner cannot. */
  testOnly?(files: readonly string[]): string | undefined;
  /** A command that rebuilds output which git ignores and a gate may need, such as `dist/` or a configured `build/`. */
  prepare?: string;
  packages?: {
    /** Installs what the manifests and the lock file say, and fails if the lock file is stale. */
    install: string;
    /** All the text that decides what `install` does. It must leave out scripts, versions and descriptions. */
    declared: string;
  };
}

/** One run of a command whose test results are wanted. The command may start any runners, or none. */
export interface Probe {
  /** The top of the checkout. */
  top: string;
  /** Where the command starts. */
  dir: string;
  /** The text of the command or script. */
  script: string;
  /** An empty folder outside the checkout's files, which is removed after the run. */
  scratch: string;
  /** The command's whole environment. An ecosystem adds what makes its runners report, and turns their result caches off. */
  env: Record<string, string>;
}

/** Gets the finished command's output, without colour codes. Undefined if no runner of the ecosystem started. */
export type ReadResults = (output: string) => TestReport | undefined;

/** Takes two versions of a file, and returns `into` with its test parts replaced by the test parts of `from`. */
export type Graft = (into: string, from: string) => string;

/** Paths are relative to the top of the checkout, with forward slashes. */
export interface Ecosystem {
  recognise(files: ProjectFiles): Toolchain | undefined | Promise<Toolchain | undefined>;
  /** Test files, beyond those in folders such as `test/`, which every ecosystem shares. */
  testPaths?: RegExp;
  /** Files that decide which tests run, or what counts as passing. */
  setUpPaths?: RegExp;
  /** Files that declare dependencies. The report points to what a phase adds to them. */
  manifestPaths?: RegExp;
  /** How to move the tests of a file that also holds other code. `words` come from the commands that run tests. */
  graftFor?(path: string, words: ReadonlySet<string>): Graft | undefined;
  /** Source files that can hold tests. */
  inlineTestPaths?: RegExp;
  /** Whether a folder that git ignores holds installed packages, which a new checkout gets a copy of. */
  isPackageFolder?(top: string, path: string): boolean;
  /** Files that git ignores and that a new checkout needs a copy of, such as `.npmrc`. `.env` is always copied. */
  localSettings?: RegExp;
  /** `.gitignore` patterns for build folders that may stay between runs, because the build tool knows what is stale. */
  keptBuilds?: string[];
  /** Changes `env` so that a command in `dir` uses the code and programs of that checkout, and of no other. */
  activate?(dir: string, env: Record<string, string>): void;
  /** Makes the test runners report each test's result. It must not change what the command prints, or its exit code. */
  listen?(probe: Probe): ReadResults | undefined;
}
