import { type Manifest, scriptOf } from './manifest.js';

/** The words of one simple command, with their quotes. */
export type Step = string[];

const WORD_OR_AND = /(?:'[^']*'|"(?:[^"$`\\]|\\.)*"|\\.|[^\s'"\\$`|&;()<>{}#])+|&&/g;
/** Commands that change the shell for the commands after them, or only set a variable. Such a chain cannot be split. */
const CHANGES_THE_SHELL =
  /^(\w+=\S* )*(cd|pushd|popd|export|unset|set|source|\.|eval|exec|exit|trap|umask|ulimit|shopt|\w+=\S*$)( |$)/;
const RUNS_A_SCRIPT = /^(?:(?:npm|pnpm|yarn|bun) run|pnpm|yarn) (\S+)$/;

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
