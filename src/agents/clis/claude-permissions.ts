// What Claude Code may do when nobody is there to ask. The user's deny rules override everything here.

import { homedir } from 'node:os';
import { join } from 'node:path';
import fs from 'fs-extra';
import { ancestors, packagePath } from '../../system/paths.js';
import { shellCommand } from '../../system/process/shell.js';
import type { Json } from '../json.js';
import { list, object } from '../json.js';
import type { CliCall } from './cli-spec.js';
import { flag } from './cli-spec.js';

const readJson = (path: string | undefined): Json => object(path && fs.readJsonSync(path, { throws: false }));

/** Claude Code denies an MCP server's tools unless the server is allowed by name, so all servers are listed. */
export function allowedTools({ options, hostEnv, cwd, root }: CliCall): string[] {
  if (options.allowedTools) return options.allowedTools;
  const user = readJson(join(hostEnv.CLAUDE_CONFIG_DIR ?? homedir(), '.claude.json'));
  const folders = [cwd, root].flatMap(ancestors);
  const configs = [
    user,
    ...folders.flatMap((dir) => [object(object(user.projects)[dir]), readJson(join(dir, '.mcp.json'))]),
    readJson(options.mcpConfig),
  ];
  const servers = new Set(configs.flatMap(({ mcpServers }) => Object.keys(object(mcpServers))));
  return ['Bash', 'WebFetch', 'WebSearch', ...[...servers].map((server) => `mcp__${server.replace(/[^\w-]/g, '_')}`)];
}

/** Adds the hook in `claude-hook.ts`. No allow rule covers files that Claude Code calls sensitive, such as `.npmrc`. */
export function settingsFlag({ options, cwd, scratchDir }: CliCall): string[] {
  if (options.allowedTools) return flag('--settings', options.hooksFile);
  const usersSettings = readJson(options.hooksFile);
  const command = shellCommand([process.execPath, packagePath('dist/agents/clis/claude-hook.js'), cwd]);
  const hook = { matcher: 'Write|Edit|MultiEdit|NotebookEdit', hooks: [{ type: 'command', command }] };
  const hooks = {
    ...object(usersSettings.hooks),
    PermissionRequest: [...list(object(usersSettings.hooks).PermissionRequest), hook],
  };
  const settings = JSON.stringify({ ...usersSettings, hooks });
  if (!options.hooksFile) return ['--settings', settings];
  // The user's file may hold a secret, which an argument would show to every process.
  fs.writeFileSync(join(scratchDir, 'settings.json'), settings);
  return ['--settings', join(scratchDir, 'settings.json')];
}
