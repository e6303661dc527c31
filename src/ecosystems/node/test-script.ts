// Splits a package's test script into its steps, and narrows it to some test files.

import { quote } from 'shlex';
import { type Manifest, scriptOf } from './manifest.js';

/** The words of one simple command, with their quotes. */
type Step = string[];

const WORD_OR_AND = /(?:'[^']*'|"(?:[^"$`\\]|\\.)*"|\\.|[^\s'"\\$`|&;()<>{}#])+|&&/g;
/** Commands that change the shell for the commands after them, or only set a variable. Such a chain cannot be split. */
const CHANGES_THE_SHELL =
  /^(\w+=\S* )*(cd|pushd|popd|export|unset|set|source|\.|eval|exec|exit|trap|umask|ulimit|shopt|\w+=\S*$)( |$)/;
const RUNS_A_SCRIPT = /^(?:(?:npm|pnpm|yarn|bun) run|pnpm|yarn) (\S+)$/;
const RUNNER = /^(vitest( run)?|jest|_?mocha|playwright test|bun test|(node|tsx)(?= (.* )?--test( |$)))(?= |$)/;
const SETS_THE_ENVIRONMENT = /^(\w+=|(cross-env|env|npx)$)/;
/** Part of a suite would miss the thresholds of the whole, so coverage is left out. */
const MEASURES_COVERAGE = /^(c8|nyc|--coverage|--experimental-test-coverage|--test-coverage-\w+=.*)$/;
const TAKES_A_VALUE =
  /^(-[rcRu]|--(import|require|(experimental-)?loader|conditions|env(-file|ironment)?|config|preload|project|root|dir|ui|reporter|timeout|pool|maxWorkers|workers|test-(reporter(-destination)?|concurrency|timeout)))$/;
const TAKES_NO_VALUE =
  /=|^--(test|test-force-exit|run|recursive|exit|ci|runInBand|verbose|silent|forceExit|passWithNoTests|check-leaks|enable-source-maps|no-[\w-]+|experimental-[\w-]+)$/;
const ONLY_CHECKS = /lint|prettier|biome|typecheck|--noEmit|^(xo|standard|tsd)\b/;

/** The commands that the test script runs, in order. Undefined unless the script is a plain chain such as `a && b`. */
export function stepsOf(manifest: Manifest, { hasPreAndPost }: { hasPreAndPost: boolean }): Step[] | undefined {
  const chainOf = (name: string): Step[] | undefined => {
    if (!scriptOf(manifest, name)) return undefined;
    const names = hasPreAndPost ? [`pre${name}`, name, `post${name}`] : [name];
    return splitChain(names.flatMap((each) => scriptOf(manifest, each) ?? []).join(' && '));
  };
  return chainOf('test')?.flatMap((step) => {
    const called = RUNS_A_SCRIPT.exec(step.join(' '))?.[1];
    return (called && chainOf(called)) || [step];
  });
}

function splitChain(script: string): Step[] | undefined {
  if (/[^ \t]/.test(script.replace(WORD_OR_AND, ''))) return undefined;
  const steps: Step[] = [[]];
  for (const word of script.match(WORD_OR_AND) ?? []) {
    if (word === '&&') steps.push([]);
    else steps.at(-1)?.push(word);
  }
  return steps.every((words) => words.length > 0 && !CHANGES_THE_SHELL.test(words.join(' '))) ? steps : undefined;
}

/** Narrows the test script to `files`, if it has one runner. Earlier steps stay, because they may build the code. */
export function testOnly(steps: Step[], files: readonly string[]): string | undefined {
  const runners = steps.filter((step) => RUNNER.test(splitAtProgram(step).command.join(' ')));
  const [step] = runners;
  if (!step || runners.length > 1 || files.length === 0) return undefined;
  const { prefix, command } = splitAtProgram(step);
  const runner = RUNNER.exec(command.join(' '))?.[0] ?? '';
  const flags = flagsOf(command.slice(runner.split(' ').length));
  if (!flags) return undefined;
  // Jest takes its arguments for patterns unless it is told otherwise, and Bun unless they start with `./`.
  const paths = files.map((file) => quote(runner === 'bun test' || file.startsWith('-') ? `./${file}` : file));
  const narrowed = [...prefix, runner, ...flags, ...(runner === 'jest' ? ['--runTestsByPath'] : []), ...paths];
  const before = steps.slice(0, steps.indexOf(step)).map((words) => words.join(' '));
  return [...before.filter((text) => !ONLY_CHECKS.test(text)), narrowed.join(' ')].join(' && ');
}

function splitAtProgram(step: Step): { prefix: string[]; command: string[] } {
  const words = step.filter((word) => !MEASURES_COVERAGE.test(word));
  const start = words.findIndex((word) => !SETS_THE_ENVIRONMENT.test(word));
  return { prefix: words.slice(0, start), command: words.slice(start) };
}

/** The words without the file arguments. Undefined if a word could be either a file or the value of an unknown flag. */
function flagsOf(words: string[]): string[] | undefined {
  const flags: string[] = [];
  for (const [index, word] of words.entries()) {
    const previous = words[index - 1] ?? '';
    if (word.startsWith('-') || TAKES_A_VALUE.test(previous)) flags.push(word);
    else if (previous.startsWith('-') && !TAKES_NO_VALUE.test(previous)) return undefined;
  }
  return flags;
}
