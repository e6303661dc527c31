import { basename } from 'node:path';
import type { AgentEvent } from '../job/events.js';
import { splitWords } from '../system/shell.js';
import { LineSplitter, Tail } from '../system/streams.js';
import { lastLines } from '../system/text.js';
import type { AgentResult } from './agent.js';
import { classify } from './classify.js';
import { type CliSpec, type Exit, type StreamReader, unexplained } from './cli-agent.js';

/** `node agent.js` is better named after its script. */
const INTERPRETER = /^(node|bash|sh|python3?)(\.exe)?$/;

/** Any program as an agent. Its words are split here and never reach a shell. */
export function commandSpec(command: string): CliSpec {
  const [program = '', ...args] = splitWords(command);
  const permission = 'runs with your rights, and ralphss cannot limit what it does';
  return {
    name: basename(INTERPRETER.test(basename(program)) && /^[^-]/.test(args[0] ?? '') ? (args[0] as string) : program),
    program,
    reportsCost: false,
    installFix: 'Check the first word of --agent-cmd, and that the file is executable.',
    loginFix: 'Log that command in.',
    permissions: { work: permission, 'read-only': permission },
    invoke: ({ prompt }) => ({ args, input: prompt }),
    reader: (emit) => new TextReader(emit),
  };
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
    // Stdout is the model's. Only the closing lines of stderr are taken for the command's own error.
    return { text, failure: { ...classify(lastLines(exit.stderr, 3)), message: unexplained(exit).message } };
  }
}
