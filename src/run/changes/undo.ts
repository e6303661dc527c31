import { waitingCommits } from '../../checkouts/users-branch.js';
import type { RecordedJob } from '../../checkouts/worktrees.js';
import { describeOperation } from '../../engine/evidence/git-obstacles.js';
import type { Job, JobPlace } from '../../job/job.js';
import type { Undo } from '../../job/journal/events.js';
import { JobState } from '../../job/journal/state.js';
import { numberedTasks, requirePhase } from '../../job/tasks.js';
import { UserError } from '../../system/errors.js';
import { advance, currentBranch, hasBranch, requireId, tipOf } from '../../system/git/branches.js';
import { stage } from '../../system/git/entries.js';
import { operationIn } from '../../system/git/health.js';
import { type Commit, formatCommit, log } from '../../system/git/history.js';
import { Repository } from '../../system/git/repository.js';
import { commitOnTop, commitsIn, reverseOf } from '../../system/git/revert.js';
import { hasContentOf } from '../../system/git/same-content.js';
import { inDependencyOrder } from '../../system/order.js';
import { listSome } from '../../system/text.js';
import { finishUndo } from './finish.js';
import { requirePerson, withIdleJob } from './idle-job.js';

export interface UndoRequest {
  /** With no phase, the last task is undone. */
  phase?: string;
  note?: string;
  /** Is shown what would be undone. If it returns false, nothing changes. */
  confirm?(undo: Undo): boolean | Promise<boolean>;
}

/** Takes work back with revert commits. Resolves to what was done. */
export async function undoWork(place: JobPlace, { phase, note, confirm }: UndoRequest): Promise<Undo | undefined> {
  requirePerson('undo work');
  const killed = JobState.read(place.dir).ledger.pendingUndo;
  const undoIn = async ({ job, state, recorder }: RecordedJob): Promise<Undo | undefined> => {
    // The same command again after a kill must not take back one more task.
    const finished = state.ledger.undos.at(-1);
    if (killed && finished?.from === killed.from && (phase ?? killed.phase) === killed.phase) return finished;
    const work = chooseWork(job, state, phase);
    // The last task can be a redo, which is newer than the phases that depend on its phase.
    const older = work.isWhole ? [] : state.ledger.done.flatMap(({ commits }) => commits.map(({ sha }) => sha));
    const builtOnIt = dependantsOf(job, work.phase).filter((name) =>
      state.phase(name).commits.some(({ sha }) => !older.includes(sha)),
    );
    const undo = await withReverts(job, state, { ...work, builtOnIt, note: note?.trim() || undefined });
    if (confirm && !(await confirm(undo))) return undefined;
    recorder.emit({ type: 'undo', stage: 'begun', ...undo });
    const refusal = await finishUndo(job, recorder, undo);
    if (refusal) throw inTheWay(refusal);
    return undo;
  };
  return withIdleJob(place, undoIn, true);
}

/** The phases that depend on a phase, directly or through other phases. */
function dependantsOf({ phases }: Job, phase: string): string[] {
  const found = new Set([phase]);
  for (const { name, dependsOn } of inDependencyOrder(phases))
    if (dependsOn.some((one) => found.has(one))) found.add(name);
  return [...found].slice(1);
}

export function builtOnWarning({ builtOnIt = [] }: Undo): string | undefined {
  if (builtOnIt.length === 0) return undefined;
  return `Later work was built on it, and may break: ${listSome(builtOnIt)}. That work stays, and is unverified until the next run has proven it again.`;
}

function chooseWork(job: Job, state: JobState, wanted: string | undefined): Omit<Undo, 'reverts'> {
  if (job.phases.length === 0)
    throw new UserError(`${job.name} has no tasks to take back.`, 'For a job without a plan, use `git revert`.');
  const { done } = state.ledger;
  if (wanted === undefined) {
    const last = done.at(-1);
    if (!last) throw new UserError(`${job.name} has done no task that can be taken back.`, 'See `ralphss status`.');
    return { ...last, isWhole: false };
  }
  const phase = state.phases.get(wanted)?.commits.length ? wanted : requirePhase(job, wanted).name;
  const tasks = done.flatMap((work) => (work.phase === phase ? work.tasks : []));
  const commits = state.phase(phase).commits.filter(({ sha }) => !state.ledger.yours.has(sha));
  if (tasks.length + commits.length === 0)
    throw new UserError(`${phase} has no work to take back.`, 'See `ralphss status`.');
  return { phase, isWhole: true, tasks, commits };
}

