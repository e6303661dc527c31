import { join } from 'node:path';
import fs from 'fs-extra';
import { globSync } from 'tinyglobby';
import type { Failure } from '../../job/journal/events.js';
import type { Usage } from '../../job/journal/usage.js';
import { addUsage, NO_USAGE, totalTokens, usageSince } from '../../job/journal/usage.js';
import { LOGS_DIR } from '../../job/layout.js';
import { type Exit, unexplained, withSlashEscaped } from '../agent-process.js';
import { classify } from '../classify.js';
import { count, type Json, object, text } from '../json.js';
import { requestsOf } from '../prices.js';
import { type CliCall, flag, type Invocation, type KnownCli, withExtraArgs } from './cli-spec.js';
import { billsKey, geminiDir, temporaryHome } from './gemini-home.js';
import { JsonReader } from './json-reader.js';
import { SessionLog } from './session-log.js';

const EXIT = { noLogin: 41, badInput: 42 };
const ALIASES: Record<string, string> = {
  auto: 'gemini-3.1-pro-preview',
  pro: 'gemini-3.1-pro-preview',
  flash: 'gemini-3.8-flash',
};

export const gemini: KnownCli = {
  name: 'gemini',
  program: 'gemini',
  testedVersion: '0.72.0',
  oldestVersion: '0.30.0',
  npmPackage: '@google/gemini-cli',
  keyVariable: 'GEMINI_API_KEY',
  projectFiles: ['.gemini', 'GEMINI.md'],
  ownPaths: (env) => [geminiDir(env)],
  skillsDir: '.agents/skills',
  installFix: 'Install it with `npm install -g @google/gemini-cli`, then log in by running `gemini`.',
  loginFix: 'Log in by running `gemini`, or set a valid GEMINI_API_KEY.',
  permissions: {
    work: 'may edit files and run any shell command, without asking',
    'read-only': 'may only read and search files',
  },
  supports: [],
  reportsCost: false,
  priceAs: (model = 'auto') => ALIASES[model],
  // Gemini CLI checks its credentials before it notices that there is no prompt, so the exit code tells.
  login: async (ask) =>
    (({ [EXIT.noLogin]: 'no', [EXIT.badInput]: 'yes' }) as const)[(await ask('--skip-trust')).exitCode ?? 0] ??
    'unknown',
  invoke,
  reader: (emit, call) => new GeminiReader(emit, call),
};

// Gemini CLI's plan mode is not read-only, because the model can leave that mode. A policy file is used instead.
const READ_ONLY_POLICY = `[[rule]]
toolName = "*"
decision = "deny"
priority = 900

[[rule]]
toolName = ["read_file", "list_directory", "glob", "grep_search"]
decision = "allow"
priority = 950
`;

