// Guesses which files, and which parts of files, are tests or test set-up. `--tests` corrects the guess.

import { basename, posix } from 'node:path';
import ignore from 'ignore';
import type { Graft } from '../ecosystems/ecosystem.js';
import { isNamedAsCheck } from '../ecosystems/graft.js';
import { parseManifest } from '../ecosystems/node/manifest.js';
import { ECOSYSTEMS } from '../ecosystems/registry.js';
import { callsIn } from '../plan/commands/shell.js';

const TEST_FOLDER = /(^|\/)(tests?|specs?|testdata|fixtures|e2e)\//;
const TEST_SCRIPT = /(^|\/)(test[_.-][^/]*|[^/]*[._-](test|spec)s?)\.(sh|bash|bats|c|cc|cpp|exs|dart|lua|swift|zig)$/;
const DOCUMENT =
  /\.(md|mdx|markdown|rst|adoc)$|(^|\/)(docs?\/.*\.(txt|png|svg)|(readme|changelog|changes|licen[cs]e|authors|notice)(\.txt)?)$/i;
const INTERPRETER = /^((ba|z|da)?sh|source|\.|node|tsx|ts-node|bun|deno|python[\d.]*|ruby|perl|php)$/;
/** Where a project keeps its helpers, and where it keeps a product that may well validate or lint something. */
const HELPER = /(^|\/)(scripts?|tools|\.?ci|hack)\/|^[^/]+\.sh$/;
const PRODUCT = /(^|\/)(src|lib|app|pkg|cmd)\/(.*\/)?[^/]*(check|verify|validate|lint|gate)[^/]*$/i;

/** The paths that shell code may start. A file that a program only reads, as grep does, is left out. */
function scriptsStartedBy(code: string, isCheck: boolean): string[] {
  return (callsIn(code) ?? []).flatMap(({ words: [name = ''], written: [program = '', ...args] }) => {
    const paths = INTERPRETER.test(name) ? args : program.includes('/') ? [program] : [];
    // Any word after a flag may be the script, so only its name can tell.
    return paths.filter((path, at) => (isCheck && at === 0) || isNamedAsCheck(basename(path)));
  });
}

const isTestFile = (path: string): boolean =>
  !/(^|\/)\.github\//.test(path) &&
  (TEST_FOLDER.test(path) || TEST_SCRIPT.test(path) || ECOSYSTEMS.some(({ testPaths }) => testPaths?.test(path)));
const isSetUpFile = (path: string): boolean => ECOSYSTEMS.some(({ setUpPaths }) => setUpPaths?.test(path));

/** In a test folder only the README counts as a document, because a test may read any other text file there. */
export const isDocument = (path: string): boolean =>
  DOCUMENT.test(path) && (!TEST_FOLDER.test(path) || /(^|\/)(tests?\/readme[^/]*$|specs?\/|docs?\/)/i.test(path));
export const isNamedAsTest = (path: string): boolean => isTestFile(path) || isSetUpFile(path);
export const hasTestsInside = (path: string): boolean =>
  ECOSYSTEMS.some(({ inlineTestPaths }) => inlineTestPaths?.test(path));
/** Whether a test runner accepts the file as an argument. Fixtures and snapshots do not qualify. */
export const isSuiteFile = (path: string): boolean =>
  !isSetUpFile(path) &&
  !/(^|\/)(testdata|fixtures|__snapshots__)\/|\.(json|ya?ml|txt|md|html|xml|csv|snap)$/.test(path);

export interface TestGuess {
  /** The gate's script, and the project's test command. */
  commands: readonly string[];

  /** The project's package.json, from before and after the work. */
  manifests: readonly string[];

  /** The patterns given with `--tests`. */
  patterns: readonly string[];
}

export class TestFiles {
  /** The words in the commands, and in the package scripts that the commands run. */
  private readonly words = new Set<string>();
  private readonly started: string[] = [];
  /** The names of the files that a command looks into, which are therefore what it checks. */
  private readonly searched: string[] = [];
  private readonly added: ignore.Ignore;
  private readonly excluded: ignore.Ignore;

  constructor({ commands, manifests, patterns }: TestGuess) {
    const matching = (list: string[]): ignore.Ignore => ignore({ allowRelativePaths: true }).add(list);
    this.added = matching(patterns.filter((pattern) => !pattern.startsWith('!')));
    this.excluded = matching(patterns.flatMap((pattern) => (pattern.startsWith('!') ? pattern.slice(1) : [])));
    const scripts = manifests.flatMap((text) => Object.entries(parseManifest(text).scripts ?? {}));

    const follow = (command: string, isCheck: boolean): void => {
      // A path may begin with a variable, or follow a `cd`, so it is known by its end.
      for (const path of scriptsStartedBy(command, isCheck))
        this.started.push(posix.join('/', path.replace(/^\$[^/]*/, '')));
      for (const { words } of callsIn(command) ?? [])
        if (/^(grep|rg|test|shellcheck|eslint|ruff)$/.test(words[0] ?? ''))
          this.searched.push(...words.map((word) => basename(word)));
      for (const word of command.split(/[\s;&|()"']+/)) {
        if (this.words.has(word)) continue;
        this.words.add(word);
        for (const [name, script] of scripts)
          if (name.replace(/^(pre|post)/, '') === word) follow(String(script), /^test/.test(name));
      }
    };
    for (const command of commands) follow(command, false);
  }

  isTest(path: string): boolean {
    const isGuessed = this.isSetUp(path) || (isTestFile(path) && !isDocument(path));
    return (isGuessed || this.added.ignores(path)) && !this.excluded.ignores(path);
  }

  /** Whether the file decides which tests run, or what counts as passing. */
  isSetUp(path: string): boolean {
    const isStarted = this.started.some((end) => `/${path}`.endsWith(end)) && !PRODUCT.test(path);
    return (isStarted && (path.endsWith('.sh') || !isTestFile(path))) || isSetUpFile(path);
  }

  /** Whether a helper is named like a check, and may be started by make or by another script, where no command shows it. */
  mayBeCheck(path: string): boolean {
    const isOnlyRead = this.searched.includes(basename(path));
    return HELPER.test(path) && isNamedAsCheck(basename(path)) && !isOnlyRead && !this.excluded.ignores(path);
  }

  /** If a file mixes tests with other content, returns a function that moves the tests between two versions. */
  graftFor(path: string): Graft | undefined {
    if (this.excluded.ignores(path)) return undefined;
    return ECOSYSTEMS.map(({ graftFor }) => graftFor?.(path, this.words)).find(Boolean);
  }
}
