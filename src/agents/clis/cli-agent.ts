import { resolve } from 'node:path';
import fs from 'fs-extra';
import type { Failure } from '../../job/journal/events.js';
import { keyOf } from '../../job/settings/setting-table.js';
import { inScratchDir } from '../../system/git/entries.js';
import { capture } from '../../system/process/process.js';
import { findProgram } from '../../system/process/shell.js';
import type { Agent, AgentCall, AgentResult, Variant } from '../agent.js';
import { runAgentProcess, unexplained } from '../agent-process.js';
import { sessionNotResumed, warning } from '../notices.js';
import { AGENT_OPTIONS, type AgentOption, type CliCall, type CliSpec, type HostEnv } from './cli-spec.js';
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
  const withCliCall = <T>(call: AgentCall, use: (call: CliCall) => Promise<T>): Promise<T> =>
    inScratchDir((scratch) =>
      use({
        ...call,
        model,
        hostEnv,
        env: { ...env, ...call.env },
        options: optionsFor(spec, call),
        extraArgs: call.settings.agentArg,
        scratchDir: fs.realpathSync(scratch),
        ask: (...args) =>
          capture({ command: program, args: [...words.slice(1), ...args], cwd: call.cwd, env, timeoutMs: 60_000 }),
      }),
    );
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
      withCliCall({ ...call, onEvent() {} } as unknown as AgentCall, async (full) => [
        ...words,
        ...(await spec.invoke(full)).args,
      ]),
    run: (call) =>
      withCliCall(call, async (full) => {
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

async function runCli(spec: CliSpec, call: CliCall, words: readonly string[]): Promise<AgentResult> {
  const reader = spec.reader(call.onEvent, call);
  const invocation = await spec.invoke(call);
  if (call.isVerbatim && invocation.input !== undefined) invocation.input = call.prompt;
  if (invocation.input !== undefined && invocation.input !== call.prompt && !invocation.before)
    call.onPromptChanged(invocation.input);
  const early = new AbortController();
  const endNow = (): void => early.abort();
  const signal = AbortSignal.any([call.signal, early.signal]);
  let linger: NodeJS.Timeout | undefined;
  const exit = await runAgentProcess(call, {
    ...invocation,
    words: [...words, ...invocation.args],
    ownPaths: [...(spec.ownPaths?.(call.hostEnv) ?? []), call.scratchDir],
    signal,
    isBusy: () => reader.busy,
    onStdout(chunk) {
      reader.push(chunk);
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
  if (exit.startError) return { text: '', failure: unexplained(exit) };
  // Having to end a CLI that had already answered does not spoil its answer.
  const exitCode = signal.aborted && reader.finished ? 0 : exit.exitCode;
  await reader.complete?.();
  return reader.result({ ...exit, exitCode });
}
