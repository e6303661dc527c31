// Any agent that speaks the Agent Client Protocol (ACP). The protocol's SDK is not loaded until the first turn.

import { basename } from 'node:path';
import { withHome } from '../../system/paths.js';
import { findProgram, splitWords } from '../../system/process/shell.js';
import type { Agent, Variant } from '../agent.js';
import { fixFor, locate } from '../clis/cli-agent.js';
import type { KnownCli } from '../clis/cli-spec.js';
import { nameOfCommand } from '../clis/command.js';

/** The commands that start the common ACP agents. `ralphss doctor` lists those that are installed. */
const COMMON_COMMANDS = [
  'gemini --acp',
  'opencode acp',
  'copilot --acp',
  'claude-agent-acp',
  'codex-acp',
  'goose acp',
  'qwen --acp',
  'kimi acp',
  'cursor-agent acp',
  'auggie --acp',
  'vibe-acp',
];

export const installedAcpAgents = (): string[] =>
  COMMON_COMMANDS.filter((command) => findProgram(command.split(' ')[0] ?? ''));

export function acpAgent(
  command: string,
  knownClis: readonly KnownCli[],
  model?: string,
  { name, env = {} }: Variant = {},
): Agent {
  const words = splitWords(command).map(withHome);
  const [program = ''] = words;
  const cli = knownClis.find((known) => basename(program).startsWith(known.program));
  return {
    name: name ?? nameOfCommand(words),
    model,
    pricedAs: model,
    // Whether the agent reports a cost shows only in its first turn. If that turn has no price, a budget ends the run.
    reportsCost: true,
    permissions: (access) =>
      access === 'work' ? 'is allowed all that it asks for' : 'may read the project, and is kept from writing to it',
    missing: (cwd) =>
      locate(program, cwd, { ...process.env, ...env })
        ? undefined
        : {
            message: `The agent "${program}" is not installed, or not on PATH.`,
            fix: 'Install it, or correct the first word of its command.',
          },
    fixFor: (failure) => fixFor(failure, `Start ${program} yourself in a terminal, and log in.`),
    commandLine: async ({ settings }) => [...words, ...settings.agentArg],
    run: async (call) =>
      (await import('./turn.js')).acpTurn({ ...call, env: { ...env, ...call.env } }, words, { model, cli }),
  };
}
