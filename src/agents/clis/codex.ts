import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Failure } from '../../job/journal/events.js';
import type { Usage } from '../../job/journal/usage.js';
import { readTextIfPresent } from '../../system/files.js';
import { Repository } from '../../system/git/repository.js';
import { type Exit, unexplained } from '../agent-process.js';
import { classify } from '../classify.js';
import { count, type Json, list, object, text } from '../json.js';
import type { HostEnv } from './cli-spec.js';
import { type CliCall, flag, type Invocation, type KnownCli, withExtraArgs } from './cli-spec.js';
import { JsonReader } from './json-reader.js';
import { packageCaches } from './package-caches.js';
import { SessionLog } from './session-log.js';

/** Used only to know before the first turn that a price exists. The session log then names the model in use. */
const DEFAULT_MODEL = 'gpt-6.3-astra';

const homeOf = (env: HostEnv): string => env.CODEX_HOME ?? join(homedir(), '.codex');

const configuredModel = (env: HostEnv): string | undefined =>
  /^model *= *["'](.+?)["']/m.exec(readTextIfPresent(join(homeOf(env), 'config.toml'))?.split(/^\[/m)[0] ?? '')?.[1];

export const codex: KnownCli = {
  name: 'codex',
  program: 'codex',
  testedVersion: '0.177.3',
  oldestVersion: '0.100.0',
  npmPackage: '@openai/codex',
  keyVariable: 'CODEX_API_KEY',
  projectFiles: ['.codex', 'AGENTS.md', 'AGENTS.override.md'],
  usesBubblewrap: true,
  reportsAllowance: true,
  ownPaths: (env) => [homeOf(env)],
  priceAs: (model, env) => model ?? configuredModel(env) ?? DEFAULT_MODEL,
  skillsDir: '.agents/skills',
  installFix: 'Install it with `npm install -g @openai/codex`, then run `codex login`.',
  loginFix: 'Log in with `codex login`, or set a valid CODEX_API_KEY.',
  permissions: {
    work: 'may run any command and use the network, and its sandbox lets it write only to the project, package caches and temp folders',
    'read-only': 'may run commands in its read-only sandbox',
  },
  supports: ['effort'],
  reportsCost: false,
  login: async (ask, env) => (env.CODEX_API_KEY || (await ask('login', 'status')).exitCode === 0 ? 'yes' : 'no'),
  invoke,
  reader: (emit, call) => new CodexReader(emit, call),
};

function invoke(call: CliCall): Invocation {
  const { prompt, model, access, cwd, jobDir, options, extraArgs, session, settings, hostEnv } = call;
  const args = ['exec', '--json', '--skip-git-repo-check', '-c', 'approval_policy=never', ...flag('-m', model)];
  // Otherwise Codex would retry a dead network for ever. The engine handles the waiting instead.
  args.push('--disable', 'unbounded_connection_retries');
  if (options.effort) args.push('-c', `model_reasoning_effort=${options.effort}`);
  const isUsersChoice = extraArgs.some((arg) => /^(-s|--sandbox|--yolo|--dangerously-bypass)/.test(arg));
  // Codex's sandbox cannot start inside the ralphss sandbox, which then confines both work turns and read-only turns.
  if (settings.sandbox) args.push(...(isUsersChoice ? [] : ['-s', 'danger-full-access']));
  // Without --ignore-rules, a command that the user's rules allow would run outside the sandbox.
  else if (access === 'read-only') args.push('-s', 'read-only', '--ignore-rules');
  else if (!isUsersChoice) {
    // The sandbox keeps a git folder read-only unless it is named, and a linked worktree has two git folders.
    const gitDirs = Repository.around(cwd)?.gitDirs ?? [];
    args.push('-s', 'workspace-write', '-c', 'sandbox_workspace_write.network_access=true');
    args.push(...[...gitDirs, jobDir, ...packageCaches(hostEnv)].flatMap((dir) => flag('--add-dir', dir)));
  }
  return {
    args: [...withExtraArgs(args, call, ['-c', '--add-dir', '--disable']), ...flag('resume', session?.id), '-'],
    input: prompt,
  };
}

/** From GPT-5.6 on, a prompt stays in the cache for 30 minutes. */
const HAS_LONG_CACHE = /^gpt-(5\.([6-9]|\d\d)|[6-9])/;

class CodexReader extends JsonReader {
  /** Codex prints nothing while it reasons, so silence never means that it is idle. */
  readonly busy = true;
  private error: string | undefined;
  private readonly started = new Set<string>();

  private model: string | undefined;
  private lastTotal = 0;
  private readonly log = new SessionLog(({ type, payload }) => this.readLogEntry(text(type), object(payload)));

  protected override readUsageFiles(): void {
    if (/^[\w-]+$/.test(this.sessionId ?? ''))
      this.log.read(homeOf(this.call.hostEnv), `sessions/*/*/*/rollout-*${this.sessionId}.jsonl`);
  }

  private readLogEntry(type: string, { model, info, rate_limits }: Json): void {
    if (type === 'turn_context') this.model = text(model);
    if (HAS_LONG_CACHE.test(this.model ?? '')) this.cacheLifeMs = 30 * 60_000;
    const total = count(object(object(info).total_token_usage).total_tokens);
    // Codex logs its last token count again when only the rate limits have changed.
    if (total > 0 && total !== this.lastTotal) {
      const usage = usageOf(object(object(info).last_token_usage));
      const writtenTokens = count(object(object(info).last_token_usage).cache_write_input_tokens);
      if (this.finished && this.error === undefined)
        this.requests.push({ model: this.model, usage, count: 1, writtenTokens });
      else this.addRequest(this.model, usage, writtenTokens);
      this.lastTotal = total;
    }
    const windows = [object(rate_limits).primary, object(rate_limits).secondary].filter(Boolean).map(object);
    if (windows.length > 0)
      this.allowance = windows.map(({ used_percent, resets_at }) => ({
        percent: count(used_percent),
        resetAt: count(resets_at) * 1000,
      }));
  }

  protected read({ type, thread_id, item, usage, error }: Json): void {
    if (type === 'item.completed' || type === 'turn.completed') this.readUsageFiles();
    if (type === 'thread.started' && this.call.hostEnv.CODEX_API_KEY) this.noteBilledKey('Codex', 'CODEX_API_KEY');
    if (type === 'thread.started') this.sessionId = text(thread_id);
    else if (type === 'item.started' || type === 'item.completed')
      this.readItem(object(item), type === 'item.completed');
    // Only `turn.failed` is a failure. A plain `error` event also comes before a retry that succeeds.
    else if (type === 'turn.failed') [this.finished, this.error] = [true, text(object(error).message)];
    else if (type === 'turn.completed') {
      this.setSessionUsage(usageOf(object(usage)));
      this.finished = true;
    }
  }

  private readItem(item: Json, isComplete: boolean): void {
    if (item.type === 'reasoning' && isComplete) this.emit({ type: 'thinking', text: text(item.text) });
    if (item.type === 'agent_message' && isComplete) {
      this.finalText = text(item.text);
      this.emit({ type: 'text', text: this.finalText });
    }
    const inputs: Record<string, string> = {
      command_execution: text(item.command),
      file_change: list(item.changes)
        .map((change) => text(object(change).path))
        .join(' '),
      web_search: text(item.query),
      mcp_tool_call: `${text(item.server)} ${text(item.tool)}`,
    };
    const input = inputs[text(item.type)];
    if (input === undefined) return;
    if (!this.started.has(text(item.id)))
      this.emit({ type: 'tool-call', id: text(item.id), tool: text(item.type), input });
    this.started.add(text(item.id));
    if (isComplete)
      this.emitToolResult(item.id, (item.status ?? 'completed') === 'completed', text(item.aggregated_output));
  }

  protected failure(exit: Exit): Failure | undefined {
    if (this.error !== undefined) return classify(this.error);
    return this.finished && exit.exitCode === 0 ? undefined : unexplained(exit);
  }
}

function usageOf({ input_tokens, cached_input_tokens, output_tokens }: Json): Usage {
  const cachedTokens = count(cached_input_tokens);
  return { inputTokens: count(input_tokens) - cachedTokens, cachedTokens, outputTokens: count(output_tokens) };
}
