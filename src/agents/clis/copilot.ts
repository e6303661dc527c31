import { join } from 'node:path';
import fs from 'fs-extra';
import type { Failure, FailureKind } from '../../job/journal/events.js';
import { addUsage, NO_USAGE } from '../../job/journal/usage.js';
import type { Requests } from '../agent.js';
import { type Exit, unexplained } from '../agent-process.js';
import { classify } from '../classify.js';
import { count, type Json, object, text } from '../json.js';
import { requestsOf } from '../prices.js';
import { type CliCall, flag, type Invocation, type KnownCli } from './cli-spec.js';
import { JsonReader } from './json-reader.js';

const LOGIN_VARIABLES = ['COPILOT_GITHUB_TOKEN', 'GH_TOKEN', 'GITHUB_TOKEN', 'COPILOT_PROVIDER_BASE_URL'];

export const copilot: KnownCli = {
  name: 'copilot',
  program: 'copilot',
  testedVersion: '1.0.102',
  oldestVersion: '1.0.0',
  npmPackage: '@github/copilot',
  keyVariable: 'COPILOT_GITHUB_TOKEN',
  projectFiles: ['.github/copilot-instructions.md', '.github/copilot'],
  ownPaths: (env) => [env.COPILOT_HOME ?? '.copilot', '.cache/copilot'],
  skillsDir: '.agents/skills',
  installFix: 'Install it with `npm install -g @github/copilot`, then run `copilot login`.',
  loginFix: 'Log in with `copilot login`, or set a valid COPILOT_GITHUB_TOKEN.',
  permissions: {
    work: 'may edit files and run any shell command, without asking',
    'read-only': 'may only read and search files',
  },
  supports: ['effort', 'allowedTools', 'disallowedTools', 'mcpConfig'],
  reportsCost: false,
  priceAs: (model, env) => model ?? env.COPILOT_MODEL,
  login: async (_, env) => (LOGIN_VARIABLES.some((name) => env[name]) ? 'yes' : 'unknown'),
  invoke,
  reader: (emit, call) => new CopilotReader(emit, call),
};

/** Shorter than the silence after which the engine ends a busy turn. */
const LONGEST_WAIT_MS = 20 * 60_000;

const usageFile = ({ scratchDir }: CliCall): string => join(scratchDir, 'usage.json');

function invoke(call: CliCall): Invocation {
  const { prompt, model, access, jobDir, options, extraArgs, session } = call;
  // There is no -p, because with that flag Copilot would ignore stdin.
  const args = [
    '--output-format',
    'json',
    '--no-ask-user',
    '--usage-output-file',
    usageFile(call),
    '--add-dir',
    jobDir,
    ...flag('--add-dir', call.referenceDir),
  ];
  args.push(...flag('--model', model), ...flag('--reasoning-effort', options.effort));
  if (session) args.push(`--resume=${session.id}`);
  if (options.mcpConfig) args.push('--additional-mcp-config', `@${options.mcpConfig}`);
  if (access === 'read-only') args.push('--available-tools=view,grep,glob');
  else args.push(...(options.allowedTools?.map((tool) => `--allow-tool=${tool}`) ?? ['--allow-all']));
  args.push(...(options.disallowedTools ?? []).map((tool) => `--deny-tool=${tool}`));
  // Copilot waits for commands that are still running, and one of them may be a server that never ends.
  const {
    COPILOT_TASK_WAIT_TIMEOUT_SECONDS = String(
      Math.ceil(Math.min(call.settings.gateTimeout || LONGEST_WAIT_MS, LONGEST_WAIT_MS) / 1000),
    ),
  } = call.hostEnv;
  // COPILOT_ALLOW_ALL would also make Copilot trust the project's hooks and plugins, so a read-only turn unsets it.
  return {
    args: [...args, ...extraArgs],
    env: { COPILOT_TASK_WAIT_TIMEOUT_SECONDS, ...(access === 'read-only' && { COPILOT_ALLOW_ALL: undefined }) },
    input: prompt,
  };
}

const ERROR_KINDS: Record<string, FailureKind> = { authentication: 'auth' };

class CopilotReader extends JsonReader {
  busy = true;
  private openTools = 0;
  private error: Json | undefined;
  private exitCode: unknown;
  private wasAborted = false;
  /** Text since the last message. At the output limit Copilot continues, and its message has only the last part. */
  private streamed = '';

  protected read({ type, data: raw, agentId, sessionId, exitCode }: Json): void {
    const data = object(raw);
    if (type === 'assistant.reasoning') this.emit({ type: 'thinking', text: text(data.content) });
    else if (type === 'assistant.message_delta' && !agentId)
      this.streamed = (this.streamed + text(data.deltaContent)).slice(-(2 ** 20));
    else if (type === 'assistant.turn_retry') this.streamed = '';
    else if (type === 'assistant.message' && !agentId) {
      this.finalText = this.streamed.endsWith(text(data.content)) ? this.streamed : text(data.content);
      this.streamed = '';
      this.emit({ type: 'text', text: this.finalText });
    } else if (type === 'tool.execution_start') {
      this.openTools++;
      this.emitToolCall(data.toolCallId, data.toolName, data.arguments);
    } else if (type === 'tool.execution_complete') {
      this.openTools--;
      const ok = data.success === true && !object(data.shellExecution).exitCode;
      this.emitToolResult(data.toolCallId, ok, text(object(data.result).content) || text(object(data.error).message));
    } else if (type === 'session.error') this.error = data;
    else if (type === 'abort' || data.aborted) this.wasAborted = true;
    else if (type === 'result') [this.sessionId, this.exitCode] = [text(sessionId), exitCode];
    // Only `result` ends the turn. Copilot also goes idle while it waits for a long command, and then continues.
    this.finished ||= type === 'result';
    this.busy = this.openTools > 0 || type !== 'assistant.message_delta';
  }

  protected override readUsageFiles(): void {
    const metrics = object(object(fs.readJsonSync(usageFile(this.call), { throws: false })).modelMetrics);
    const requests = Object.entries(metrics).map(([model, own]): Requests => {
      const { inputTokens, cacheReadTokens, outputTokens } = object(object(own).usage);
      const cachedTokens = count(cacheReadTokens);
      const usage = { inputTokens: count(inputTokens) - cachedTokens, cachedTokens, outputTokens: count(outputTokens) };
      return { model, usage, count: count(object(object(own).requests).count) || requestsOf(usage).count };
    });
    if (requests.length > 0) this.setSessionUsage(requests.map(({ usage }) => usage).reduce(addUsage, NO_USAGE));
    // A resumed session's earlier usage is not known by model, so all of this turn is priced as the main model.
    this.requests = this.call.session && this.usage ? [requestsOf(this.usage, requests[0]?.model)] : requests;
  }

  protected failure(exit: Exit): Failure | undefined {
    if (this.error && this.exitCode !== 0) {
      return classify(text(this.error.message), {
        kind: ERROR_KINDS[text(this.error.errorType)],
        status: count(this.error.statusCode),
      });
    }
    // Copilot exits with 0 even after a signal, so the exit code alone does not show success.
    return this.finished && !this.wasAborted && !this.exitCode && exit.exitCode === 0 ? undefined : unexplained(exit);
  }
}
