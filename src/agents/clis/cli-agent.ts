import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import fs from 'fs-extra';
import type { Failure } from '../../job/journal/events.js';
import { keyOf } from '../../job/settings/setting-table.js';
import { capture, runProcess } from '../../system/process/process.js';
import { findProgram } from '../../system/process/shell.js';
import { Tail } from '../../system/process/streams.js';
import { lastLines, printable } from '../../system/text.js';
import type { Agent, AgentCall, AgentResult, Variant } from '../agent.js';
import { classify } from '../classify.js';
import { sessionNotResumed, warning } from '../notices.js';
import type { HostEnv } from './cli-spec.js';
import { AGENT_OPTIONS, type AgentOption, type CliCall, type CliSpec, type Exit } from './cli-spec.js';
import { installedVersion, tooOld } from './versions.js';

/** How long a CLI may keep running after its result. With the time to kill it, this is under ten seconds. */
const LINGER_MS = 5000;
/** These options could give a read-only turn a way to write, so such a turn skips them. */
const UNSAFE_WHEN_READ_ONLY: AgentOption[] = ['allowedTools', 'mcpConfig', 'hooksFile'];

export const locate = (program: string, cwd: string, env: HostEnv = process.env): string | undefined =>
  findProgram(/[\\/]/.test(program) ? resolve(cwd, program) : program, env.PATH);

export function fixFor({ kind, message }: Failure, loginFix: string): string {
  if (kind === 'auth') return loginFix;
  if (kind !== 'credit') return 'Check the agent, its version, the model and the flags given to it.';
  return /admin|spend cap/i.test(message)
    ? "Ask the account's owner to raise the limit."
    : 'Add credit to the account.';
}

export function cliAgent(
  spec: CliSpec,
  model?: string,
  { name = spec.name, env = {}, words = [spec.program] }: Variant = {},
): Agent {
  const [program = ''] = words;
  const hostEnv = { ...process.env, ...env };
  const withVariant = <Call extends { cwd: string; env?: object }>(
    call: Call,
  ): Call & Pick<CliCall, 'model' | 'hostEnv' | 'ask'> => ({
    ...call,
    model,
    hostEnv,
    env: { ...env, ...call.env },
    ask: (...args) =>
      capture({ command: program, args: [...words.slice(1), ...args], cwd: call.cwd, env, timeoutMs: 60_000 }),
  });
  return {
    name,
    model,
    reportsCost: spec.reportsCost,
    reportsAllowance: spec.reportsAllowance,
    pricedAs: spec.priceAs?.(model, hostEnv) ?? model,
    permissions(access, { allowedTools }) {
      const isNarrowed = access === 'work' && allowedTools.length > 0 && spec.supports.includes('allowedTools');
      return isNarrowed ? `may use these tools without asking: ${allowedTools.join(', ')}` : spec.permissions[access];
    },
    missing(cwd) {
      const path = locate(program, cwd, hostEnv);
      if (path) return spec.oldestVersion ? tooOld(spec, installedVersion(path, spec.program)) : undefined;
      const fix = program === spec.program ? spec.installFix : `Check the program of [agents.${name}].`;
      return { message: `The agent "${program}" is not installed, or not on PATH.`, fix };
    },
    fixFor: (failure) => fixFor(failure, spec.loginFix),
    commandLine: (call) =>
      withCliCall(spec, withVariant({ ...call, onEvent() {} }) as unknown as CliCall, async (full) => [
        ...words,
        ...(await spec.invoke(full)).args,
      ]),
    run: (call) =>
      withCliCall(spec, withVariant(call), async (full) => {
        const result = await runCli(spec, { ...full, prompt: full.session?.news ?? full.prompt }, words);
        if (!full.session || call.signal.aborted || !isSessionLost(full, result)) return result;
        call.onEvent(sessionNotResumed(spec.name, full.session.id));
        call.onPromptChanged(full.prompt);
        return runCli(spec, { ...full, session: undefined }, words);
      }),
  };
}

const UNKNOWN_SESSION =
  /No conversation found|no rollout found|Error resuming session|Session not found|No session, task, or name/i;

/**
 * Whether to start again in a new session. With `context = "warm"`, any error before the model's first word is reason
 * enough. Otherwise the CLI must say that it does not know the session.
 */
function isSessionLost({ settings }: CliCall, { failure, usage }: AgentResult): boolean {
  const failedAtOnce = (failure?.kind === 'error' || failure?.kind === 'setup') && !usage?.outputTokens;
  return UNKNOWN_SESSION.test(failure?.message ?? '') || (failedAtOnce && settings.context === 'warm');
}

async function withCliCall<T>(
  spec: CliSpec,
  call: Omit<CliCall, 'options' | 'extraArgs' | 'scratchDir'>,
  use: (call: CliCall) => Promise<T>,
): Promise<T> {
  let scratch: string | undefined;
  const scratchDir = (): string => {
    scratch ??= fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'ralphss-')));
    return scratch;
  };
  try {
    return await use({ ...call, options: optionsFor(spec, call), extraArgs: call.settings.agentArg, scratchDir });
  } finally {
    if (scratch) fs.removeSync(scratch);
  }
}

