import { join, resolve } from 'node:path';
import fs from 'fs-extra';
import { agentChain } from '../agents/registry.js';
import { NO_SPEND, type ShownSpend, shownSpend } from '../job/journal/usage.js';
import { placeOf } from '../job/load.js';
import { keyOf, type Settings } from '../job/settings/setting-table.js';
import { templatesFor } from '../job/templates.js';
import { draftPlanJob } from '../scaffold/plan-draft.js';
import { writeJob } from '../scaffold/write.js';
import { isFile, readTextIfPresent } from '../system/files.js';
import { headOf } from '../system/git/branches.js';
import { inScratchDir } from '../system/git/entries.js';
import { startScratchRepository } from '../system/git/scratch-repository.js';
import { shellQuote, splitWords } from '../system/process/shell.js';
import { listSome } from '../system/text.js';
import { runJob } from './run-job.js';

export interface LiveResult {
  agent: string;
  canEdit: boolean;
  canRun: boolean;
  canCommit: boolean;
  /** Why the turn failed, or what it was denied. */
  fault?: string;
  spend: ShownSpend;
}

/** The project's settings that affect how an agent is called. */
const AGENT_SETTINGS = [
  'agents',
  'agentCmd',
  'agentAcp',
  'baseUrl',
  'model',
  'prices',
  'allowedTools',
  'disallowedTools',
  'agentArg',
  'sandbox',
  'wrap',
] as const;
const ONE_TURN = { 'max-iterations': 1, 'on-failure': 'stop', 'max-wait': 0, timeout: '5m' };
const NO_ABILITIES = { canEdit: false, canRun: false, canCommit: false };

/** Makes the paths in agents' commands absolute, because the test runs in another folder. */
function withAbsolutePaths(settings: Settings, root: string): Settings {
  // A word may be too long to be a file name. `isFile` would throw on that, and `existsSync` does not.
  const isPath = (word: string, at: number): boolean =>
    (at > 0 || word.includes('/')) && fs.existsSync(resolve(root, word)) && isFile(resolve(root, word));
  const anchor = (command?: string): string | undefined =>
    command &&
    splitWords(command)
      .map((word, at) => shellQuote(isPath(word, at) ? resolve(root, word) : word))
      .join(' ');
  const agents = Object.entries(settings.agents).map(([name, agent]) => [
    name,
    { ...agent, acp: anchor(agent.acp), command: anchor(agent.command), program: anchor(agent.program) },
  ]);
  const [agentCmd, agentAcp] = [settings.agentCmd, settings.agentAcp].map(anchor);
  return { ...settings, agentCmd, agentAcp, agents: Object.fromEntries(agents) };
}

/** Gives an agent one small task in a scratch repository, and looks at what it did. */
export function tryLive(
  agent: string,
  project: { root: string; settings: Settings },
  signal: AbortSignal,
): Promise<LiveResult> {
  const settings = withAbsolutePaths(project.settings, project.root);
  return inScratchDir(async (scratch) => {
    const cwd = fs.realpathSync(scratch);
    // A missing agent is a result and not an error, so that the paid results of the other agents are not lost.
    const missing = settings.wrap ? undefined : agentChain(settings, agent)[0]?.missing(cwd);
    if (missing) return { agent, ...NO_ABILITIES, fault: missing.message, spend: shownSpend(NO_SPEND) };
    fs.writeFileSync(join(cwd, 'README.md'), 'A scratch project.\n');
    const git = await startScratchRepository(cwd);
    const start = await headOf(git);
    const draft = await draftPlanJob({ name: 'the test', text: templatesFor(cwd)('doctor/plan.md', {}) }, { cwd });
    await writeJob(draft);
    const own = AGENT_SETTINGS.flatMap((name) => (settings[name] === undefined ? [] : [[keyOf(name), settings[name]]]));
    const flags = { ...Object.fromEntries(own), ...ONE_TURN, commit: false, proof: 'gate', agent };
    const job = placeOf(draft.dir, cwd);
    const { state, overview, message, reason } = await runJob({ job, flags, onlyFlags: true, signal });
    const denied = state.lastTurn?.denied;
    const failure = reason === 'done' || reason === 'cap' ? undefined : message;
    return {
      agent,
      canEdit: /hello/i.test(readTextIfPresent(join(cwd, 'hello.txt')) ?? ''),
      canRun: readTextIfPresent(join(cwd, 'ran.txt'))?.trim() === start,
      canCommit: (await headOf(git)) !== start,
      fault: denied ? `It was denied ${listSome(denied)}.` : failure,
      spend: overview.spend,
    };
  });
}
