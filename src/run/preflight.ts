import { join } from 'node:path';
import { requireInstalled } from '../agents/registry.js';
import { hasNamedBranch, type Placement, reasonToStay, requireBranchable } from '../checkouts/placement.js';
import { requirePullRequestTools } from '../checkouts/pull-request.js';
import { filesWhere, type LooseFile, NAMED_ONLY } from '../engine/evidence/checkpoints/checkpoint.js';
import { KEEP_LIMITS } from '../engine/evidence/checkpoints/read-files.js';
import { gitObstacle, wrongBranchObstacle } from '../engine/evidence/git-obstacles.js';
import { FOLDER_LIMITS } from '../engine/evidence/scope.js';
import type { Workspace } from '../engine/evidence/workspace.js';
import { requireConfinement } from '../engine/turn/confine.js';
import type { Job } from '../job/job.js';
import type { Part } from '../job/journal/events.js';
import { appliesTo, traitsOf } from '../job/kinds.js';
import { GUIDE_FILES } from '../job/layout.js';
import { isLegacyJob } from '../job/legacy.js';
import { changedPlanOf } from '../job/overview.js';
import { isPhaseDone } from '../job/phase-standing.js';
import { keyOf, SETTING_ENTRIES } from '../job/settings/setting-table.js';
import { requirePhase } from '../job/tasks.js';
import type { Mode } from '../modes/mode.js';
import { parsePlan } from '../plan/parse.js';
import { isRough, recordOfJob, UNREAD_FIX } from '../scaffold/readings.js';
import { UserError } from '../system/errors.js';
import { isRebuildable } from '../system/file-kinds.js';
import { readTextIfPresent } from '../system/files.js';
import { commitObstacle, type Obstacle } from '../system/git/health.js';
import { Repository } from '../system/git/repository.js';
import { repairWorktree } from '../system/git/worktrees.js';
import { formatSize, listSome } from '../system/text.js';
import { checkJob } from './check.js';
import type { Run } from './run.js';

/** Refuses a run that could only waste calls. Resolves to the warnings. */
export async function preflight(run: Run, mode: Mode, placement: Placement): Promise<string[]> {
  const { job, settings } = run;
  const findings = await checkJob(job, settings);
  const error = findings.find(({ level }) => level === 'error');
  if (error) throw new UserError(error.message, error.fix);
  const warnings = [...findings.map(({ message }) => message), ...unusedFlagWarnings(run), ...planWarnings(run)];
  requireInstalled(mode.agents(job, settings), job.root, settings);
  await requireConfinement(run);
  return mode.access === 'read-only' ? warnings : [...warnings, ...(await gitPreflight(run, placement))];
}

export function refuse(obstacle: Obstacle | undefined): void {
  if (obstacle) throw new UserError(obstacle.message, obstacle.fix, 3);
}

async function gitPreflight(run: Run, placement: Placement): Promise<string[]> {
  const { job, settings, workspace, state } = run;
  const { repository } = workspace;
  const isNamed = hasNamedBranch(run, placement);
  const inWorktrees = placement !== 'in-place' || (appliesTo(job.kind, 'parallel') && settings.parallel > 1);
  if (!settings.commit && (inWorktrees || settings.pr))
    throw new UserError(
      '--no-commit cannot go with worktrees or --pr, which hand work over as commits.',
      'Leave one of them out.',
    );
  await requireBranchable(run, placement);
  if (settings.pr) await requirePullRequestTools(run);
  if (repository) for (const { dir } of state.worktrees.values()) await repairWorktree(repository, dir);

  // After a crash, only settling the open turns shows whether a half-done rebase is the agent's or the user's.
  const isInCheckout = placement === 'in-place' || (placement === 'lands' && isNamed) || state.turnCount === 0;
  if (isInCheckout && state.openTurns.size === 0) refuse(await gitObstacle(run));
  if (!isNamed && placement === 'in-place') refuse(await wrongBranchObstacle(workspace, state.lastCommit));
  const warnings = placement === 'in-place' ? await checkpointWarnings(workspace, inWorktrees) : [];
  const mayLeave =
    traitsOf(job).hasGates && !isLegacyJob(job.dir) && state.turnCount === 0 && settings.worktree !== false;
  const reason = placement === 'in-place' && mayLeave && reasonToStay(run);
  if (reason) warnings.push(`The job works in your checkout, because ${reason}.`);
  if (!traitsOf(job).hasGates && !isNamed) return warnings;
  if (!repository) return [...warnings, notCommitted(job.root)];
  if (settings.commit) refuse(await commitObstacle(repository));
  return warnings;
}

