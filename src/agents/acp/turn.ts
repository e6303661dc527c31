import { basename } from 'node:path';
import type { Writable } from 'node:stream';
import type { AnyMessage } from '@agentclientprotocol/sdk/unstable';
import fs from 'fs-extra';
import { keyOf } from '../../job/settings/setting-table.js';
import { inScratchDir } from '../../system/git/entries.js';
import { runProcess } from '../../system/process/process.js';
import { LineSplitter, Tail } from '../../system/process/streams.js';
import { printable } from '../../system/text.js';
import type { AgentCall, AgentResult } from '../agent.js';
import { foundFromRoot, ownPathsOf, unexplained } from '../clis/cli-agent.js';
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
  [command = '', ...args]: readonly string[],
  { model, cli }: { model?: string; cli?: KnownCli },
): Promise<AgentResult> {
  for (const name of AGENT_OPTIONS.filter(
    (option) => option !== 'effort' && [call.settings[option] ?? []].flat().length > 0,
  ))
    call.onEvent(warning(`--${keyOf(name)} is skipped for an agent that is run through ACP.`));
  return inScratchDir(async (scratch) => {
    const { cwd, launcher } = call.access === 'work' ? call : await readOnlyPlace(call, fs.realpathSync(scratch));
    const conversation = new Conversation({ ...call, cwd }, model);
    const incoming = new TransformStream<AnyMessage, AnyMessage>();
    const writer = incoming.writable.getWriter();
    // Agents print banners and warnings on stdout too.
    const lines = new LineSplitter((line) => {
      const message = parseJsonObject(line);
      if (message?.jsonrpc) writer.write(message as AnyMessage).catch(() => {});
    }, LONGEST_MESSAGE_BYTES);
    const [stderr, end] = [new Tail(8000), new AbortController()];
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
      (folder) => folder + basename(command),
    );
    const [program = '', ...words] = foundFromRoot([command, ...args], { cwd, root: call.root });
    const exit = await runProcess({
      command: program,
      args: [...words, ...call.settings.agentArg],
      cwd,
      env: { PWD: cwd, ...call.env },
      launcher,
      ownPaths: call.settings.sandbox
        ? ownPathsOf(cli ?? { ownPaths: () => usualOwnPaths }, { ...process.env, ...call.env })
        : [],
      signal: end.signal,
      onStdin: talk,
      onSpawn(child) {
        call.onSpawn(child);
        call.onActivity(true);
      },
      onOutput(chunk, stream) {
        call.onRawOutput(chunk);
        call.onActivity(true);
        (stream === 'stdout' ? lines : stderr).push(chunk);
      },
    });
    lines.flush();
    writer.close().catch(() => {});
    await held;
    call.signal.removeEventListener('abort', endSoon);
    clearTimeout(timer);
    if (exit.startError)
      return { text: '', failure: { kind: 'setup', message: `${command} could not start: ${exit.startError}` } };
    const { isAnswered, ...result } = conversation.result;
    if (isAnswered || result.failure) return result;
    const failure = unexplained({ ...exit, stderr: printable(stderr.text()).trim() });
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
