import { resolve } from 'node:path';
import type { AgentEvent, Failure } from '../job/events.js';
import { type ProcessResult, runProcess } from '../system/process.js';
import { findProgram } from '../system/shell.js';
import { Tail } from '../system/streams.js';
import { lastLines, printable } from '../system/text.js';
import type { Access, Agent, AgentCall, AgentResult } from './agent.js';

/** How long a CLI may stay on after its result. With the time that ending it can take, under ten seconds. */
const LINGER_MS = 5000;

export interface Invocation {
  args: string[];
  env?: Record<string, string | undefined>;
  input?: string;
}

export interface Exit extends ProcessResult {
  stderr: string;
}

/** Reads one call's output. */
export interface StreamReader {
  push(chunk: Buffer): void;
  /** It is thinking or running a tool, or the stream cannot tell. */
  readonly busy: boolean;
  /** The call has given its result and has only to exit. */
  readonly finished: boolean;
  /** The call must be ended at once. */
  readonly mustStop?: boolean;
  result(exit: Exit): AgentResult;
}

export interface CliCall extends AgentCall {
  model?: string;
}

/** All that differs from one agent CLI to the next. */
export interface CliSpec {
  name: string;
  program: string;
  reportsCost: boolean;
  installFix: string;
  loginFix: string;
  permissions: Record<Access, string>;
  invoke(call: CliCall): Invocation;
  reader(emit: (event: AgentEvent) => void, call: CliCall): StreamReader;
}

export function cliAgent(spec: CliSpec, model?: string): Agent {
  const locate = (cwd: string): string | undefined =>
    findProgram(/[\\/]/.test(spec.program) ? resolve(cwd, spec.program) : spec.program);
  return {
    name: spec.name,
    model,
    priced: spec.reportsCost,
    permissions: (access) => spec.permissions[access],
    missing: (cwd) =>
      locate(cwd)
        ? undefined
        : { message: `The agent "${spec.program}" is not installed, or not on PATH.`, fix: spec.installFix },
    fixFor({ kind }) {
      if (kind === 'auth') return spec.loginFix;
      return kind === 'credit' ? 'Add credit to the account.' : 'Check the agent, the model and the flags given to it.';
    },
    run: (call) => runCli(spec, { ...call, model }),
  };
}

async function runCli(spec: CliSpec, call: CliCall): Promise<AgentResult> {
  const reader = spec.reader(call.onEvent, call);
  const invocation = spec.invoke(call);
  const stderr = new Tail(8000);
  const early = new AbortController();
  const endNow = (): void => early.abort();
  let linger: NodeJS.Timeout | undefined;
  if (call.signal.aborted) endNow();
  call.signal.addEventListener('abort', endNow);
  const exit = await runProcess({
    ...invocation,
    command: spec.program,
    cwd: call.cwd,
    env: { PWD: call.cwd, ...call.env, ...invocation.env },
    signal: early.signal,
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
  call.signal.removeEventListener('abort', endNow);
  if (exit.startError)
    return { text: '', failure: { kind: 'setup', message: `${spec.program} could not start: ${exit.startError}` } };
  // Having to end a CLI that had already answered does not spoil its answer.
  const exitCode = early.signal.aborted && reader.finished ? 0 : exit.exitCode;
  return reader.result({ ...exit, exitCode, stderr: printable(stderr.text()).trim() });
}

/** The failure of a CLI that ended without saying why in its stream. */
export function unexplained({ exitCode, signal, stderr }: Exit): Failure {
  const how =
    exitCode === 0 ? 'ended with no answer' : signal ? `was ended by ${signal}` : `exited with code ${exitCode}`;
  return { kind: 'error', message: `The agent ${how}${stderr ? `: ${lastLines(stderr, 12)}` : '.'}` };
}
