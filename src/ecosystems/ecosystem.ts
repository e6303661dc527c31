// What ralphss needs to know of a language and its tools. Each ecosystem is one file, listed in `registry.ts`.

export type TestStatus = 'passed' | 'failed' | 'skipped';

export interface TestResult {
  /** The same in every run, checkout and commit that has the test: no absolute path, line number or duration. */
  id: string;
  status: TestStatus;
  /** Relative to the top of the checkout, where the runner tells. */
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
  /** A string is a path below the folder. A pattern is tried on the names in the folder itself. */
  has(name: string | RegExp): boolean;
  /** Empty for a file that is missing. */
  read(path: string): string;
}

/** How a project is installed, built and checked, as far as its files tell. Commands run in bash, in its folder. */
export interface Toolchain {
  name: string;
  build?: string;
  lint?: string;
  /** Runs the whole suite. */
  test?: string;
  /** `test` may run anything, so it can be red for a fault in the code though no test runner has started. */
  isScript?: boolean;
  /** The parts of `test`, where it has several and each can run alone. One that is red then hides none of the others. */
  steps?: string[];
  /** `test` is a list of commands that cannot be split, so a red test may keep a later command from running. */
  mayHideSteps?: boolean;
  /** A command that runs only those test files, given relative to the folder. Nothing where the runner cannot. */
  testOnly?(files: readonly string[]): string | undefined;
  /** Remakes the ignored output that this folder has and a gate may lean on, such as `dist/` or a configured `build/`. */
  prepare?: string;
  packages?: {
    /** Installs what the manifests and the lock file say, and fails if the lock file is stale. */
    install: string;
    /** All the text that decides what `install` does. It does not change with a script, a version or a description. */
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

/** Called once the command has ended, with all that it printed. Nothing if none of the ecosystem's runners started. */
export type ReadResults = (output: string) => TestReport | undefined;

/** `into`, with the test parts of `from` in place of its own. */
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
  /** For a file that holds tests or their set-up among other things. `words` are those of the commands that run tests. */
  graftFor?(path: string, words: ReadonlySet<string>): Graft | undefined;
  /** Source files that can hold tests. */
  inlineTestPaths?: RegExp;
  /** Whether a folder that git ignores holds installed packages, which a new checkout gets a copy of. */
  isPackageFolder?(top: string, path: string): boolean;
  /** Ignored files that a checkout needs beside `.env`, such as `.npmrc`. */
  localSettings?: RegExp;
  /** Build folders that may stay between runs, because the tool knows what is stale. Patterns of a `.gitignore`. */
  keptBuilds?: string[];
  /** Changes `env` so that a command in `dir` runs that checkout's own code and programs. */
  activate?(dir: string, env: Record<string, string>): void;
  /** Asks the runners for each test's result. What the command prints and its exit code stay as they were. */
  listen?(probe: Probe): ReadResults | undefined;
}
