import { quote } from 'shlex';
import type { Step } from './steps.js';

const RUNNER = /^(vitest( run)?|jest|_?mocha|playwright test|bun test|(node|tsx)(?= (.* )?--test( |$)))(?= |$)/;
const SETS_THE_ENVIRONMENT = /^(\w+=|(cross-env|env|npx)$)/;
/** Part of a suite would miss the thresholds of the whole, so coverage is left out. */
const MEASURES_COVERAGE = /^(c8|nyc|--coverage|--experimental-test-coverage|--test-coverage-\w+=.*)$/;
const TAKES_A_VALUE =
  /^(-[rcRu]|--(import|require|(experimental-)?loader|conditions|env(-file|ironment)?|config|preload|project|root|dir|ui|reporter|timeout|pool|maxWorkers|workers|test-(reporter(-destination)?|concurrency|timeout)))$/;
const TAKES_NO_VALUE =
  /=|^--(test|test-force-exit|run|recursive|exit|ci|runInBand|verbose|silent|forceExit|passWithNoTests|check-leaks|enable-source-maps|no-[\w-]+|experimental-[\w-]+)$/;
const ONLY_CHECKS = /lint|prettier|biome|typecheck|--noEmit|^(xo|standard|tsd)\b/;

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
