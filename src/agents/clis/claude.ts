import { join } from 'node:path';
import fs from 'fs-extra';
import { isInside } from '../../system/paths.js';
import { withSlashEscaped } from '../agent-process.js';
import { allowedTools, settingsFlag } from './claude-permissions.js';
import { ClaudeReader } from './claude-reader.js';
import { AGENT_OPTIONS, type CliCall, flag, type Invocation, type KnownCli } from './cli-spec.js';

export const claude: KnownCli = {
  name: 'claude',
  program: 'claude',
  testedVersion: '2.1.358',
  oldestVersion: '2.1.0',
  npmPackage: '@anthropic-ai/claude-code',
  keyVariable: 'ANTHROPIC_API_KEY',
  projectFiles: ['.claude', '.mcp.json', 'CLAUDE.md', 'CLAUDE.local.md'],
  reportsAllowance: true,
  // On macOS, Claude Code saves a refreshed login in the Keychain.
  ownPaths: (env) => [
    env.CLAUDE_CONFIG_DIR ?? '.claude',
    '.claude.json',
    process.platform === 'darwin' ? 'Library/Keychains' : undefined,
  ],
  skillsDir: '.claude/skills',
  supports: AGENT_OPTIONS,
  reportsCost: true,
  login: async (ask) => ((await ask('auth', 'status')).exitCode === 0 ? 'yes' : 'no'),
  installFix: 'Install it with `npm install -g @anthropic-ai/claude-code`, then log in by running `claude`.',
  loginFix: 'Log in with `claude auth login`, or set a valid ANTHROPIC_API_KEY.',
  permissions: {
    work: 'may edit files in the project, run any shell command, fetch pages and use your MCP servers, without asking',
    'read-only': 'may only read and search files',
  },
  invoke,
  reader: (emit, call) => new ClaudeReader(emit, call),
};

/** These tools would keep the process alive after its result, so they are disallowed. */
const LINGERING_TOOLS = ['ScheduleWakeup', 'CronCreate', 'Monitor'];

/** Adding to the system prompt makes Claude Code cache about this much of its built-in prompt again, once. */
const SYSTEM_PROMPT_CHARACTERS = 7000;

/**
 * The part of the prompt that is worth moving to the system prompt, which alone stays cached between sessions. Nothing
 * is moved if sessions are resumed, because the text would then outlast its phase, or under --wrap, because a container
 * cannot see the file.
 */
function cachedPart({ prompt, lasting, settings, extraArgs }: CliCall): string | undefined {
  const pays = lasting?.turns && (lasting.turns - 1) * lasting.text.length > SYSTEM_PROMPT_CHARACTERS;
  const canMove = settings.context === 'fresh' && !settings.wrap && !extraArgs.some((arg) => /system-prompt/.test(arg));
  return pays && canMove && prompt.includes(lasting.text) ? lasting.text : undefined;
}

function invoke(call: CliCall): Invocation {
  const { prompt, model, access, cwd, jobDir, costLeft, settings, options, extraArgs, session, hostEnv } = call;
  const args = ['-p', '--output-format', 'stream-json', '--verbose', '--include-partial-messages'];
  if (access === 'work')
    args.push('--permission-mode', 'acceptEdits', '--allowedTools', allowedTools(call).join(), ...settingsFlag(call));
  // Unlike --restricted, these flags keep the login and the model from the user's settings. Hooks stay off.
  else args.push('--safe-mode', '--tools', 'Read,Grep,Glob', '--strict-mcp-config', '--permission-mode', 'dontAsk');
  args.push('--disallowedTools', [...LINGERING_TOOLS, ...(options.disallowedTools ?? [])].join());
  if (!isInside(cwd, jobDir)) args.push('--add-dir', jobDir);
  args.push(...flag('--add-dir', call.referenceDir));
  args.push(...flag('--model', model), ...flag('--effort', options.effort), ...flag('--max-turns', options.maxTurns));
  args.push(...flag('--mcp-config', options.mcpConfig), ...flag('--resume', session?.id));
  if (costLeft !== undefined) args.push('--max-budget-usd', Math.max(costLeft, 0.0001).toFixed(4));
  // A command may take as long as a gate may, or the agent could not run the tests that judge it.
  const shellTimeout = String(Math.max(settings.gateTimeout, 30 * 60_000));
  const { BASH_DEFAULT_TIMEOUT_MS = shellTimeout, BASH_MAX_TIMEOUT_MS = shellTimeout } = hostEnv;
  // Ten retries take three minutes, which a turn's context is worth. `ClaudeReader` stops them if there is no context.
  const { CLAUDE_CODE_MAX_RETRIES = '10' } = hostEnv;
  const env = { BASH_DEFAULT_TIMEOUT_MS, BASH_MAX_TIMEOUT_MS, CLAUDE_CODE_MAX_RETRIES };
  const off = { CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1', CLAUDE_CODE_DISABLE_FILE_MENTIONS: '1' };
  const cached = cachedPart(call);
  if (cached) {
    const file = join(call.scratchDir, 'brief.md');
    fs.writeFileSync(file, cached);
    args.push('--append-system-prompt-file', file);
  }
  const input = withSlashEscaped(cached ? prompt.replace(cached, '').trim() : prompt);
  // After a SIGINT, Claude Code still reports what the turn has cost.
  return { args: [...args, ...extraArgs], env: { ...env, ...off }, input, before: cached, isInterruptedFirst: true };
}
