import type { Failure } from '../../job/journal/events.js';
import { Repository } from '../../system/git/repository.js';
import { classify } from '../classify.js';
import { count, type Json, list, object, text } from '../json.js';
import { unexplained } from './cli-agent.js';
import { type CliCall, type Exit, flag, type Invocation, type KnownCli } from './cli-spec.js';
import { JsonReader } from './json-reader.js';

export const codex: KnownCli = {
  name: 'codex',
  program: 'codex',
  testedVersion: '0.177.3',
  ownPaths: () => [process.env.CODEX_HOME ?? '.codex'],
  skillsDir: '.agents/skills',
  installFix: 'Install it with `npm install -g @openai/codex`, then run `codex login`.',
  loginFix: 'Log in with `codex login`, or set a valid CODEX_API_KEY.',
  permissions: {
    work: 'may run any command and use the network, and its sandbox lets it write only to the project and temp folders',
    'read-only': 'may run commands in its read-only sandbox',
  },
  supports: ['effort'],
  reportsCost: false,
  login: async (ask) => (process.env.CODEX_API_KEY || (await ask('login', 'status')).exitCode === 0 ? 'yes' : 'no'),
  invoke,
  reader: (emit, call) => new CodexReader(emit, call),
};

async function invoke({
  prompt,
  model,
  access,
  cwd,
  jobDir,
  options,
  extraArgs,
  session,
  settings,
}: CliCall): Promise<Invocation> {
  const args = ['exec', '--json', '--skip-git-repo-check', '-c', 'approval_policy=never', ...flag('-m', model)];
  // Or it would try a dead network for ever; the engine waits better.
  args.push('--disable', 'unbounded_connection_retries');
  if (options.effort) args.push('-c', `model_reasoning_effort=${options.effort}`);
  const isUsersChoice = extraArgs.some((arg) => /^(-s|--sandbox|--yolo|--dangerously-bypass)/.test(arg));
  // Its own sandbox cannot start inside ours, which then does that job for both kinds of turn.
  if (settings.sandbox) args.push(...(isUsersChoice ? [] : ['-s', 'danger-full-access']));
  // A user's "allow" rule would run outside the sandbox.
  else if (access === 'read-only') args.push('-s', 'read-only', '--ignore-rules');
  else if (!isUsersChoice) {
    // The sandbox keeps .git read-only unless it is named, and a linked worktree has two.
    const gitDirs = Repository.around(cwd)?.gitDirs ?? [];
    args.push('-s', 'workspace-write', '-c', 'sandbox_workspace_write.network_access=true');
    args.push(...[...gitDirs, jobDir].flatMap((dir) => flag('--add-dir', dir)));
  }
  return { args: [...args, ...extraArgs, ...flag('resume', session?.id), '-'], input: prompt };
}

class CodexReader extends JsonReader {
  /** Nothing shows while it reasons. */
  readonly busy = true;
  private error: string | undefined;
  private readonly started = new Set<string>();

  protected read({ type, thread_id, item, usage, error }: Json): void {
    if (type === 'thread.started') this.sessionId = text(thread_id);
    else if (type === 'item.started' || type === 'item.completed')
      this.readItem(object(item), type === 'item.completed');
    // A plain `error` event also comes before a retry that succeeds.
    else if (type === 'turn.failed') [this.finished, this.error] = [true, text(object(error).message)];
    else if (type === 'turn.completed') {
      const { input_tokens, cached_input_tokens, output_tokens } = object(usage);
      const cachedTokens = count(cached_input_tokens);
      this.setSessionUsage({
        inputTokens: count(input_tokens) - cachedTokens,
        cachedTokens,
        outputTokens: count(output_tokens),
      });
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
    if (!this.started.has(text(item.id))) this.emit({ type: 'tool-call', tool: text(item.type), input });
    this.started.add(text(item.id));
    if (isComplete)
      this.emit({
        type: 'tool-result',
        ok: (item.status ?? 'completed') === 'completed',
        output: text(item.aggregated_output),
      });
  }

  protected failure(exit: Exit): Failure | undefined {
    if (this.error !== undefined) return classify(this.error);
    return this.finished && exit.exitCode === 0 ? undefined : unexplained(exit);
  }
}
