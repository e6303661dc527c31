import type { Failure } from '../../job/journal/events.js';
import type { Usage } from '../../job/journal/usage.js';
import { type Exit, unexplained } from '../agent-process.js';
import { classify } from '../classify.js';
import { count, type Json, list, object, parseJsonObject, text } from '../json.js';
import { warning } from '../notices.js';
import { type CliCall, flag, type Invocation, type KnownCli } from './cli-spec.js';
import { JsonReader } from './json-reader.js';

export const opencode: KnownCli = {
  name: 'opencode',
  program: 'opencode',
  testedVersion: '1.19.5',
  oldestVersion: '1.0.0',
  npmPackage: 'opencode-ai',
  keyVariable: 'ANTHROPIC_API_KEY',
  projectFiles: ['.opencode', 'opencode.json', 'opencode.jsonc'],
  ownPaths: () => ['.local/share', '.local/state', '.cache', '.config'].map((dir) => `${dir}/opencode`),
  skillsDir: '.agents/skills',
  installFix: 'Install it with `npm install -g opencode-ai`, then run `opencode auth login`.',
  loginFix: "Log in with `opencode auth login`, or set the provider's key.",
  permissions: {
    work: 'may edit files and run any shell command, without asking',
    'read-only': 'may only read and search files',
  },
  supports: ['effort'],
  reportsCost: true,
  // With no stored credentials, OpenCode may still have a key in its environment, or use a free model.
  login: async (ask) =>
    /\b[1-9]\d* (credential|environment variable)/.test((await ask('auth', 'list')).stdout) ? 'yes' : 'unknown',
  invoke,
  reader: (emit, call) => new OpenCodeReader(emit, call),
};

const READ_ONLY_AGENT = 'ralphss-read-only';

function invoke({ prompt, model, access, cwd, options, extraArgs, settings, session, hostEnv }: CliCall): Invocation {
  // --title saves a model call that would send the whole prompt. Only the log names some failures.
  const args = [
    'run',
    '--format',
    'json',
    '--auto',
    '--thinking',
    '--title',
    'ralphss',
    '--dir',
    cwd,
    '--print-logs',
    '--log-level',
    'ERROR',
  ];
  args.push(...flag('-m', model), ...flag('--variant', options.effort), ...flag('--session', session?.id));
  const { OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS = String(Math.max(settings.gateTimeout, 30 * 60_000)) } =
    hostEnv;
  const env: Invocation['env'] = { OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS };
  if (access === 'read-only') {
    // OpenCode's plan agent can write through the shell, and a project's config can override top-level permissions. So
    // a read-only turn defines a new agent.
    const config = parseJsonObject(hostEnv.OPENCODE_CONFIG_CONTENT ?? '') ?? {};
    const permission = { '*': 'deny', read: 'allow', grep: 'allow', glob: 'allow', external_directory: 'allow' };
    env.OPENCODE_CONFIG_CONTENT = JSON.stringify({
      ...config,
      agent: { ...object(config.agent), [READ_ONLY_AGENT]: { mode: 'primary', permission } },
    });
    args.push('--agent', READ_ONLY_AGENT);
  }
  return { args: [...args, ...extraArgs], env, input: prompt };
}

class OpenCodeReader extends JsonReader {
  /** OpenCode reports a tool call only after it has ended, so silence never means that it is idle. */
  readonly busy = true;
  private error: Json | undefined;
  private reason = '';
  private wasCompacted = false;
  private readonly subagents = new Set<string>();
  private readonly began = Date.now();

  protected read(event: Json): void {
    const part = object(event.part);
    this.sessionId = text(event.sessionID) || this.sessionId;
    if (event.type === 'error') this.error = object(object(event.error).data);
    else if (event.type === 'step_start') [this.finalText, this.error, this.reason] = ['', undefined, ''];
    else if (event.type === 'reasoning') this.emit({ type: 'thinking', text: text(part.text) });
    else if (event.type === 'text' && !part.synthetic) {
      this.finalText += text(part.text);
      this.emit({ type: 'text', text: text(part.text) });
    } else if (event.type === 'tool_use') {
      const { status, input, output, error, metadata } = object(part.state);
      if (part.tool === 'task') this.subagents.add(text(object(metadata).sessionId));
      this.emitToolCall(part.callID, part.tool, input);
      this.emitToolResult(part.callID, status === 'completed' && !object(metadata).exit, text(output) || text(error));
    } else if (event.type === 'step_finish') {
      this.reason = text(part.reason);
      this.addRequest(undefined, usageOf(part));
    }
    // After compacting its context, OpenCode reports a stop and then continues.
    this.finished = this.reason === 'stop' && event.type === 'step_finish' && !this.wasCompacted;
    this.wasCompacted ||= event.type === 'error';
  }

  /** Adds the usage of subagents, whose steps are not in the output. */
  async complete(): Promise<void> {
    for (const id of this.subagents) {
      const session = /^\w+$/.test(id) ? parseJsonObject((await this.call.ask('export', id)).stdout) : undefined;
      if (!session)
        this.emit({
          ...warning("OpenCode did not report a subagent's tokens, so the cost shown is too low."),
          lasting: true,
        });
      for (const { info, parts } of list(session?.messages).map(object)) {
        // A subagent can be resumed in a later turn, so messages from before this turn are skipped.
        if (count(object(object(info).time).created) < this.began) continue;
        if (object(info).tokens) this.addRequest(undefined, usageOf(object(info)));
        for (const { tool, state } of list(parts).map(object))
          if (tool === 'task') this.subagents.add(text(object(object(state).metadata).sessionId));
      }
    }
  }

  protected failure(exit: Exit): Failure | undefined {
    if (this.error) {
      const { message, statusCode, responseHeaders } = this.error;
      const wait = Number(object(responseHeaders)['retry-after']);
      const cause = /ProviderModelNotFound|model not found/i.test(exit.stderr)
        ? 'The model was not found in its config.'
        : text(message);
      return classify(cause, { status: count(statusCode), resetAt: wait ? Date.now() + wait * 1000 : undefined });
    }
    // OpenCode exits with 1 even after an error that it recovered from.
    if (this.reason === 'stop' && exit.exitCode !== undefined) return undefined;
    if (exit.exitCode === 0 && this.reason) return { kind: 'error', message: `OpenCode ended early (${this.reason}).` };
    // When a server asks for a long wait, OpenCode waits in silence until ralphss ends it. Its log has the reason.
    const logged = /error\.error="([^"]*)"[^\n]*$/.exec(exit.stderr)?.[1];
    return logged ? classify(logged) : unexplained(exit);
  }
}

function usageOf({ tokens, cost }: Json): Usage {
  const { input, output, reasoning, cache } = object(tokens);
  return {
    inputTokens: count(input) + count(object(cache).write),
    cachedTokens: count(object(cache).read),
    outputTokens: count(output) + count(reasoning),
    // OpenCode reports a cost of 0 for a model whose prices it does not know.
    cost: count(cost) || undefined,
  };
}
