import type { AgentEvent } from '../../job/journal/events.js';
import { NO_USAGE, type Usage } from '../../job/journal/usage.js';
import { LineSplitter } from '../../system/process/streams.js';
import type { AgentResult } from '../agent.js';
import { type Json, parseJsonObject } from '../json.js';
import type { CliCall, Exit, StreamReader } from './cli-spec.js';

/** The base of readers whose CLI prints one JSON object a line. */
export abstract class JsonReader implements StreamReader {
  abstract readonly busy: boolean;
  finished = false;
  protected finalText = '';
  protected sessionId: string | undefined;
  protected usage: Usage | undefined;
  protected byModel: AgentResult['byModel'];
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
  }

  result(exit: Exit): AgentResult {
    this.lines.flush();
    const failure = this.failure({ ...exit, stderr: exit.stderr || (exit.exitCode === 0 ? '' : this.plainLine) });
    return { text: this.finalText, usage: this.usage, byModel: this.byModel, sessionId: this.sessionId, failure };
  }

  protected setUsage(usage: Usage): void {
    this.usage = usage;
    this.emit({ type: 'usage', usage });
  }

  /** For a CLI whose figures count its whole session. */
  protected setSessionUsage(total: Usage): void {
    const used = this.call.session?.used ?? NO_USAGE;
    const since = (key: 'inputTokens' | 'cachedTokens' | 'outputTokens'): number => Math.max(0, total[key] - used[key]);
    // What each model used before is not known, so the rest is priced as the main one.
    if (this.call.session) this.byModel = undefined;
    this.setUsage({
      inputTokens: since('inputTokens'),
      cachedTokens: since('cachedTokens'),
      outputTokens: since('outputTokens'),
    });
  }

  protected abstract read(message: Json): void;
  protected abstract failure(exit: Exit): AgentResult['failure'];
}
