import { createRequire } from 'node:module';
import type { Agent } from '../agent.js';
import { OWN_KEY, VENDOR_KEYS } from './keys.js';

export const API = 'api';
const PACKAGES = { ai: 6, '@ai-sdk/openai-compatible': 2 };
/** The optional packages, as arguments for `npm install`. */
export const API_PACKAGES: string = Object.entries(PACKAGES)
  .map(([name, major]) => `${name}@${major}`)
  .join(' ');

function isInstalled(name: string): boolean {
  try {
    return Boolean(createRequire(import.meta.url).resolve(name));
  } catch {
    return false;
  }
}

/** The agent with no CLI: a model behind an OpenAI-compatible server, which gets the tools in `tools.ts`. */
export function apiAgent(model: string | undefined, baseUrl = ''): Agent {
  const missing: Agent['missing'] = () => {
    if (!Object.keys(PACKAGES).every(isInstalled)) {
      return {
        message: 'The agent "api" needs two optional packages.',
        fix: `Run \`npm install ${API_PACKAGES}\`, with --global if ralphss is global.`,
      };
    }
    if (model && /^https?:/.test(baseUrl) && URL.canParse(baseUrl)) return undefined;
    return {
      message: 'The agent "api" needs a model and the URL of its server.',
      fix: 'For example: --agent api:qwen3 --base-url http://localhost:11434/v1',
    };
  };
  return {
    name: API,
    model,
    pricedAs: model,
    reportsCost: false,
    missing,
    permissions: (access) =>
      access === 'work'
        ? 'may edit files in the project and run any shell command, without asking'
        : 'may read and search the project',
    fixFor({ kind }) {
      if (kind === 'auth') return `Put the server's key in ${OWN_KEY}.`;
      return kind === 'credit' ? 'Add credit to the account.' : 'Check the model and --base-url.';
    },
    async run(call) {
      const fault = missing(call.cwd);
      if (fault) return { text: '', failure: { kind: 'setup', message: `${fault.message} ${fault.fix}` } };
      const apiKey = process.env[OWN_KEY] || process.env[VENDOR_KEYS[new URL(baseUrl).origin] ?? OWN_KEY];
      return (await import('./turn.js')).apiTurn(call, { model: model ?? '', baseUrl, apiKey });
    },
  };
}
