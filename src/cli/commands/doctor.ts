import { type Diagnosis, diagnose } from '../../agents/clis/doctor.js';
import { agentChain, CLI_SPECS } from '../../agents/registry.js';
import { findRoot } from '../../job/find.js';
import { resolveSettings } from '../../job/settings/settings.js';
import { IDENTITY_FIX, Repository } from '../../system/git/repository.js';
import { findProgram } from '../../system/process/shell.js';
import { type Line, print, printJson } from '../../views/style.js';
import type { Handler } from '../program.js';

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
  const faults = ['bash', 'git'].flatMap((program) =>
    findProgram(program) ? [] : `${program} is not on PATH. Install it.`,
  );
  if ((await (await Repository.find(cwd))?.hasIdentity()) === false)
    faults.push(`Git has no identity here. ${IDENTITY_FIX}`);
  for (const agent of agentChain(resolveSettings({ root: findRoot(cwd) }))) {
    const [listed, missing] = [agents.find(({ name }) => name === agent.name), agent.missing(cwd)];
    if (missing && !listed) faults.push(`${missing.message} ${missing.fix}`);
    else if (listed?.fix)
      faults.push(`${agent.name}, which your settings choose, is not ready. Fix it, or choose another with --agent.`);
  }
  if (json) printJson({ agents, faults });
  else
    print([
      ...agents.flatMap(agentLines),
      '',
      ...(faults.length > 0 ? faults.map((text): Line => ({ text, tone: 'bad' })) : ['Ready to run.']),
    ]);
  return faults.length > 0 ? 3 : 0;
};

export default doctor;