function invoke(call: CliCall): Invocation {
  const { prompt, model, access, jobDir, scratchDir, render, session } = call;
  const args = [
    '-o',
    'stream-json',
    '--skip-trust',
    ...flag('-m', model),
    '--approval-mode',
    access === 'work' ? 'yolo' : 'default',
  ];
  if (access === 'read-only') {
    const policy = join(scratchDir, 'read-only.toml');
    fs.writeFileSync(policy, READ_ONLY_POLICY);
    args.push('--policy', policy);
  }
  args.push(...flag('--include-directories', call.referenceDir));
  let input = prompt;
  if (prompt.includes(jobDir)) {
    // Gemini's read_file tool refuses files that git ignores, so it gets copies of the job's files.
    const copies = join(scratchDir, 'job');
    fs.ensureDirSync(copies);
    for (const file of globSync(['*.md', '{specs,phases}/**'], { cwd: jobDir, ignore: [LOGS_DIR] }))
      fs.copySync(join(jobDir, file), join(copies, file), { dereference: true });
    args.push('--include-directories', copies, '--include-directories', jobDir);
    input += `\n${render('prompt/job-copies', { copies })}`;
  }
  // Gemini CLI would replace any @word with a file of a similar name.
  input = withSlashEscaped(input).replace(/(?<!\\)@(?=[^\s,;!?()[\]{}'`])/g, '\\@');
  const home = access === 'work' && !call.settings.wrap ? temporaryHome(call) : undefined;
  return {
    args: withExtraArgs([...args, ...flag('--resume', session?.id)], call, ['--include-directories', '--policy']),
    env: { GEMINI_CLI_NO_RELAUNCH: 'true', ...(home && { GEMINI_CLI_HOME: home.dir }) },
    input,
    cleanUp: home?.copyBack,
  };
}

class GeminiReader extends JsonReader {
  /** Gemini CLI prints nothing while it thinks or retries, so silence never means that it is idle. */
  readonly busy = true;
  private unshown = '';
  private hasOutput = false;
  private warning = '';
  private ending: Json | undefined;

  private readonly counted = new Set<string>();
  private readonly log = new SessionLog(({ id, tokens, model }) => {
    // The log repeats a message each time that one of the message's tool calls changes state.
    if (!tokens || this.counted.has(text(id))) return;
    this.counted.add(text(id));
    const { total, input, cached } = object(tokens);
    this.addRequest(text(model), usageOf({ total_tokens: total, input_tokens: input, cached }));
  });

  protected override readUsageFiles(): void {
    const id = /^\w{8}/.exec(this.sessionId ?? '')?.[0];
    if (id && !this.ending) this.log.read(geminiDir(this.call.hostEnv), `tmp/*/chats/session-*-${id}.jsonl`);
  }

  protected read(event: Json): void {
    const { type } = event;
    if (type === 'tool_result' || type === 'result') this.readUsageFiles();
    if (type === 'init' && billsKey(this.call.hostEnv)) this.noteBilledKey('Gemini CLI', 'GEMINI_API_KEY');
    if (type === 'init') this.sessionId = text(event.session_id);
    else if (type === 'message' && event.role === 'assistant') {
      // A message with the role "user" is only the prompt, echoed.
      this.finalText = (this.finalText + text(event.content)).slice(-(2 ** 20));
      this.unshown += text(event.content);
      this.hasOutput = true;
      this.show(this.unshown.length > 4000 ? this.unshown.length : this.unshown.lastIndexOf('\n\n'));
    } else if (type === 'tool_use') {
      this.show(this.unshown.length);
      this.hasOutput = true;
      this.emitToolCall(event.tool_id, event.tool_name, event.parameters);
    } else if (type === 'tool_result') {
      this.finalText = '';
      const output = text(event.output) || text(object(event.error).message);
      this.emitToolResult(event.tool_id, event.status === 'success', output);
    } else if (type === 'error') this.warning = text(event.message);
    else if (type === 'result') {
      this.show(this.unshown.length);
      [this.ending, this.finished] = [event, true];
      const stats = object(event.stats);
      // The session log leaves out the model that routes requests, so the rest of each model's total is added here.
      for (const [model, own] of Object.entries(object(stats.models))) {
        const logged = this.requests.filter((request) => request.model === model).map(({ usage }) => usage);
        const rest = usageSince(usageOf(object(own)), logged.reduce(addUsage, NO_USAGE));
        if (totalTokens(rest) > 0) this.requests.push(requestsOf(rest, model));
      }
      this.setUsage(usageOf(stats));
    }
  }

  /** Fragments can split a word, so text is passed on a paragraph at a time. */
  private show(length: number): void {
    if (length <= 0) return;
    this.emit({ type: 'text', text: this.unshown.slice(0, length) });
    this.unshown = this.unshown.slice(length).trimStart();
  }

  protected failure(exit: Exit): Failure | undefined {
    if (!this.ending)
      return exit.exitCode === EXIT.noLogin ? { ...unexplained(exit), kind: 'auth' } : unexplained(exit);
    const message = text(object(this.ending.error).message);
    // Gemini CLI exits with the HTTP status, modulo 256.
    if (message)
      return classify(message, { status: (exit.exitCode ?? 0) >= 144 ? (exit.exitCode ?? 0) + 256 : undefined });
    if (this.ending.status !== 'success' || /loop detected/i.test(this.warning))
      return { kind: 'error', message: this.warning || 'Gemini CLI failed, and gave no reason.' };
    return this.hasOutput
      ? undefined
      : { kind: 'error', message: 'Gemini answered nothing; the prompt may be too long for its model.' };
  }
}

function usageOf({ total_tokens, input_tokens, cached }: Json): Usage {
  // Thoughts show only in the total, and are billed as output.
  return {
    inputTokens: count(input_tokens) - count(cached),
    cachedTokens: count(cached),
    outputTokens: count(total_tokens) - count(input_tokens),
  };
}
