import { join } from 'node:path';
import { type Diagnosis, diagnose } from '../../agents/clis/doctor.js';
import { agentChain, CLI_SPECS } from '../../agents/registry.js';
import { STORE_LIMIT_BYTES } from '../../engine/evidence/checkpoints/store-limit.js';
import { findRoot } from '../../job/find.js';
import { JOBS_DIR, privateDirOf } from '../../job/private-dir.js';
import { resolveSettings } from '../../job/settings/settings.js';
import { sizeOf } from '../../system/files.js';
import { commitObstacle, lockObstacle, versionObstacle } from '../../system/git/health.js';
import { Repository } from '../../system/git/repository.js';
import { displayPath } from '../../system/paths.js';
import { findProgram } from '../../system/process/shell.js';
import { formatSize } from '../../system/text.js';
import { type Line, print, printJson } from '../../views/style.js';
import type { Handler } from '../context.js';

const LOGINS = {
  yes: 'has credentials (not tried)',
  no: 'not logged in',
  unknown: 'cannot tell whether it is logged in',
};

function agentLines({ name, installed, version, testedVersion, login, fix }: Diagnosis): Line[] {
  const against = version === testedVersion ? 'the tested version' : `tested with ${testedVersion}`;
  const facts = installed ? `${version ?? 'unknown version'} (${against}) · ${LOGINS[login]}` : 'not installed';
  const [mark, tone] = !installed ? (['·', 'dim'] as const) : fix ? (['✗', 'bad'] as const) : (['✓', 'good'] as const);
  return [{ text: `${mark} ${name.padEnd(9)}${facts}`, tone }, ...(fix ? [{ text: `    ${fix}` }] : [])];
}

const doctor: Handler<{ json?: boolean }> = async (_args, { json }, { cwd }) => {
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
  for (const agent of agentChain(resolveSettings({ root }))) {
    const [listed, missing] = [agents.find(({ name }) => name === agent.name), agent.missing(cwd)];
    if (missing && !listed) faults.push(`${missing.message} ${missing.fix}`);
    else if (listed?.fix)
      faults.push(`${agent.name}, which your settings choose, is not ready. Fix it, or choose another with --agent.`);
  }
  if (json) printJson({ agents, faults, checkpoints: store });
  else
    print([
      ...agents.flatMap(agentLines),
      '',
      `Checkpoints take ${formatSize(store.bytes)} of at most ${formatSize(store.limit)}, in ${displayPath(cwd, dir)}`,
      ...(store.copiesBytes > 0
        ? [`Copies of your files take ${formatSize(store.copiesBytes)} there, until you remove them.`]
        : []),
      '',
      ...(faults.length > 0 ? faults.map((text): Line => ({ text, tone: 'bad' })) : ['Ready to run.']),
    ]);
  return faults.length > 0 ? 3 : 0;
};

export default doctor;
