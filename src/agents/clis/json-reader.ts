import type { AgentEvent } from '../../job/journal/events.js';
import { addUsage, NO_USAGE, type Usage, usageSince } from '../../job/journal/usage.js';
import { LineSplitter } from '../../system/process/streams.js';
import type { AgentResult, Requests } from '../agent.js';
import type { Exit } from '../agent-process.js';
import { type Json, parseJsonObject, text, toolInput } from '../json.js';
import { warning } from '../notices.js';
import type { CliCall, StreamReader } from './cli-spec.js';

const CLOSING_BRACE = 0x7d;

/** The base of readers whose CLI prints one JSON object a line. */
export abstract class JsonReader implements StreamReader {
  abstract readonly busy: boolean;
  finished = false;
  protected finalText = '';
  protected sessionId: string | undefined;
  protected usage: Usage | undefined;
  protected requests: Requests[] = [];
  protected cacheLifeMs: number | undefined;
  protected denied: AgentResult['denied'];
  protected allowance: AgentResult['allowance'];
  /** The last line that was not JSON: a CLI that fails early may say why in plain words. */
  protected plainLine = '';
  private readonly lines = new LineSplitter((line) => {
    const message = parseJsonObject(line);
    if (message) this.read(message);
    else this.plainLine = line.slice(0, 1000).trim() || this.plainLine;
  });

  constructor(
    protected readonly emit: (event: AgentEvent) => void,
    protected readonly call: CliCall,
  ) {}

  push(chunk: Buffer): void {
    this.lines.push(chunk);
    // A CLI may print its result with no newline, and then stay on.
    if (chunk.at(-1) === CLOSING_BRACE && parseJsonObject(this.lines.pending)) this.lines.flush();
  }

  result(exit: Exit): AgentResult {
    this.lines.flush();
    this.readUsageFiles();
    const failure = this.failure({ ...exit, stderr: exit.stderr || (exit.exitCode === 0 ? '' : this.plainLine) });
    const { usage, requests, sessionId, cacheLifeMs, denied, allowance } = this;
    return { text: this.finalText, usage, requests, sessionId, cacheLifeMs, denied, allowance, failure };
  }

  protected setUsage(usage: Usage): void {
    this.usage = usage;
    this.emit({ type: 'usage', usage, model: this.requests.at(-1)?.model });
  }

  protected addRequest(model: string | undefined, usage: Usage, writtenTokens?: number): void {
    this.requests.push({ model: model || undefined, usage, count: 1, writtenTokens });
    this.setUsage(addUsage(this.usage ?? NO_USAGE, usage));
  }

  protected noteBilledKey(cli: string, apiKey: string): void {
    this.emit({ ...warning(`${cli} is billing an API key (${apiKey}), not a subscription.`), apiKey });
  }

  protected emitToolCall(id: unknown, tool: unknown, input: unknown): void {
    this.emit({ type: 'tool-call', id: text(id), tool: text(tool), input: toolInput(input) });
  }

  protected emitToolResult(id: unknown, ok: boolean, output: string): void {
    this.emit({ type: 'tool-result', id: text(id), ok, output });
  }

  /** Reads the usage that a CLI writes to files and not to its output. The last call comes after the CLI has ended. */
  protected readUsageFiles(): void {}

  /** Sets the turn's usage, for a CLI that reports the total of its whole session. */
  protected setSessionUsage(total: Usage): void {
    this.setUsage(usageSince(total, this.call.session?.used ?? NO_USAGE));
  }

  protected abstract read(message: Json): void;
  protected abstract failure(exit: Exit): AgentResult['failure'];
}