function optionsFor(spec: CliSpec, { settings, access, root, onEvent }: AgentCall): CliCall['options'] {
  const entries = AGENT_OPTIONS.flatMap((name) => {
    const value = settings[name];
    if (value === undefined || (Array.isArray(value) && value.length === 0)) return [];
    const isUnsafe = access === 'read-only' && UNSAFE_WHEN_READ_ONLY.includes(name);
    if (!isUnsafe && spec.supports.includes(name))
      return [[name, name === 'mcpConfig' || name === 'hooksFile' ? resolve(root, String(value)) : value]];
    const why = isUnsafe ? 'in read-only turns' : `for ${spec.name}, which has no such flag`;
    onEvent(warning(`--${keyOf(name)} is skipped ${why}.`));
    return [];
  });
  return Object.fromEntries(entries);
}

/** Resolves an agent's program or script from the project if the worktree lacks it, as with an uncommitted file. */
export function foundFromRoot(words: readonly string[], { cwd, root }: Pick<AgentCall, 'cwd' | 'root'>): string[] {
  const isOnlyInProject = (word: string): boolean =>
    fs.existsSync(resolve(root, word)) && !fs.existsSync(resolve(cwd, word));
  return words.map((word, at) =>
    (at === 0 ? /[\\/]/.test(word) : at === 1) && isOnlyInProject(word) ? resolve(root, word) : word,
  );
}

export function ownPathsOf(spec: Pick<CliSpec, 'ownPaths'> | undefined, env: HostEnv): string[] {
  const paths = (spec?.ownPaths?.(env) ?? []).flatMap((path) => (path ? resolve(homedir(), path) : []));
  // The CLI could not create these folders itself, because the sandbox makes the home folder read-only.
  for (const path of paths) if (!path.endsWith('.json')) fs.ensureDirSync(path);
  return paths;
}

async function runCli(spec: CliSpec, call: CliCall, words: readonly string[]): Promise<AgentResult> {
  const reader = spec.reader(call.onEvent, call);
  const invocation = await spec.invoke(call);
  if (call.isVerbatim && invocation.input !== undefined) invocation.input = call.prompt;
  if (invocation.input !== undefined && invocation.input !== call.prompt && !invocation.before)
    call.onPromptChanged(invocation.input);
  const stderr = new Tail(8000);
  const early = new AbortController();
  const endNow = (): void => early.abort();
  const signal = AbortSignal.any([call.signal, early.signal]);
  let linger: NodeJS.Timeout | undefined;
  const [command = '', ...args] = foundFromRoot([...words, ...invocation.args], call);
  const exit = await runProcess({
    ...invocation,
    command,
    args,
    launcher: call.launcher,
    ownPaths: call.settings.sandbox ? [...ownPathsOf(spec, call.hostEnv), call.scratchDir()] : [],
    cwd: call.cwd,
    env: { PWD: call.cwd, ...call.env, ...invocation.env },
    signal,
    onSpawn(child) {
      call.onSpawn(child);
      call.onActivity(reader.busy);
    },
    onOutput(chunk, stream) {
      call.onRawOutput(chunk);
      if (stream === 'stdout') reader.push(chunk);
      else stderr.push(chunk);
      call.onActivity(reader.busy);
      if (reader.mustStop) endNow();
      if (reader.finished) linger ??= setTimeout(endNow, LINGER_MS);
      else {
        clearTimeout(linger);
        linger = undefined;
      }
    },
  });
  clearTimeout(linger);
  invocation.cleanUp?.();
  if (exit.startError?.includes('E2BIG'))
    exit.startError = 'the prompt is too long for an argument; use {prompt-file} or stdin.';
  if (exit.startError)
    return { text: '', failure: { kind: 'setup', message: `${command} could not start: ${exit.startError}` } };
  // Having to end a CLI that had already answered does not spoil its answer.
  const exitCode = signal.aborted && reader.finished ? 0 : exit.exitCode;
  await reader.complete?.();
  return reader.result({ ...exit, exitCode, stderr: printable(stderr.text()).trim() });
}

/** The failure of a CLI that ended without giving a reason in its output. The end of its stderr may have the reason. */
export function unexplained({ exitCode, signal, stderr }: Exit): Failure {
  const how =
    exitCode === 0 ? 'ended with no answer' : signal ? `was ended by ${signal}` : `exited with code ${exitCode}`;
  const words = lastLines(stderr.replace(/^\s+at .*\n?/gm, ''), 12);
  const message = `The agent ${how}${words ? `: ${words}` : '.'}`;
  return exitCode ? { ...classify(words), message } : { kind: 'error', message };
}
