import type { Settings } from '../job/setting-table.js';
import { UserError } from '../system/errors.js';
import { didYouMean } from '../system/text.js';
import type { Agent } from './agent.js';
import { claude } from './claude.js';
import { type CliSpec, cliAgent } from './cli-agent.js';
import { commandSpec } from './command.js';

export const CLI_SPECS: readonly CliSpec[] = [claude];

/** The agents that the settings name, in the order in which they are tried. */
export function agentChain({ agent, agentCmd, model }: Pick<Settings, 'agent' | 'agentCmd' | 'model'>): Agent[] {
  if (agentCmd) return [cliAgent(commandSpec(agentCmd), model)];
  return agent.split(',').map((member) => {
    // Model names can hold colons themselves.
    const [name = '', ...modelParts] = member.trim().split(':');
    const spec = CLI_SPECS.find((known) => known.name === name);
    if (spec) return cliAgent(spec, modelParts.join(':') || model);
    const names = CLI_SPECS.map((known) => known.name);
    throw new UserError(
      `Unknown agent "${name}".`,
      didYouMean(name, names) ?? `Use ${names.join(', ')}, or --agent-cmd.`,
    );
  });
}

export function requireInstalled(agents: readonly Agent[], cwd: string): void {
  for (const agent of agents) {
    const fault = agent.missing(cwd);
    if (fault) throw new UserError(fault.message, fault.fix, 3);
  }
}
