import type { Settings } from '../job/settings/setting-table.js';
import { UserError } from '../system/errors.js';
import { didYouMean } from '../system/text.js';
import type { Agent } from './agent.js';
import { API, apiAgent } from './api/api.js';
import { claude } from './clis/claude.js';
import { cliAgent } from './clis/cli-agent.js';
import type { KnownCli } from './clis/cli-spec.js';
import { codex } from './clis/codex.js';
import { commandAgent } from './clis/command.js';
import { copilot } from './clis/copilot.js';
import { gemini } from './clis/gemini.js';
import { opencode } from './clis/opencode.js';

export const CLI_SPECS: readonly KnownCli[] = [claude, codex, gemini, opencode, copilot];

/** Stands for `--agent-cmd` in a list of agents. */
const COMMAND = 'cmd';

export type AgentChoice = Pick<Settings, 'agent'> & Partial<Pick<Settings, 'agentCmd' | 'model' | 'baseUrl'>>;

export function specNamed(name: string): KnownCli {
  const spec = CLI_SPECS.find((known) => known.name === name);
  if (spec) return spec;
  const names = CLI_SPECS.map((known) => known.name);
  throw new UserError(
    `Unknown agent "${name}".`,
    didYouMean(name, names) ?? `Use ${names.join(', ')}, api:MODEL, or --agent-cmd.`,
  );
}

/** The agents of a list such as `claude:haiku,codex`. */
export function agentsNamed({ agent, agentCmd, model, baseUrl }: AgentChoice): Agent[] {
  const members = agent.split(',').map((member) => member.trim().split(':'));
  return members.map(([name = '', ...modelParts]) => {
    // Model names can hold colons themselves. One vendor's model means nothing to the next.
    const own = modelParts.join(':') || (name === members[0]?.[0] ? model : undefined);
    if (name === API) return apiAgent(own, baseUrl);
    return name === COMMAND && agentCmd ? commandAgent(agentCmd, own) : cliAgent(specNamed(name), own);
  });
}

/** The agents that the settings name, in the order in which they are tried. `own` is a phase's or a node's choice. */
export function agentChain(settings: AgentChoice, own?: string): Agent[] {
  if (own) return agentsNamed({ ...settings, agent: own, model: undefined });
  const namesCommand = settings.agent.split(',').some((member) => member.trim().split(':')[0] === COMMAND);
  return agentsNamed(settings.agentCmd && !namesCommand ? { ...settings, agent: COMMAND } : settings);
}

export function requireInstalled(agents: readonly Agent[], cwd: string, { wrap }: Pick<Settings, 'wrap'>): void {
  // A wrapped agent may be in a container.
  for (const agent of wrap ? [] : agents) {
    const fault = agent.missing(cwd);
    if (fault) throw new UserError(fault.message, fault.fix, 3);
  }
}
