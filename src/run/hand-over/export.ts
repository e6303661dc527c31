import { basename, dirname, join } from 'node:path';
import fs from 'fs-extra';
import { API, API_PACKAGES } from '../../agents/api/api.js';
import { OWN_KEY } from '../../agents/api/keys.js';
import { agentChain, CLI_SPECS } from '../../agents/registry.js';
import type { Job } from '../../job/job.js';
import { JobState } from '../../job/journal/state.js';
import type { WrittenSettings } from '../../job/settings/setting-table.js';
import { flagWords, resolveSettings, settingLayers, settingsWhere } from '../../job/settings/settings.js';
import { flagsToday } from '../../job/settings-today.js';
import { nightWorkflow, verifyWorkflow } from '../../scaffold/workflow.js';
import { Screen } from '../../screen/screen.js';
import { UserError } from '../../system/errors.js';
import { writeAtomic } from '../../system/files.js';
import { originsDefaultBranch } from '../../system/git/branches.js';
import { Repository } from '../../system/git/repository.js';
import { packagePath, userConfigFile } from '../../system/paths.js';
import { capture } from '../../system/process/process.js';
import { refKeyOf } from './packed-job.js';
import { travellingBranch } from './push.js';

export interface ExportOptions {
  verifyOnly?: boolean;
  runsOn?: string;
  secrets?: string[];
  flags: WrittenSettings;
}

export interface Exported {
  workflow: string;
  archive: string;
  secrets: string[];
  hasBudget: boolean;
}

const ARCHIVE = '.github/ralphss.tgz';
/** The parts of the package that a workflow's commands load. */
const PACKED = ['package.json', 'dist/cli', 'dist/agents/clis/claude-hook.js', 'probes', 'templates'];
const AGENTS: Record<string, [npm: string, secret: string]> = {
  ...Object.fromEntries(
    CLI_SPECS.map((cli) => [cli.name, [`${cli.npmPackage}@${cli.testedVersion}`, cli.keyVariable]]),
  ),
  [API]: [API_PACKAGES, OWN_KEY],
};
/** These settings go into the workflow, so that CI keeps the agent and budget from the user's settings file. */
const SENT_SETTINGS = ['agent', 'model', 'max-cost', 'max-tokens', 'max-time'];

/** Writes a job's workflow, with an archive of this installation of ralphss, which no registry has. */
export async function exportJob(
  job: Job,
  { verifyOnly, runsOn = 'ubuntu-latest', secrets: named = [], flags }: ExportOptions,
): Promise<Exported> {
  const repository = Repository.around(job.root);
  if (!repository) throw new UserError('A workflow needs a git repository.', 'Run `git init`, and add a remote.');
  if (job.phases.length === 0)
    throw new UserError(`${job.name} has no phases.`, 'Only a job that is made from a plan can be exported.');
  const odd = [
    ...named.filter((name) => !/^(?!GITHUB_|TOKEN$)[A-Z_]\w*$/i.test(name)),
    ...(/^[\w., -]+$/.test(runsOn) ? [] : [runsOn]),
  ];
  if (odd.length > 0)
    throw new UserError(`"${odd[0]}" cannot be the name of a secret or a runner.`, 'Use letters, digits and _.');
  if (flags.notify || (await Screen.around(job.root).secretsIn(JSON.stringify(flags))).length > 0)
    throw new UserError(
      'A workflow is committed, so it takes no --notify and no flag with a secret in it.',
      'Use --secret NAME, and a variable of that name.',
    );
  const isSent = (key: string): boolean => !verifyOnly && SENT_SETTINGS.includes(key);
  const sources = {
    root: job.root,
    flags: { ...settingsWhere(flagsToday(job, flags), isSent), ...flags },
    job: job.settings,
  };
  const [settings, layers] = [resolveSettings(sources), settingLayers(sources)];
  const sent = SENT_SETTINGS.filter(isSent).flatMap((key) => {
    const { source = '', values = {} } = layers.find((layer) => key in layer.values) ?? {};
    return source === userConfigFile() || source.startsWith('$') ? [[key, values[key]]] : [];
  });
  const chains = [...job.phases.map(({ agent }) => agent), undefined, settings.review].map((own) =>
    agentChain(settings, typeof own === 'string' ? own : undefined),
  );
  const kinds = [...new Set(chains.flat().map(({ name }) => settings.agents[name]?.cli ?? name))].filter((name) =>
    Object.hasOwn(AGENTS, name),
  );
  const usualSecrets = [...new Set(kinds.flatMap((name) => AGENTS[name]?.[1] ?? []))];
  const agentSecrets = named.length > 0 ? named : usualSecrets;
  const secrets = verifyOnly ? [] : agentSecrets;
  // `push` moves a job that worked on the default branch to a new branch, and the workflow must use that branch.
  const branch = await travellingBranch(
    repository,
    job,
    JobState.read(job.dir),
    await originsDefaultBranch(repository),
  );
  const text = (verifyOnly ? verifyWorkflow : nightWorkflow)({
    job,
    branch,
    runsOn: runsOn.split(/ *, */),
    archive: ARCHIVE,
    packages: Object.fromEntries(kinds.map((name) => [name, AGENTS[name]?.[0] ?? ''])),
    needsSandbox: settings.sandbox || CLI_SPECS.some((cli) => cli.usesBubblewrap && kinds.includes(cli.name)),
    secrets,
    setup: settings.setup,
    flags: flagWords({ ...Object.fromEntries(sent), ...sources.flags }),
  });

  const archive = join(repository.top, ARCHIVE);
  const name = `ralphss-${verifyOnly ? 'verify-' : ''}${refKeyOf(job.name)}.yml`;
  const workflow = join(repository.top, '.github/workflows', name);
  fs.ensureDirSync(dirname(workflow));
  // The name is relative because GNU tar takes `C:` for a host. COPYFILE_DISABLE stops macOS adding `._` files.
  const args = ['-czf', basename(archive), '-C', packagePath(), ...PACKED];
  const packed = await capture({ command: 'tar', args, cwd: dirname(archive), env: { COPYFILE_DISABLE: '1' } });
  const why = packed.startError ?? packed.stderr;
  if (packed.exitCode !== 0)
    throw new UserError(`tar could not pack ralphss: ${why}`, 'Fix that, then export again.', 3);
  writeAtomic(workflow, text);
  return { workflow, archive, secrets, hasBudget: Boolean(settings.maxCost || settings.maxTokens || settings.maxTime) };
}
