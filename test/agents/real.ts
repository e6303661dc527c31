import { join } from 'node:path';
import fs from 'fs-extra';
import { processTable } from '../../dist/system/process/process-table.js';
import { BIN } from '../support/project.ts';
import { startModel } from './model-server.ts';
import { anthropic, chatCompletions, google, responses } from './protocols.ts';

const COPILOT_CACHE = join(process.env.TEST_SCRATCH, 'copilot-cache');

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
  codex: {
    protocol: responses,
    env(url, { home }) {
      const provider = `{ name = "mock", base_url = "${url}/v1", env_key = "MOCK_KEY", wire_api = "responses", request_max_retries = 0, stream_max_retries = 0 }`;
      const config = [
        'check_for_update_on_startup = false',
        'analytics.enabled = false',
        'feedback.enabled = false',
        'otel.metrics_exporter = "none"',
        'features = { plugins = false, apps = false }',
        'model_provider = "mock"',
        `model_providers.mock = ${provider}`,
      ];
      fs.outputFileSync(join(home, '.codex/config.toml'), config.join('\n'));
      return { MOCK_KEY: 'dummy' };
    },
  },
  gemini: {
    protocol: google,
    env(url, { home }) {
      fs.outputJsonSync(join(home, '.gemini/settings.json'), {
        security: { auth: { selectedType: 'gemini-api-key' } },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, maxAttempts: 1 },
        model: { name: 'gemini-3.1-pro-preview' },
      });
      return { GEMINI_API_KEY: 'dummy', GOOGLE_GEMINI_BASE_URL: url };
    },
  },
  opencode: {
    protocol: chatCompletions(
      ({ shell, write, read, tool }, at) =>
        tool ||
        (shell && ['bash', { command: shell }]) ||
        (write && ['write', { filePath: at(write[0]), content: write[1] }]) ||
        (read && ['read', { filePath: at(read) }]),
    ),
    env(url) {
      const mock = {
        npm: '@ai-sdk/openai-compatible',
        options: { baseURL: `${url}/v1`, apiKey: 'dummy' },
        models: { m1: { cost: { input: 3, output: 15 }, limit: { context: 200_000, output: 8000 } } },
      };
      const off = ['AUTOUPDATE', 'MODELS_FETCH', 'DEFAULT_PLUGINS', 'LSP_DOWNLOAD'].map((name) => [
        `OPENCODE_DISABLE_${name}`,
        '1',
      ]);
      const config = {
        share: 'disabled',
        autoupdate: false,
        enabled_providers: ['mock'],
        model: 'mock/m1',
        provider: { mock },
      };
      return {
        ...Object.fromEntries(off),
        OPENCODE_PURE: '1',
        npm_config_offline: 'true',
        OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
      };
    },
  },
  api: {
    protocol: chatCompletions(
      ({ shell, write, read, tool }) =>
        tool ||
        (shell && ['shell', { command: shell }]) ||
        (write && ['write', { path: write[0], content: write[1] }]) ||
        (read && ['read', { path: read }]),
    ),
    env: (url) => ({ RALPHSS_BASE_URL: `${url}/v1`, RALPHSS_API_KEY: 'dummy' }),
  },
  copilot: {
    protocol: chatCompletions(
      ({ shell, write, read, tool }, at) =>
        tool ||
        (shell && ['bash', { command: shell, description: 'Run it' }]) ||
        (write && ['create', { path: at(write[0]), file_text: write[1] }]) ||
        (read && ['view', { path: at(read) }]),
    ),
    env(url, { home }) {
      // It unpacks 235 MB into its cache on first use.
      fs.ensureSymlinkSync(fs.ensureDirSync(COPILOT_CACHE) ?? COPILOT_CACHE, join(home, '.cache/copilot'));
      return {
        COPILOT_OFFLINE: 'true',
        COPILOT_AUTO_UPDATE: 'false',
        COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
        COPILOT_PROVIDER_API_KEY: 'dummy',
        COPILOT_MODEL: 'm1',
      };
    },
  },
};

export const REAL_AGENTS = Object.keys(SET_UPS);

/** Where the agent works: in the job's own checkout, if it has one. */
export const workdirOf = (project) =>
  (project.has('.git') && /^worktree (.*\/job)$/m.exec(project.git('worktree', 'list', '--porcelain'))?.[1]) ||
  project.dir;

/** Puts a real CLI on the project's PATH, with a scripted model behind it. */
export async function useReal(project, name, script) {
  const { protocol, env } = SET_UPS[name];
  const model = await startModel(
    protocol(() => workdirOf(project)),
    script,
  );
  fs.rmSync(join(project.bin, name), { force: true });
  if (name !== 'api')
    fs.symlinkSync(join(import.meta.dirname, 'clis/node_modules/.bin', name), join(project.bin, name));
  Object.assign(project.env, env(model.url, project));
  project.program('ralphss', `exec node '${BIN}' "$@"`);
  return model;
}

export const leftRunning = (project) =>
  processTable.marked(
    processTable.list().map(({ pid }) => pid),
    `FAKE_AGENT_DIR=${project.base}`,
  );
