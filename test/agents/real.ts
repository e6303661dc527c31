import { join } from 'node:path';
import fs from 'fs-extra';
import { BIN } from '../support/project.ts';
import { startModel } from './model-server.ts';
import { anthropic } from './protocols.ts';

/** How each real CLI is pointed at a mock: dummy keys, no telemetry, no updates. */
const SET_UPS = {
  claude: {
    protocol: anthropic,
    env: (url) => ({
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: 'dummy',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      DISABLE_TELEMETRY: '1',
      DISABLE_AUTOUPDATER: '1',
      DISABLE_ERROR_REPORTING: '1',
    }),
  },
};

/** Puts a real CLI on the project's PATH, with a scripted model behind it. */
export async function useReal(project, name, script) {
  const { protocol, env } = SET_UPS[name];
  const model = await startModel(protocol(project.dir), script);
  fs.rmSync(join(project.bin, name), { force: true });
  fs.symlinkSync(join(import.meta.dirname, 'clis/node_modules/.bin', name), join(project.bin, name));
  Object.assign(project.env, env(model.url, project));
  project.program('ralphss', `exec node '${BIN}' "$@"`);
  return model;
}
