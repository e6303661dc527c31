import { basename, join } from 'node:path';
import fs from 'fs-extra';
import type { AgentEvent } from '../job/events.js';
import { splitWords } from '../system/shell.js';
import { LineSplitter, Tail } from '../system/streams.js';
import type { Agent, AgentResult } from './agent.js';
import { cliAgent, unexplained } from './cli-agent.js';
import type { CliCall, CliSpec, Exit, Invocation, StreamReader } from './cli-spec.js';

/** `node agent.js` is better named after its script. */
const INTERPRETER = /^(node|bash|sh|python3?)(\.exe)?$/;
const PLACEHOLDER = /\{prompt(-file)?\}/g;

/** Any program as an agent. Its words are split here and never reach a shell. */
export function commandAgent(command: string, model?: string): Agent {
  const [program = '', ...words] = splitWords(command);
  const permission = 'runs with your rights, and ralphss cannot limit what it does';
  const spec: CliSpec = {
    name: basename(
      INTERPRETER.test(basename(program)) && /^[^-{]/.test(words[0] ?? '') ? (words[0] as string) : program,
    ),
    program,
    installFix: 'Check the first word of --agent-cmd, and that the file is executable.',
    loginFix: 'Log that command in.',
    permissions: { work: permission, 'read-only': permission },
    supports: [],
    reportsCost: false,
    invoke: (call) => invoke(words, call),
    reader: (emit) => new TextReader(emit),
  };
  return { ...cliAgent(spec, model), reportsTokens: false };
}

function invoke(words: readonly string[], { prompt, extraArgs, scratchDir }: CliCall): Invocation {
  const promptFile = (): string => {
    const path = join(scratchDir(), 'prompt.md');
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
  private readonly lines: LineSplitter;

  constructor(emit: (event: AgentEvent) => void) {
    this.lines = new LineSplitter((text) => emit({ type: 'text', text }), 2 ** 16);
  }

  push(chunk: Buffer): void {
    this.tail.push(chunk);
    this.lines.push(chunk);
  }

  result(exit: Exit): AgentResult {
    this.lines.flush();
    const text = this.tail.text();
    if (exit.exitCode === 0) return { text };
    // Stdout is the model's. Only stderr is taken for the command's own error.
    return { text, failure: unexplained(exit) };
  }
}
