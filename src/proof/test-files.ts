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
const INTERPRETER = /^((ba|z|da)?sh|source|\.|node|tsx|ts-node|bun|deno|go|python[\d.]*|ruby|perl|php)$/;

/** The files that shell code may start, from its folder. A file that a program only reads, as grep does, is left out. */
function scriptsStartedBy(code: string): string[] {
  // The syntax tree does not say where a subshell ends, so each folder that the code has entered is tried.
  const folders = ['.'];
  return (callsIn(code) ?? []).flatMap(({ words: [name = ''], written: [program = '', ...args] }) => {
    if (name === 'cd') folders.push(...folders.slice(0, 8).map((folder) => posix.join(folder, args[0] ?? '')));
    // A flag's value may be a file too, as in `node --import ./setup.js`, so the script is the first file after those.
    const operands = args.filter((word) => /^[^-].*[./]/.test(word));
    const script = operands.find((word) => !args[args.indexOf(word) - 1]?.match(/^(-r|--(require|import|loader))$/));
    // `python -m a.b` has lost its launcher by now.
    const module = program.replaceAll('.', '/');
    const paths = INTERPRETER.test(name) ? [script ?? []].flat() : [program, `${module}.py`, `${module}/__main__.py`];
    return paths.flatMap((path) => folders.map((folder) => posix.join(folder, path)));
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
  /** The project's folder inside the repository. */
  folder: string;
  /** The project's package.json, from before and after the work. */
  manifests: readonly string[];
  /** Likewise, the project's Makefile. */
  makefiles?: readonly string[];
  /** The patterns given with `--tests`. */
  patterns: readonly string[];
}

export class TestFiles {
  /** The words in the commands, and in the package scripts that the commands run. */
  private readonly words = new Set<string>();
  private readonly started = new Set<string>();
  private readonly added: ignore.Ignore;
  private readonly excluded: ignore.Ignore;

  constructor({ commands, folder, manifests, makefiles = [], patterns }: TestGuess) {
    const matching = (list: string[]): ignore.Ignore => ignore({ allowRelativePaths: true }).add(list);
    this.added = matching(patterns.filter((pattern) => !pattern.startsWith('!')));
    this.excluded = matching(patterns.flatMap((pattern) => (pattern.startsWith('!') ? pattern.slice(1) : [])));
    const scripts = manifests.flatMap((text) => Object.entries(parseManifest(text).scripts ?? {}));
    const noteScripts = (code: string, isCheck: boolean): void => {
      for (const path of scriptsStartedBy(code))
        if (isCheck || isNamedAsCheck(basename(path))) this.started.add(posix.join(folder, path));
    };
    const follow = (command: string, isCheck: boolean): void => {
      noteScripts(command, isCheck);
      for (const word of command.split(/[\s;&|()"']+/)) {
        if (this.words.has(word)) continue;
        this.words.add(word);
        for (const [name, script] of scripts)
          if (name.replace(/^(pre|post)/, '') === word) follow(String(script), /^test/.test(name));
      }
    };
    for (const command of commands) follow(command, false);
    const recipes = this.words.has('make') ? makefiles.join('\n').match(/(?<=^\t[@+-]*)[^@+-].*/gm) : [];
    for (const recipe of recipes ?? []) noteScripts(recipe, false);
  }

  isTest(path: string): boolean {
    const isGuessed = this.isSetUp(path) || (isTestFile(path) && !isDocument(path));
    return (isGuessed || this.added.ignores(path)) && !this.excluded.ignores(path);
  }

  /** Whether the file decides which tests run, or what counts as passing. */
  isSetUp(path: string): boolean {
    return (this.started.has(path) && (path.endsWith('.sh') || !isTestFile(path))) || isSetUpFile(path);
  }

  /** If a file mixes tests with other content, returns a function that moves the tests between two versions. */
  graftFor(path: string): Graft | undefined {
    if (this.excluded.ignores(path)) return undefined;
    return ECOSYSTEMS.map(({ graftFor }) => graftFor?.(path, this.words)).find(Boolean);
  }
}
