// What a line of bash does, from its syntax tree.
import { forEachChild, parse, type SyntaxNode } from 'unbash';

/** One program that a line starts. */
export interface Call {
  /** The program and its arguments, without quotes and without launchers such as `npx` and `uv run`. */
  words: string[];
  /** The same, but with the program's path as it was written. */
  written: string[];
  isInBackground: boolean;
}

const WRAPPER =
  /^(?:\w+=\S*|time|env|cross-env|timeout \d+\w?|xvfb-run|corepack|fvm|dotenv(?: \S+)*? --|(?:npx|bunx)(?: -\S+)*|\S+(?: (?:--filter|-F|-C) \S+)? (?:exec|dlx)(?: --)?|(?:uv|poetry|pdm|pipenv|hatch|pixi|rye) run|\S*python[\d.]* -m|(?:pnpm|yarn|bun)(?= (?:jest|vitest|mocha|playwright|eslint|tsc|vite|next)(?: |$))) (?<!^(?:docker|kubectl)\S* .*)/;
const ONLY_SHOWS = /(?: 2>&1)?(?: ?\| ?(?:tail|head|cat|less|tee)(?: [\w./=+-]+)*)*$/;
/** All that `&& echo OK || echo FAIL` adds to a check is that it hides the exit code. */
const ONLY_TELLS = / && echo [^|&;]+ \|\| echo [^|&;]*(?:fail|missing|error)[^|&;]*$/i;

function unwrapped(words: readonly string[]): string[] {
  const wrapper = WRAPPER.exec(words.map((word) => word.replace(/\s/g, '_')).join(' '))?.[0];
  if (wrapper) return unwrapped(words.slice(wrapper.split(' ').length - 1));
  return [...words];
}

/** Every program a line starts, in order, even inside `$(…)` and `sh -c`. Undefined if the line is not valid bash. */
export function callsIn(line: string): Call[] | undefined {
  const script = parse(line);
  if (script.errors?.length) return undefined;
  const calls: Call[] = [];
  const visit = (node: SyntaxNode, isInBackground: boolean): void => {
    if (node.type === 'TestCommand') calls.push({ words: ['test'], written: ['test'], isInBackground });
    if (node.type === 'Command' && node.name) {
      const written = unwrapped(
        [node.name, ...node.args].map((word) => (word.type === 'Word' ? word.value : word.text)),
      );
      const words = written.map((word, at) => (at === 0 ? word.replace(/^.*bin\//, '') : word));
      const inner = /^(ba|z)?sh$/.test(words[0] ?? '') && words[1] === '-c' && callsIn(words[2] ?? '');
      calls.push(...(inner || [{ words, written, isInBackground }]));
    }
    forEachChild(node, (child) => visit(child, isInBackground || (node.type === 'Statement' && !!node.background)));
  };
  visit(script, false);
  return calls;
}

/**
 * The commands that `&&` and `;` join at the top level of a line, without its comment. A line with `||` is one command.
 */
export function stepsIn(line: string): string[] {
  return parse(line).commands.flatMap(({ command, background, pos, end }) => {
    const isChain = command.type === 'AndOr' && !command.operators.includes('||') && !background;
    return (isChain ? command.commands : [background ? { pos, end } : command]).map((part) =>
      line.slice(part.pos, part.end),
    );
  });
}

/** Drops the end of a line if it only formats the output, because that part would hide the check's exit code. */
export const withoutDisplay = (line: string): string => line.replace(ONLY_TELLS, '').replace(ONLY_SHOWS, '');

function alwaysPasses(node: SyntaxNode | undefined): boolean {
  switch (node?.type) {
    case undefined:
      return true;
    case 'Script':
    case 'CompoundList':
      // A gate runs under `set -e`, so any command of a list can end it.
      return node.commands.every(alwaysPasses);
    case 'Statement':
      return Boolean(node.background) || alwaysPasses(node.command);
    case 'Subshell':
    case 'BraceGroup':
      return alwaysPasses(node.body);
    case 'Redirected':
      return alwaysPasses(node.command);
    case 'If':
      return [node.then, ...node.elif.map((branch) => branch.then), node.else].every(alwaysPasses);
    case 'AndOr':
      return (
        !node.commands.some((part) => part.type === 'Command' && part.name?.value === 'exit' && !alwaysPasses(part)) &&
        node.commands.slice(node.operators.lastIndexOf('||') + 1).every(alwaysPasses)
      );
    case 'Command':
      return (
        /^(true|:|echo|printf)$/.test(node.name?.value ?? '') ||
        (node.name?.value === 'exit' && node.args[0]?.text === '0')
      );
    default:
      return false;
  }
}

/** Whether a check exits 0 whatever it finds, as `a && echo OK || echo FAIL` does. */
export function cannotFail(line: string): boolean {
  const script = parse(line);
  return !script.errors?.length && script.commands.length > 0 && alwaysPasses(script);
}
