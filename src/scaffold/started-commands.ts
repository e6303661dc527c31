import { labelOf } from '../agents/agent.js';
import { agentChain } from '../agents/registry.js';
import { commandsInSettings } from '../job/settings/commands.js';
import { layered, resolveSettings, type SettingSources, settingLayers } from '../job/settings/settings.js';
import { userConfigFile } from '../system/paths.js';

export interface StartedCommand {
  /** The setting that the command comes from. */
  setting: string;
  command: string;
}

/** The commands that a job starts, other than its checks. The user's settings file is left out, as it may hold keys. */
export function startedCommands(sources: SettingSources): StartedCommand[] {
  const layers = settingLayers(sources)
    .slice(0, -1)
    .filter(({ source }) => source !== userConfigFile());
  const written = layers.reduceRight((weaker, { values }) => layered(weaker, values), {});
  return [
    { setting: 'agent', command: agentChain(resolveSettings(sources)).map(labelOf).join(', ') },
    ...commandsInSettings(written).flatMap(({ key, commands }) =>
      key === 'verify' ? [] : commands.map((command) => ({ setting: key, command })),
    ),
  ];
}