const inTheWay = (refusal: string): UserError =>
  new UserError(
    `Nothing was undone, because git refused:\n${refusal}`,
    'Commit or move your own changes to those files, and try again.',
  );

/** The branch to revert on: the user's for work that has landed, and the job's for work that still waits. */
async function landingSide(
  repository: Repository,
  { landing }: JobState,
  commits: readonly Commit[],
): Promise<string | undefined> {
  const waiting = landing ? await waitingCommits(repository, landing) : [];
  return waiting.some(({ sha }) => commits.some((commit) => commit.sha === sha)) ? landing?.from : landing?.onto;
}

/** Makes the revert commits on no branch, so that a conflict leaves nothing behind. */
async function withReverts(job: Job, state: JobState, work: Omit<Undo, 'reverts'>): Promise<Undo> {
  const repository = Repository.around(job.root);

  if (work.commits.length === 0 && state.phase(work.phase).changed && (!repository || state.hasUncommittedWork))
    throw new UserError(
      'That work is in no commit, so there is nothing to revert.',
      '`ralphss diff` shows it. Take it out, and untick it in fix_plan.md.',
    );
  if (!repository || work.commits.length === 0) return { ...work, reverts: [] };
  const operation = await operationIn(repository, false);
  if (operation) throw new UserError(`${describeOperation(operation).what}.`, 'Finish that first.');

  const base = state.branch?.base !== state.branch?.name && state.branch?.base;
  const baseTip = base && (await tipOf(repository, base));
  const ends = [work.commits.at(-1), state.lastCommit].flatMap((commit) => commit?.sha ?? []);
  for (const end of ends)
    if (baseTip && (state.mergedInto || (await hasContentOf(repository, end, baseTip))))
      throw new UserError(
        `Nothing was undone, because that work is merged into ${base}.`,
        `Take it out of ${base} with \`git revert\`, or have it changed with \`ralphss redo\`.`,
      );

  const own =
    state.worktrees.get(work.phase)?.branch ??
    (await landingSide(repository, state, work.commits)) ??
    state.branch?.name;
  const branch = own && (await hasBranch(repository, own)) ? own : await currentBranch(repository);
  const from = await requireId(repository, branch ? `refs/heads/${branch}` : 'HEAD');
  const commits = await commitsIn(repository, from, work.commits);
  const gone = work.commits.filter(({ sha }) => !commits.some((commit) => commit.sha === sha));
  if (gone.length > 0)
    throw new UserError(
      `Nothing was undone, because ${branch ?? 'HEAD'} does not have ${listSome(gone.map(formatCommit))}.`,
      'Switch to the branch that has it. After a rebase or a squash, use `git revert`, and untick the task in fix_plan.md.',
    );
  const reverts: Commit[] = [];
  for (const commit of commits) {
    const tip = reverts.at(-1)?.sha ?? from;
    const { entries, conflicts } = await reverseOf(repository, commit, tip);
    if (conflicts.length > 0) {
      const task = numberedTasks(job).find(({ phase, text }) => phase === work.phase && text === work.tasks[0]);
      const what = (!work.isWhole && task?.number) || work.phase;
      const paths = conflicts.map(({ path }) => path);
      const since = (await log(repository, `${commit.sha}..${from}`)).filter(({ changes }) =>
        changes.some(({ path }) => paths.includes(path)),
      );
      throw new UserError(
        `Nothing was undone. Reverting ${formatCommit(commit)} conflicts in ${listSome(paths)}, which changed again in ${listSome(since.map(formatCommit), 3)}.`,
        `Have it changed on top of that later work, with \`ralphss redo ${what} --note "WHAT TO CHANGE"\`.`,
      );
    }
    if (entries.size === 0) continue;
    const subject = `Revert "${commit.subject}"`;
    const message = [subject, `This reverts commit ${commit.sha}.`, work.note].filter(Boolean).join('\n\n');
    const sha = await commitOnTop(repository, tip, {
      message,
      edit: (index) => stage(index, entries),
      isForBranch: true,
    });
    reverts.push({ subject, sha });
  }
  const refusal = await advance(repository, { branch, from, to: reverts.at(-1)?.sha ?? from }, true);
  if (refusal) throw inTheWay(refusal);
  return { ...work, reverts, from, branch };
}
