import { requireInstalled } from '../agents/registry.js';
import { requireBranchable, usesWorktree } from '../branches/job-branch.js';
import { requirePullRequestTools } from '../branches/pull-request.js';
import type { Run } from '../engine/run.js';
import { requireConfinement } from '../engine/turn/confine.js';
import { appliesTo, traitsOf } from '../job/kinds.js';
import { keyOf, SETTING_ENTRIES } from '../job/settings/setting-table.js';
import type { Mode } from '../modes/mode.js';
import { UserError } from '../system/errors.js';
import { IDENTITY_FIX } from '../system/git/repository.js';
import { checkJob } from './check.js';

/** Refuses a run that could only waste calls. Resolves to the warnings. */
export async function preflight(run: Run, mode: Mode): Promise<string[]> {
  const { job, settings, workspace } = run;
  const findings = await checkJob(job, settings);
  const error = findings.find(({ level }) => level === 'error');
  if (error) throw new UserError(error.message, error.fix);
  const warnings = [...findings.map(({ message }) => message), ...idleFlags(run)];
  requireInstalled(mode.agents(job, settings), job.root, settings);
  await requireConfinement(run);
  if (mode.access === 'read-only') return warnings;

  await requireBranchable(run);
  if (settings.pr) await requirePullRequestTools(run);
  const inWorktrees = usesWorktree(run) || (appliesTo(job.kind, 'parallel') && settings.parallel > 1);
  if (inWorktrees && Object.keys((await run.tree()).loose).length > 0)
    warnings.push('Worktrees start from the last commit, without your uncommitted files.');
  if (!traitsOf(job).hasGates && !inWorktrees && !settings.pr && !settings.branch) return warnings;
  if (!workspace.repository) return [...warnings, 'This is not a git repository, so the work will not be committed.'];
  if (await workspace.repository.hasIdentity()) return warnings;
  throw new UserError('Git has no identity here, so nothing could be committed.', IDENTITY_FIX, 3);
}

/** Only flags: a settings file speaks for jobs of every kind. */
function idleFlags({ job, flags }: Run): string[] {
  return SETTING_ENTRIES.flatMap(([name]) =>
    keyOf(name) in flags && !appliesTo(job.kind, name) ? `--${keyOf(name)} has no effect on this kind of job.` : [],
  );
}
