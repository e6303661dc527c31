// Runs the program of an agent for one turn, whether the agent is a CLI or speaks ACP.
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import fs from 'fs-extra';
import type { Failure } from '../job/journal/events.js';
import { type ProcessOptions, type ProcessResult, runProcess } from '../system/process/process.js';
import { Tail } from '../system/process/streams.js';
import { lastLines, printable } from '../system/text.js';
import type { AgentCall } from './agent.js';
import { classify } from './classify.js';

export interface Exit extends ProcessResult {
  stderr: string;
}

interface AgentProcess extends Pick<ProcessOptions, 'env' | 'input' | 'onStdin' | 'signal' | 'isInterruptedFirst'> {
  words: readonly string[];
  /** The paths that --sandbox leaves writable, absolute or from the home folder. */
  ownPaths: readonly (string | undefined)[];
  onStdout(chunk: Buffer): void;
  isBusy(): boolean;
}

export async function runAgentProcess(
  call: AgentCall,
  { words, ownPaths, onStdout, isBusy, ...options }: AgentProcess,
): Promise<Exit> {
  const [command = '', ...args] = foundFromRoot(words, call);
  const writable = call.settings.sandbox ? ownPaths.flatMap((path) => (path ? resolve(homedir(), path) : [])) : [];
  // The agent could not create these folders itself, because the sandbox makes the home folder read-only.
  for (const path of writable) if (!path.endsWith('.json')) fs.ensureDirSync(path);
  const stderr = new Tail(8000);
  const exit = await runProcess({
    ...options,
    command,
    args,
    cwd: call.cwd,
    env: { PWD: call.cwd, ...call.env, ...options.env },
    launcher: call.launcher,
    ownPaths: writable,
    onSpawn(child) {
      call.onSpawn(child);
      call.onActivity(isBusy());
    },
    onOutput(chunk, stream) {
      call.onRawOutput(chunk);
      if (stream === 'stdout') onStdout(chunk);
      else stderr.push(chunk);
      call.onActivity(isBusy());
    },
  });
  const why = exit.startError?.includes('E2BIG')
    ? 'the prompt is too long for an argument; use {prompt-file} or stdin.'
    : exit.startError;
  return { ...exit, startError: why && `${command} could not start: ${why}`, stderr: printable(stderr.text()).trim() };
}

/** Resolves an agent's program or script from the project if the worktree lacks it, as with an uncommitted file. */
function foundFromRoot(words: readonly string[], { cwd, root }: AgentCall): string[] {
  const isOnlyInProject = (word: string): boolean =>
    fs.existsSync(resolve(root, word)) && !fs.existsSync(resolve(cwd, word));
  return words.map((word, at) =>
    (at === 0 ? /[\\/]/.test(word) : at === 1) && isOnlyInProject(word) ? resolve(root, word) : word,
  );
}

/** The failure of an agent that ended without giving a reason in its output. The end of its stderr may have the reason. */
export function unexplained({ exitCode, signal, stderr, startError }: Exit): Failure {
  if (startError) return { kind: 'setup', message: startError };
  const how =
    exitCode === 0 ? 'ended with no answer' : signal ? `was ended by ${signal}` : `exited with code ${exitCode}`;
  const words = lastLines(stderr.replace(/^\s+at .*\n?/gm, ''), 12);
  const message = `The agent ${how}${words ? `: ${words}` : '.'}`;
  return exitCode ? { ...classify(words), message } : { kind: 'error', message };
}

/** An agent would run a leading /word as a slash command. */
export const withSlashEscaped = (prompt: string): string => prompt.replace(/^(?=\s*\/)/, '\\');
