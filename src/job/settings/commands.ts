import type { WrittenSettings } from './setting-table.js';

/** Settings that name something to run, or that give an agent more than it would have. */
const RUNS_SOMETHING = /^(verify|setup|wrap|notify|stop-when|base-url|agents|agent-.*|cmd-.*|mcp-config|hooks-file)$/;

export const runsSomething = (key: string): boolean => RUNS_SOMETHING.test(key);

export interface SettingCommands {
  key: string;
  commands: string[];
}

export function commandsInSettings(values: WrittenSettings): SettingCommands[] {
  const shown = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));
  return Object.entries(values).flatMap(([key, value]) =>
    runsSomething(key) ? { key, commands: [value].flat().map(shown) } : [],
  );
}
