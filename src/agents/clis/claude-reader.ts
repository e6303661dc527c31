import type { Allowance, Failure, FailureKind } from '../../job/journal/events.js';
import { addUsage, NO_USAGE, type Usage } from '../../job/journal/usage.js';
import { clip, listSome, oneLine } from '../../system/text.js';
import { type Exit, unexplained } from '../agent-process.js';
import { classify } from '../classify.js';
import { count, type Json, list, object, text, toolInput } from '../json.js';
import { warning } from '../notices.js';
import { JsonReader } from './json-reader.js';

const ERROR_KINDS: Record<string, FailureKind> = {
  authentication_failed: 'auth',
  billing_error: 'credit',
  rate_limit: 'limit',
  server_error: 'outage',
  model_not_found: 'setup',
};

const QUICK_RETRIES = 2;
const HOUR_MS = 3_600_000;

export class ClaudeReader extends JsonReader {
  /** Set when ralphss ends the call early. It is the failure to report. */
  private stopReason: Failure | undefined;
  private thinking = false;
  private readonly openTools = new Set<string>();
  private readonly windows = new Map<string, Allowance>();
  private messageId = '';
  private lastResult: Json | undefined;
  /** The usage that `result` events have confirmed. Between them, `usage` adds what each message reports. */
  private settled = NO_USAGE;
  private errorKind: FailureKind | undefined;
  private resetAt: number | undefined;

  get mustStop(): boolean {
    return this.stopReason !== undefined;
  }

  get busy(): boolean {
    return this.thinking || this.openTools.size > 0;
  }

  protected read(message: Json): void {
    this.sessionId = text(message.session_id) || this.sessionId;
    if (message.type === 'system') this.readSystem(message);
    else if (message.type === 'assistant') this.readAssistant(message);
    else if (message.type === 'user') this.readToolResults(message);
    else if (message.type === 'rate_limit_event') this.readRateLimit(object(message.rate_limit_info));
    else if (message.type === 'result') this.readResult(message);
    else if (message.type === 'stream_event') {
      const { type } = object(object(message.event).content_block);
      if (type) this.thinking = /thinking/.test(text(type));
      if (!message.parent_tool_use_id) this.readOutputTokens(object(object(message.event).usage));
    }
  }

  private readSystem(event: Json): void {
    const { subtype, apiKeySource } = event;
    if (subtype === 'thinking_tokens' || subtype === 'status') this.thinking = true;
    if (subtype === 'api_retry') this.readRetry(event);
    if (subtype !== 'init') return;
    this.finished = false;
    if (text(apiKeySource) && apiKeySource !== 'none') this.noteBilledKey('Claude Code', text(apiKeySource));
  }

  /** Stops the retries if the key is wrong or there is no context to lose. The engine can switch agent or stop. */
  private readRetry({ attempt, error, error_status: status }: Json): void {
    const failure = classify(`API Error: ${count(status) || 'Connection failed'} (${text(error)})`, {
      kind: ERROR_KINDS[text(error)],
      status: count(status),
    });
    const hasContext = this.requests.length > 0 || this.call.session !== undefined;
    if (count(attempt) > QUICK_RETRIES && (!hasContext || failure.kind === 'auth')) this.stopReason ??= failure;
  }

  /** A message starts with an estimate of its output tokens. Only this stream event has the real number. */
  private readOutputTokens({ output_tokens: tokens }: Json): void {
    const last = this.requests.at(-1);
    const more = count(tokens) - (last?.usage.outputTokens ?? 0);
    if (!last || more <= 0 || !this.usage) return;
    last.usage = { ...last.usage, outputTokens: count(tokens) };
    this.setUsage(addUsage(this.usage, { ...NO_USAGE, outputTokens: more }));
  }

  private readAssistant(event: Json): void {
    const { id, content, usage, model } = object(event.message);
    this.finished = false;
    this.errorKind = ERROR_KINDS[text(event.error)];
    if (event.error) return;
    // Every block of a message repeats its usage.
    if (usage && text(id) !== this.messageId) this.addRequest(text(model), apiUsage(object(usage)));
    this.messageId = text(id);
    if (count(object(object(usage).cache_creation).ephemeral_1h_input_tokens) > 0) this.cacheLifeMs = HOUR_MS;
    for (const block of list(content).map(object)) {
      this.thinking = block.type === 'thinking';
      if (block.type === 'thinking') this.emit({ type: 'thinking', text: text(block.thinking) });
      else if (block.type === 'text' && !event.parent_tool_use_id) this.emit({ type: 'text', text: text(block.text) });
      else if (block.type === 'tool_use') {
        this.openTools.add(text(block.id));
        this.emitToolCall(block.id, block.name, block.input);
      }
    }
  }

