import { join } from 'node:path';
import { installedAcpAgents } from '../../agents/acp/acp.js';
import { type Diagnosis, diagnose } from '../../agents/clis/doctor.js';
import { agentChain, CLI_SPECS } from '../../agents/registry.js';
import { STORE_LIMIT_BYTES } from '../../engine/evidence/checkpoints/store-limit.js';
import { findRoot } from '../../job/find.js';
import { JOBS_DIR, privateDirOf } from '../../job/private-dir.js';
import type { Settings } from '../../job/settings/setting-table.js';
import { INLINE_AGENTS, inlineAgentIn, resolveSettings } from '../../job/settings/settings.js';
import type { LiveResult } from '../../run/live-check.js';
import { sizeOf } from '../../system/files.js';
import { commitObstacle, lockObstacle, versionObstacle } from '../../system/git/health.js';
import { Repository } from '../../system/git/repository.js';
import { displayPath } from '../../system/paths.js';
import { findProgram, shellQuote } from '../../system/process/shell.js';
import { formatSize } from '../../system/text.js';
import { formatUse } from '../../views/figures.js';
import { bad, dim, good, type Line, type Lines, print, printJson } from '../../views/style.js';
import type { Context, Handler } from '../context.js';
import { agrees } from '../dialogs/ask.js';
import { settingsIn } from '../setting-flags.js';
import { abortOnSignals } from '../signals.js';

const LOGINS = {
  yes: 'has credentials (not tried)',
  no: 'not logged in',
  unknown: 'cannot tell whether it is logged in',
};

interface Options {
  json?: boolean;
  live?: boolean;
  yes?: boolean;
  agent?: string;
}

function agentLines({ name, installed, version, testedVersion, login, fix }: Diagnosis): Lines {
  const advice = !!fix && `    ${fix}`;
  if (!installed) return [dim(`· ${name.padEnd(9)}not installed`), advice];
  const against = version === testedVersion ? 'the tested version' : `tested with ${testedVersion}`;
  const facts = `${name.padEnd(9)}${version ?? 'unknown version'} (${against}) · ${LOGINS[login]}`;
  return [fix ? bad(`✗ ${facts}`) : good(`✓ ${facts}`), advice];
}

const isAble = ({ canEdit, canRun, canCommit }: LiveResult): boolean => canEdit && canRun && canCommit;

function liveLine(result: LiveResult): Line {
  const shown = Object.entries({ edit: result.canEdit, 'run a command': result.canRun, commit: result.canCommit });
  const text = `${result.agent}: ${shown.map(([what, can]) => `${can ? '✓' : '✗'} ${what}`).join('  ')} · ${formatUse(result.spend)}`;
  return { text, tone: isAble(result) ? 'good' : 'bad' };
}

async function tryAll(
  agents: readonly string[],
  project: { root: string; settings: Settings },
  { yes }: Options,
  context: Context,
): Promise<LiveResult[]> {
  console.error(
    `The live test spends one small turn of each of these, which costs money or allowance: ${agents.join(', ') || 'none is ready'}.`,
  );
  if (!(await agrees('Go on?', yes, context))) return [];
  const [{ tryLive }, signal] = [await import('../../run/live-check.js'), abortOnSignals()];
  const results: LiveResult[] = [];
  for (const agent of agents) if (!signal.aborted) results.push(await tryLive(agent, project, signal));
  return results;
}

export const doctor: Handler<Options> = async (_args, options, context) => {
  const { cwd } = context;
  const agents = await Promise.all(CLI_SPECS.map(diagnose));
  const faults = findProgram('bash') ? [] : ['bash is not on PATH. Install it.'];
  const root = findRoot(cwd);
  const repository = Repository.around(root);
  const obstacle =
    (await versionObstacle()) ??
    (repository && ((await commitObstacle(repository)) ?? (await lockObstacle(repository))));
  if (obstacle) faults.push(`${obstacle.message} ${obstacle.fix}`);
  const dir = privateDirOf(repository);
  const store = {
    dir,
    bytes: sizeOf(join(dir, JOBS_DIR)),
    limit: STORE_LIMIT_BYTES,
    copiesBytes: sizeOf(join(dir, 'copies')),
  };
  const settings = resolveSettings({ root, flags: settingsIn(options) });
  const named = Object.keys(settings.agents)
    .flatMap((name) => agentChain(settings, name))
    .map((agent) => ({ name: agent.name, fault: agent.missing(root)?.message }));
  const acp = installedAcpAgents();
  // An agent that the settings define replaces the built-in CLI of the same name.
  const usual = agents.filter(({ name }) => !Object.hasOwn(settings.agents, name));
  for (const agent of agentChain(settings)) {
    const [listed, missing] = [usual.find(({ name }) => name === agent.name), agent.missing(root)];
    if (missing && !listed) faults.push(`${missing.message} ${missing.fix}`);
    else if (listed?.fix)
      faults.push(`${agent.name}, which your settings choose, is not ready. Fix it, or choose another with --agent.`);
  }
  const ready = [...usual.filter(({ fix }) => !fix), ...named.filter(({ fault }) => !fault)].map(({ name }) => name);
  const inline = Object.entries(INLINE_AGENTS).flatMap(([name, setting]) => (settings[setting] ? name : []));
  const wanted = options.agent?.split(',') ?? [
    ...new Set(inlineAgentIn(settingsIn(options)) ? inline : [...ready, ...inline]),
  ];
  const live = options.live ? await tryAll(wanted, { root, settings }, options, context) : undefined;
  for (const result of live ?? [])
    if (!isAble(result)) faults.push(`${result.agent} did not pass the live test. ${result.fault ?? ''}`.trim());
  if (options.json) printJson({ agents, named, acp, live, faults, checkpoints: store });
  else
    print(
      agents.map(agentLines),
      named.map(({ name, fault }) =>
        fault ? bad(`✗ ${name.padEnd(8)} ${fault}`) : good(`✓ ${name.padEnd(8)} is named in your settings`),
      ),
      acp.length > 0 && ['', `For --agent-acp: ${acp.map(shellQuote).join(', ')}`],
      live && ['', live.map(liveLine)],
      '',
      `Checkpoints take ${formatSize(store.bytes)} of at most ${formatSize(store.limit)}, in ${displayPath(cwd, dir)}`,
      store.copiesBytes > 0 &&
        `Copies of your files take ${formatSize(store.copiesBytes)} there, until you remove them.`,
      '',
      faults.length > 0 ? faults.map(bad) : 'Ready to run.',
    );
  return faults.length > 0 ? 3 : 0;
};
