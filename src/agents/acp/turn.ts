import { basename } from 'node:path';
import type { Writable } from 'node:stream';
import type { AnyMessage } from '@agentclientprotocol/sdk/unstable';
import fs from 'fs-extra';
import { keyOf } from '../../job/settings/setting-table.js';
import { inScratchDir } from '../../system/git/entries.js';
import { LineSplitter } from '../../system/process/streams.js';
import type { AgentCall, AgentResult } from '../agent.js';
import { runAgentProcess, unexplained } from '../agent-process.js';
import { AGENT_OPTIONS, type KnownCli } from '../clis/cli-spec.js';
import { parseJsonObject } from '../json.js';
import { warning } from '../notices.js';
import { Conversation } from './conversation.js';
import { readOnlyPlace } from './read-only.js';

/** How long an agent gets to answer a cancel, or to save its session and exit, before it is killed. */
const GRACE_MS = 3000;
const LONGEST_MESSAGE_BYTES = 2 ** 26;

/** Starts the agent, holds one conversation over its stdin and stdout, and ends the process. */
export function acpTurn(
  call: AgentCall,
  words: readonly string[],
  { model, cli }: { model?: string; cli?: KnownCli },
): Promise<AgentResult> {
  for (const name of AGENT_OPTIONS.filter(
    (option) => option !== 'effort' && [call.settings[option] ?? []].flat().length > 0,
  ))
    call.onEvent(warning(`--${keyOf(name)} is skipped for an agent that is run through ACP.`));
  return inScratchDir(async (scratch) => {
    const placed = { ...call, ...(call.access !== 'work' && (await readOnlyPlace(call, fs.realpathSync(scratch)))) };
    const conversation = new Conversation(placed, model);
    const incoming = new TransformStream<AnyMessage, AnyMessage>();
    const writer = incoming.writable.getWriter();
    // Agents print banners and warnings on stdout too.
    const lines = new LineSplitter((line) => {
      const message = parseJsonObject(line);
      if (message?.jsonrpc) writer.write(message as AnyMessage).catch(() => {});
    }, LONGEST_MESSAGE_BYTES);
    const end = new AbortController();
    let timer: NodeJS.Timeout | undefined;
    const endSoon = (): void => {
      timer ??= setTimeout(() => end.abort(), GRACE_MS);
    };
    let held: Promise<unknown> | undefined;
    const talk = (stdin: Writable): void => {
      const writable = new WritableStream<AnyMessage>({
        write: (message) => void stdin.write(`${JSON.stringify(message)}\n`),
      });
      held = conversation.hold({ readable: incoming.readable, writable }).then(() => [stdin.end(), endSoon()]);
    };
    if (call.signal.aborted) end.abort();
    call.signal.addEventListener('abort', endSoon);
    const usualOwnPaths = ['.', '.config/', '.cache/', '.local/share/', '.local/state/'].map(
      (folder) => folder + basename(words[0] ?? ''),
    );
    const exit = await runAgentProcess(placed, {
      words: [...words, ...call.settings.agentArg],
      ownPaths: cli?.ownPaths?.({ ...process.env, ...call.env }) ?? usualOwnPaths,
      signal: end.signal,
      onStdin: talk,
      onStdout: (chunk) => lines.push(chunk),
      isBusy: () => true,
    });
    lines.flush();
    writer.close().catch(() => {});
    await held;
    call.signal.removeEventListener('abort', endSoon);
    clearTimeout(timer);
    if (exit.startError) return { text: '', failure: unexplained(exit) };
    const { isAnswered, ...result } = conversation.result;
    if (isAnswered || result.failure) return result;
    const failure = unexplained(exit);
    if (result.sessionId || failure.kind !== 'error') return { ...result, failure };
    return {
      ...result,
      failure: {
        kind: 'setup',
        message: `The agent opened no session, so its command may not speak ACP (the Agent Client Protocol). ${failure.message}`,
      },
    };
  });
}