  private readToolResults(event: Json): void {
    for (const { type, tool_use_id, content, is_error } of list(object(event.message).content).map(object)) {
      if (type !== 'tool_result') continue;
      this.openTools.delete(text(tool_use_id));
      const output =
        text(content) ||
        list(content)
          .map((part) => text(object(part).text))
          .join('\n');
      this.emitToolResult(tool_use_id, !is_error, output);
    }
  }

  private readRateLimit(info: Json): void {
    const { status, resetsAt, isUsingOverage, overageInUse, unifiedWindows } = info;
    const paying = (isUsingOverage === true || overageInUse === true) && !this.call.settings.allowOverage;
    if (status === 'rejected' || paying) this.resetAt = count(resetsAt) * 1000 || undefined;
    const message = 'The subscription has run over into paid usage (--allow-overage accepts that).';
    if (paying) this.stopReason ??= { kind: 'limit', message, resetAt: this.resetAt };
    // An event may describe only one rate-limit window, so the other windows are remembered.
    for (const [name, window] of [
      [text(info.rateLimitType), info],
      ...Object.entries(object(unifiedWindows)),
    ] as const) {
      const { utilization, resetsAt: end } = object(window);
      if (typeof utilization !== 'number') continue;
      this.windows.set(name, {
        percent: Math.round(utilization * 100),
        resetAt: count(end) * 1000 || Date.now() + HOUR_MS,
      });
      this.allowance = [...this.windows.values()];
    }
  }

  private readResult(result: Json): void {
    this.lastResult = result;
    this.finished = true;
    this.finalText = result.is_error ? '' : text(result.result);
    // `total_cost_usd` counts the whole session, and `usage` leaves out subagents. Usage by model has neither fault.
    const byModel = Object.values(object(result.model_usage_since_last_result)).map(object).map(modelUsage);
    if (result.model_usage_since_last_result)
      this.settled = byModel.reduce(addUsage, { ...this.settled, cost: this.settled.cost ?? 0 });
    else {
      const cost =
        typeof result.total_cost_usd === 'number'
          ? Math.max(0, result.total_cost_usd - (this.call.session?.used.cost ?? 0))
          : undefined;
      this.settled = { ...addUsage(this.settled, apiUsage(object(result.usage))), cost };
    }
    this.setUsage(this.settled);
    const denials = list(result.permission_denials).map(object);
    if (denials.length === 0) return;
    this.denied = [
      ...new Set(
        denials.map(({ tool_name, tool_input }) => `${text(tool_name)}(${clip(oneLine(toolInput(tool_input)), 200)})`),
      ),
    ].slice(0, 10);
    this.emit(warning(`Claude Code was denied ${listSome(this.denied, 3)}.`));
  }

  protected failure(exit: Exit): Failure | undefined {
    const result = this.lastResult;
    if (this.stopReason) return this.stopReason;
    if (!result) return unexplained(exit);
    if (!result.is_error) return exit.exitCode === 0 && result.num_turns !== 0 ? undefined : unexplained(exit);
    const message = text(result.result) || list(result.errors).map(text).join('; ') || text(result.subtype);
    // These errors name a limit that ralphss set, such as --max-turns, and not a limit of the account.
    if (text(result.subtype).startsWith('error_max_')) return { kind: 'error', message };
    return classify(message, { kind: this.errorKind, status: count(result.api_error_status), resetAt: this.resetAt });
  }
}

function apiUsage(usage: Json): Usage {
  return {
    inputTokens: count(usage.input_tokens) + count(usage.cache_creation_input_tokens),
    cachedTokens: count(usage.cache_read_input_tokens),
    outputTokens: count(usage.output_tokens),
  };
}

function modelUsage(usage: Json): Usage {
  return {
    inputTokens: count(usage.inputTokens) + count(usage.cacheCreationInputTokens),
    cachedTokens: count(usage.cacheReadInputTokens),
    outputTokens: count(usage.outputTokens),
    cost: count(usage.costUSD),
  };
}
