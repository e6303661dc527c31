// Gemini CLI reads settings only from files that belong to the user, the project or root. To change a setting for one
// turn, ralphss makes a temporary home folder that links to the user's files and has a different settings.json.

import { homedir } from 'node:os';
import { join } from 'node:path';
import fs from 'fs-extra';
import stripJsonComments from 'strip-json-comments';
import { listDir, readTextIfPresent, statOf } from '../../system/files.js';
import type { Json } from '../json.js';
import { list, object, parseJsonObject, text } from '../json.js';
import type { CliCall, HostEnv } from './cli-spec.js';

const SETTINGS = 'settings.json';
/** The other entries that Gemini CLI looks for in a home folder. */
const OTHER_HOME_ENTRIES = ['.agents', '.env'];

const homeOf = (env: HostEnv): string => env.GEMINI_CLI_HOME || homedir();
export const geminiDir = (env: HostEnv): string => join(homeOf(env), '.gemini');

/** Undefined if the settings are not valid JSON. Gemini CLI will then report that itself. */
const settingsOf = (env: HostEnv): Json | undefined =>
  parseJsonObject(stripJsonComments(readTextIfPresent(join(geminiDir(env), SETTINGS)) ?? '{}'));

export function billsKey(env: HostEnv): boolean {
  const chosen = text(object(object(settingsOf(env)?.security).auth).selectedType);
  return chosen ? chosen === 'gemini-api-key' : Boolean(env.GEMINI_API_KEY);
}

export function temporaryHome({
  hostEnv,
  env = {},
  scratchDir,
}: CliCall): { dir: string; copyBack(): void } | undefined {
  const settings = settingsOf(hostEnv);
  if (!settings) return undefined;
  const [real, dir] = [geminiDir(hostEnv), join(scratchDir, 'home')];
  const temporary = join(dir, '.gemini');
  // Gemini CLI keeps its sessions in `tmp`. The link to the real folder lets them survive a kill.
  fs.ensureDirSync(join(real, 'tmp'));
  fs.emptyDirSync(temporary);
  for (const name of listDir(real))
    if (name !== SETTINGS) fs.symlinkSync(join(real, name), join(temporary, name), 'junction');
  for (const name of OTHER_HOME_ENTRIES)
    if (!statOf(join(dir, name))) fs.symlinkSync(join(homeOf(hostEnv), name), join(dir, name), 'junction');

  const [tools, security] = [object(settings.tools), object(settings.security)];
  const redaction = object(security.environmentVariableRedaction);
  // When GITHUB_SHA is set, Gemini CLI gives its shell only the variables that are listed as allowed.
  const ralphssVariables = [
    ...Object.keys(env).filter((name) => /^(RALPHSS|JUGGLE|GIT)_/.test(name)),
    'RALPHSS_LINEAGE',
  ];
  const turnSettings = {
    ...settings,
    // Gemini CLI would cancel a command after five silent minutes. The engine already limits the turn.
    tools: { ...tools, shell: { inactivityTimeout: 0, ...object(tools.shell) } },
    security: {
      ...security,
      environmentVariableRedaction: { ...redaction, allowed: [...list(redaction.allowed), ...ralphssVariables] },
    },
  };
  fs.writeJsonSync(join(temporary, SETTINGS), turnSettings, { mode: 0o600 });
  return {
    dir,
    // Saves the files that Gemini CLI has created or replaced, such as a renewed login, to the real folder.
    copyBack() {
      for (const name of listDir(temporary))
        if (name !== SETTINGS && !statOf(join(temporary, name))?.isSymbolicLink())
          fs.copySync(join(temporary, name), join(real, name));
    },
  };
}
