import fs from 'fs-extra';
import type { Failure, FailureKind } from '../../job/journal/events.js';
import { addUsage, NO_USAGE, type Usage } from '../../job/journal/usage.js';
import { isInside } from '../../system/paths.js';
import { classify } from '../classify.js';
import { count, type Json, list, object, text, toolInput } from '../json.js';
import { unexplained } from './cli-agent.js';
import { AGENT_OPTIONS, type CliCall, type Exit, flag, type Invocation, type KnownCli } from './cli-spec.js';
import { JsonReader } from './json-reader.js';

export const claude: KnownCli = {
  name: 'claude',
  program: 'claude',
  testedVersion: '2.1.358',
  ownPaths: () => [process.env.CLAUDE_CONFIG_DIR ?? '.claude', '.claude.json'],
  skillsDir: '.claude/skills',
  supports: AGENT_OPTIONS,
  reportsCost: true,
  login: async (ask) => ((await ask('auth', 'status')).exitCode === 0 ? 'yes' : 'no'),
  installFix: 'Install it with `npm install -g @anthropic-ai/claude-code`, then log in by running `claude`.',
  loginFix: 'Log in with `claude auth login`, or set a valid ANTHROPIC_API_KEY.',
  permissions: {
    work: 'may edit files in the project and run any shell command, without asking',
    'read-only': 'may only read and search files',
  },
  invoke,
  reader: (emit, call) => new ClaudeReader(emit, call),
};

/** These keep the process alive after its result. */
const LINGERING_TOOLS = ['ScheduleWakeup', 'CronCreate', 'Monitor'];

function invoke({
  prompt,
  model,
  access,
  cwd,
  jobDir,
  costLeft,
  settings,
  options,
  extraArgs,
  session,
}: CliCall): Invocation {
  const args = ['-p', '--output-format', 'stream-json', '--verbose', '--include-partial-messages'];
  // A server's tools are denied unless they are allowed by name.
  const servers = Object.keys(
    object(object(options.mcpConfig && fs.readJsonSync(options.mcpConfig, { throws: false })).mcpServers),
  );
  const allowed = options.allowedTools ?? ['Bash', ...servers.map((server) => `mcp__${server}`)];
  if (access === 'work') args.push('--permission-mode', 'acceptEdits', '--allowedTools', allowed.join());
  else args.push('--restricted', '--tools', 'Read,Grep,Glob', '--strict-mcp-config', '--permission-mode', 'dontAsk');
  args.push('--disallowedTools', [...LINGERING_TOOLS, ...(options.disallowedTools ?? [])].join());
  if (!isInside(cwd, jobDir)) args.push('--add-dir', jobDir);
  args.push(...flag('--model', model), ...flag('--effort', options.effort), ...flag('--max-turns', options.maxTurns));
  args.push(
    ...flag('--mcp-config', options.mcpConfig),
    ...flag('--settings', options.hooksFile),
    ...flag('--resume', session?.id),
  );
  if (costLeft !== undefined) args.push('--max-budget-usd', Math.max(costLeft, 0.0001).toFixed(4));
  // A command may take as long as a gate may, or the agent could not run the tests that judge it.
  const shellTimeout = String(Math.max(settings.gateTimeout, 30 * 60_000));
  const { BASH_DEFAULT_TIMEOUT_MS = shellTimeout, BASH_MAX_TIMEOUT_MS = shellTimeout } = process.env;
  // Its own ten retries take three minutes, even for a wrong key; the engine retries better.
  const { CLAUDE_CODE_MAX_RETRIES = '2' } = process.env;
  const env = { BASH_DEFAULT_TIMEOUT_MS, BASH_MAX_TIMEOUT_MS, CLAUDE_CODE_MAX_RETRIES };
  const off = { CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1', CLAUDE_CODE_DISABLE_FILE_MENTIONS: '1' };
  // A leading /word would be run as a command of its own.
  return { args: [...args, ...extraArgs], env: { ...env, ...off }, input: prompt.replace(/^(?=\s*\/)/, '\\') };
}

const ERROR_KINDS: Record<string, FailureKind> = {
  authentication_failed: 'auth',
  billing_error: 'credit',
  rate_limit: 'limit',
  server_error: 'outage',
  model_not_found: 'setup',
};

class ClaudeReader extends JsonReader {
  mustStop = false;
  private thinking = false;
  private readonly openTools = new Set<string>();
  private messageId = '';
  private lastResult: Json | undefined;
  /** The sum over `result` events. Until one comes, `usage` runs ahead of it on what messages report. */
  private settled = NO_USAGE;
  private errorKind: FailureKind | undefined;
  private resetAt: number | undefined;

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
    }
  }

  private readSystem({ subtype, apiKeySource }: Json): void {
    if (subtype === 'thinking_tokens' || subtype === 'status') this.thinking = true;
    if (subtype !== 'init') return;
    this.finished = false;
    if (text(apiKeySource) && apiKeySource !== 'none') {
      const message = `Claude Code is billing an API key (${text(apiKeySource)}), not a subscription.`;
      this.emit({ type: 'notice', level: 'warning', message });
    }
  }

  private readAssistant(event: Json): void {
    const { id, content, usage } = object(event.message);
    this.finished = false;
    this.errorKind = ERROR_KINDS[text(event.error)];
    if (event.error) return;
    // Every block of a message repeats its usage.
    if (usage && text(id) !== this.messageId) this.setUsage(addUsage(this.usage ?? NO_USAGE, apiUsage(object(usage))));
    this.messageId = text(id);
    for (const block of list(content).map(object)) {
      this.thinking = block.type === 'thinking';
      if (block.type === 'thinking') this.emit({ type: 'thinking', text: text(block.thinking) });
      else if (block.type === 'text' && !event.parent_tool_use_id) this.emit({ type: 'text', text: text(block.text) });
      else if (block.type === 'tool_use') {
        this.openTools.add(text(block.id));
        this.emit({ type: 'tool-call', tool: text(block.name), input: toolInput(block.input) });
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
      this.emit({ type: 'tool-result', ok: !is_error, output });
    }
  }

  private readRateLimit({ status, resetsAt, isUsingOverage }: Json): void {
    const paying = isUsingOverage === true && !this.call.settings.allowOverage;
    if (status === 'rejected' || paying) this.resetAt = count(resetsAt) * 1000 || undefined;
    this.mustStop ||= paying;
  }

  private readResult(result: Json): void {
    this.lastResult = result;
    this.finished = true;
    this.finalText = result.is_error ? '' : text(result.result);
    // `total_cost_usd` counts the whole session and `usage` leaves out subagents; this has neither fault.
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
    const denied = new Set(list(result.permission_denials).map((denial) => text(object(denial).tool_name)));
    if (denied.size > 0) {
      this.emit({
        type: 'notice',
        level: 'warning',
        message: `Claude Code was denied the use of ${[...denied].join(', ')}.`,
      });
    }
  }

  protected failure(exit: Exit): Failure | undefined {
    const result = this.lastResult;
    if (this.mustStop) {
      const message = 'The subscription has run over into paid usage (--allow-overage accepts that).';
      return { kind: 'limit', message, resetAt: this.resetAt };
    }
    if (!result) return unexplained(exit);
    if (!result.is_error) return exit.exitCode === 0 && result.num_turns !== 0 ? undefined : unexplained(exit);
    const message = text(result.result) || list(result.errors).map(text).join('; ') || text(result.subtype);
    // These name a limit of ours, not of the account.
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
