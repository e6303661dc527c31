import { CommanderError } from 'commander';
import { buildProgram } from './program.js';

export async function main(args: string[]): Promise<void> {
  // A closed pipe or terminal must not end a run.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  // If Node runs out of work while a command is still waiting, the exit code must not say success.
  process.exitCode = 1;
  let program = buildProgram(args);
  try {
    if (args[0] === '__complete') {
      const { candidatesFor } = await import('./complete.js');
      for (const candidate of await candidatesFor(program, args.slice(1))) console.log(candidate);
      process.exitCode = 0;
      return;
    }
    const isBare = args.length === 0 && process.stdin.isTTY && process.stdout.isTTY;
    const words = isBare ? await (await import('./dialogs/welcome.js')).welcome(process.cwd()) : withAgentArgs(args);
    if (isBare) program = buildProgram(words);
    await program.parseAsync(words, { from: 'user' });
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
    else process.exitCode = (await import('./show-error.js')).showError(error, program.opts());
  }
}

/** Arguments after `--` are passed on to the agent. */
function withAgentArgs(args: string[]): string[] {
  const at = args.indexOf('--');
  return at === -1 ? args : [...args.slice(0, at), ...args.slice(at + 1).map((arg) => `--agent-arg=${arg}`)];
}
