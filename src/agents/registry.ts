import type { Settings } from '../job/settings/setting-table.js';
import { INLINE_AGENTS, namesAgent } from '../job/settings/settings.js';
import type { NamedAgent } from '../job/settings/values.js';
import { UserError } from '../system/errors.js';
import { withHome } from '../system/paths.js';
import { splitWords } from '../system/process/shell.js';
import { didYouMean } from '../system/text.js';
import { acpAgent } from './acp/acp.js';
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

export type AgentChoice = Pick<Settings, 'agent'> &
  Partial<Pick<Settings, 'agentCmd' | 'agentAcp' | 'agents' | 'model' | 'baseUrl'>>;

export const agentNames = ({ agents = {} }: Partial<AgentChoice>): string[] => [
  ...new Set([...CLI_SPECS.map(({ name }) => name), ...Object.keys(agents)]),
];

export function specNamed(name: string, names: string[] = agentNames({})): KnownCli {
  const spec = CLI_SPECS.find((known) => known.name === name);
  if (spec) return spec;
  throw new UserError(
    `Unknown agent "${name}".`,
    didYouMean(name, names) ?? `Use ${names.join(', ')}, api:MODEL, --agent-acp or --agent-cmd.`,
  );
}

function agentNamed(name: string, model: string | undefined, choice: AgentChoice): Agent {
  const { agents = {}, agentCmd, agentAcp, baseUrl } = choice;
  if (name === 'cmd' && agentCmd) return commandAgent(agentCmd, model);
  if (name === 'acp' && agentAcp) return acpAgent(agentAcp, CLI_SPECS, model);
  if (Object.hasOwn(agents, name)) return agentFromTable(name, agents[name] as NamedAgent, model);
  if (name === API) return apiAgent(model, baseUrl);
  return cliAgent(specNamed(name, agentNames(choice)), model);
}

function agentFromTable(
  name: string,
  { acp, cli = '', program, command, model: defaultModel, env = {} }: NamedAgent,
  model = defaultModel,
): Agent {
  const variable = (_: string, other: string): string => {
    const value = process.env[other];
    if (value === undefined)
      throw new UserError(
        `[agents.${name}] uses $${other}, which is not set.`,
        `Set the environment variable ${other}, or remove it from that table.`,
      );
    return value;
  };
  const expanded = Object.entries(env).map(([key, value]) => [key, withHome(value).replace(/\$\{(\w+)\}/g, variable)]);
  const variant = { name, env: Object.fromEntries(expanded) };
  if (acp) return acpAgent(acp, CLI_SPECS, model, variant);
  if (command) return commandAgent(command, model, variant);
  if (!agentNames({}).includes(cli))
    throw new UserError(`[agents.${name}] has cli = "${cli}", which is unknown.`, `Use ${agentNames({}).join(', ')}.`);
  return cliAgent(specNamed(cli), model, {
    ...variant,
    words: program ? splitWords(program).map(withHome) : undefined,
  });
}

/** The agents to use, in the order in which they are tried. `override` is the agent that a phase or a step names. */
export function agentChain(settings: AgentChoice, override?: string): Agent[] {
  const given = Object.entries(INLINE_AGENTS).flatMap(([name, setting]) => (settings[setting] ? name : []));
  const isListed = given.length === 0 || given.some((name) => namesAgent(settings.agent, name));
  const members = (override || (isListed ? settings.agent : given.join()))
    .split(',')
    .map((member) => member.trim().split(':'));
  // A model's name can contain colons. --model applies only to the first agent, as other vendors would not know it.
  return members.map(([name = '', ...model]) =>
    agentNamed(name, model.join(':') || (!override && name === members[0]?.[0] ? settings.model : undefined), settings),
  );
}

export function requireInstalled(agents: readonly Agent[], cwd: string, { wrap }: Pick<Settings, 'wrap'>): void {
  // With --wrap the agent may be installed only inside a container, so it is not looked for.
  for (const agent of wrap ? [] : agents) {
    const fault = agent.missing(cwd);
    if (fault) throw new UserError(fault.message, fault.fix, 3);
  }
}