function notCommitted(root: string): string {
  const outer = Repository.around(root);
  return outer
    ? `The repository in ${outer.top} ignores this folder, so the work will not be committed. Run \`git init\` here, or stop ignoring it.`
    : 'This is not a git repository, so the work will not be committed.';
}

async function checkpointWarnings(workspace: Workspace, inWorktrees: boolean): Promise<string[]> {
  const checkpoint = await workspace.current();
  const isUsers = ({ owner, isIgnored }: LooseFile): boolean => owner === 'user' && !isIgnored;
  if (inWorktrees)
    return filesWhere(checkpoint, isUsers).length > 0
      ? ['Worktrees start from the last commit, without your uncommitted files.']
      : [];
  const unkept = filesWhere(
    checkpoint,
    ({ now, owner }, path) =>
      owner === 'user' &&
      (now?.mode === NAMED_ONLY.unkept || now?.mode === NAMED_ONLY.folder) &&
      !isRebuildable(workspace.top, path),
  ).map(([path]) => path);
  if (unkept.length === 0) return [];
  const { file, ignoredFile, inAll } = KEEP_LIMITS;
  const limits = `${formatSize(file)} a file, ${formatSize(ignoredFile)} if git ignores it, ${formatSize(FOLDER_LIMITS.bytes)} or ${FOLDER_LIMITS.files} files an ignored folder, and ${formatSize(inAll)} in all`;
  return [
    `These files of yours cannot be read or are past the size limit (${limits}), so they cannot be brought back if the agent destroys them: ${listSome(unkept, 20)}.`,
  ];
}

/** Warns of flags that have no effect. Settings files are not checked, because they serve jobs of every kind. */
function unusedFlagWarnings({ job, flags }: Run): string[] {
  return SETTING_ENTRIES.flatMap(([name]) =>
    keyOf(name) in flags && !appliesTo(job.kind, name) ? `--${keyOf(name)} has no effect on this kind of job.` : [],
  );
}

function planWarnings({ job, state, part }: Run): string[] {
  const { dependsOn = [] } = job.phases.find(({ name }) => name === part.phase) ?? {};
  const missing = job.phases.filter((phase) => dependsOn.includes(phase.name) && !isPhaseDone(phase, state));
  const warnings = missing.map(({ name }) => `${part.phase} depends on ${name}, which is not done.`);
  const changed = changedPlanOf(job);
  const stale = 'has changed since this job was made, and the job has the old text. Add --update to use the new text.';
  return changed ? [`${changed} ${stale}`, ...warnings] : warnings;
}

const TASK_LIST = /^(tasks|to-?do|steps|checklist)\W*$/i;

/**
 * Returns a warning for a job whose plan no model could read. The run is refused if the reading had to guess that a section
 * is work, since that section may hold rejected work. Work that the reading missed is found by the last review.
 */
export function requireSafeReading(job: Job): string | undefined {
  if (!isRough(recordOfJob(job))) return undefined;
  const { sections, doubts } = parsePlan(readTextIfPresent(join(job.dir, GUIDE_FILES.spec)) ?? '');
  const guessed = sections
    .filter(
      ({ role, title, line }) => role === 'task' && !TASK_LIST.test(title) && doubts.some((one) => one.line === line),
    )
    .map(({ title }) => `"${title}"`);
  if (guessed.length === 0)
    return 'No model could read the plan, so its tasks and gates come from its structure alone.';
  throw new UserError(
    `No work was begun. No model could read the plan, and its structure does not say whether these sections are work: ${listSome(guessed)}.`,
    UNREAD_FIX,
    3,
  );
}

/** Validates `--phase` and `--until`, and turns a phase's title into its name. */
export function requirePart(job: Job, { phase, until }: Part = {}): Part {
  if (phase !== undefined && until !== undefined)
    throw new UserError('--phase and --until cannot go together.', 'Give one of them.');
  const named = (wanted: string | undefined): string | undefined =>
    wanted === undefined ? undefined : requirePhase(job, wanted).name;
  return { phase: named(phase), until: named(until) };
}
