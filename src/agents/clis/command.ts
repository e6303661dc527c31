import { basename, join } from 'node:path';
import fs from 'fs-extra';
import type { AgentEvent, Failure } from '../../job/journal/events.js';
import { withHome } from '../../system/paths.js';
import { splitWords } from '../../system/process/shell.js';
import { LineSplitter, Tail } from '../../system/process/streams.js';
import type { Agent, AgentResult, Variant } from '../agent.js';
import { type Exit, unexplained } from '../agent-process.js';
import { classify } from '../classify.js';
import { cliAgent } from './cli-agent.js';
import type { CliCall, CliSpec, Invocation, StreamReader } from './cli-spec.js';

/** An agent such as `node agent.js` is named after its script, and not after the interpreter. */
const INTERPRETER = /^(node|bash|sh|python3?)(\.exe)?$/;
/** The journal keeps less than this of one turn, so splitting any more output into lines would only cost memory. */
const MOST_SHOWN_BYTES = 2 ** 22;
const LONGEST_EVENT = 4000;
const PLACEHOLDER = /\{prompt(-file)?\}/g;

export const nameOfCommand = ([program = '', script = '']: readonly string[]): string =>
  basename(INTERPRETER.test(basename(program)) && /^[^-{]/.test(script) ? script : program);

/** Makes an agent of any program. The command is split into words here, and never reaches a shell. */
export function commandAgent(command: string, model?: string, variant?: Variant): Agent {
  const [program = '', ...words] = splitWords(command).map(withHome);
  const permission = 'runs with your rights, and ralphss cannot limit what it does';
  const spec: CliSpec = {
    name: nameOfCommand([program, ...words]),
    program,
    installFix: `Check the first word of ${variant ? `the command of [agents.${variant.name}]` : '--agent-cmd'}, and that the file is executable.`,
    loginFix: 'Run the agent yourself in a terminal, and log in.',
    permissions: { work: permission, 'read-only': permission },
    supports: [],
    reportsCost: false,
    invoke: (call) => invoke(words, call),
    reader: (emit) => new TextReader(emit),
  };
  return { ...cliAgent(spec, model, variant), reportsTokens: false };
}

function invoke(words: readonly string[], { prompt, extraArgs, scratchDir }: CliCall): Invocation {
  const promptFile = (): string => {
    const path = join(scratchDir, 'prompt.md');
    fs.writeFileSync(path, prompt);
    return path;
  };
  const args = words.map((word) => word.replace(PLACEHOLDER, (_, isFile) => (isFile ? promptFile() : prompt)));
  return { args: [...args, ...extraArgs], input: words.some((word) => word.match(PLACEHOLDER)) ? undefined : prompt };
}

class TextReader implements StreamReader {
  readonly busy = true;
  readonly finished = false;
  private readonly tail = new Tail(2 ** 18);
  private size = 0;
  /** Lines that arrive in one chunk are collected here, and become one event. */
  private unshown = '';
  private readonly lines = new LineSplitter((line) => {
    if (this.unshown.length + line.length >= LONGEST_EVENT) this.show();
    this.unshown += `${line}\n`;
  }, 2 ** 16);

  constructor(private readonly emit: (event: AgentEvent) => void) {}

  push(chunk: Buffer): void {
    this.tail.push(chunk);
    this.size += chunk.length;
    if (this.size < MOST_SHOWN_BYTES) this.lines.push(chunk);
    this.show();
  }

  private show(): void {
    if (this.unshown) this.emit({ type: 'text', text: this.unshown.slice(0, -1) });
    this.unshown = '';
  }

  result(exit: Exit): AgentResult {
    this.lines.flush();
    this.show();
    const text = this.tail.text();
    if (exit.exitCode === 0) return { text };
    const failure = unexplained(exit);
    return { text, failure: (failure.kind === 'error' && exit.exitCode && refusalIn(text.trim())) || failure };
  }
}

/**
 * Stdout is usually the model's text, and is not classified. The exception is one short line about a login, credit or a
 * limit, which is how `claude -p` prints its errors.
 */
function refusalIn(output: string): Failure | undefined {
  if (output.length > 300 || output.includes('\n')) return undefined;
  const failure = classify(output);
  return failure.kind === 'auth' || failure.kind === 'credit' || failure.resetAt ? failure : undefined;
}
