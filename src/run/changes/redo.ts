import { relative } from 'node:path';
import { countTasks, parseChecklist, readChecklist } from '../../job/checklist.js';
import { redoDetails, withMarks } from '../../job/checklist-changes.js';
import type { Job, JobPlace } from '../../job/job.js';
import { PHASE_REDO, type Redo } from '../../job/journal/events.js';
import type { JobState } from '../../job/journal/state.js';
import { numberedTasks, phaseNamedBy, requirePhase, requireTask } from '../../job/tasks.js';
import { untickInPlan } from '../../scaffold/plan-boxes.js';
import { UserError } from '../../system/errors.js';
import { readTextIfPresent } from '../../system/files.js';
import { idOf, tipOf } from '../../system/git/branches.js';
import { isAncestor } from '../../system/git/history.js';
import { Repository } from '../../system/git/repository.js';
import { hasContentOf } from '../../system/git/same-content.js';
import { shellQuote } from '../../system/process/shell.js';
import { clip, oneLine, printable } from '../../system/text.js';
import { changeJobFiles } from './finish.js';
import { requirePerson, withIdleJob } from './idle-job.js';

const LONGEST_NOTE = 20_000;

/** After a squash or a rebase, git no longer knows that the base has the branch's work, so more work would conflict. */
async function requireMergeable(job: Job, { branch }: JobState): Promise<void> {
  const repository = Repository.around(job.root);
  const own = repository && branch && (await tipOf(repository, branch.name));
  if (!repository || !own || !branch.base) return;
  for (const base of [branch.base, `origin/${branch.base}`]) {
    const tip = await idOf(repository, base);
    if (tip && !(await isAncestor(repository, own, tip)) && (await hasContentOf(repository, own, tip)))
      throw new UserError(
        `${branch.name} was squashed or rebased into ${base}, so more work on it would not merge.`,
        `With ${branch.name} checked out, run \`git merge ${shellQuote(base)}\`. Then switch back, and redo.`,
      );
  }
}

/**
 * Opens a task or a phase again, with no revert. `what` is a phase's name, or a task's number or a unique part of its
 * text. The note becomes part of the task, so the builder reads it and the reviewer checks it.
 */
export function redoWork(place: JobPlace, what: string, given = ''): Promise<Redo> {
  requirePerson('have work done again');
  const note = printable(given).trim();
  if (!note) throw new UserError('The agent needs to know what to do differently.', 'Say it with --note "TEXT".');
  if (note.length > LONGEST_NOTE)
    throw new UserError(
      `The note has ${note.length} characters.`,
      `Keep it under ${LONGEST_NOTE}, and name a file for the rest.`,
    );
  return withIdleJob(place, async ({ job, state, recorder }) => {
    if (job.phases.length === 0)
      throw new UserError(`${job.name} has no tasks to do again.`, 'Ask for the change with `ralphss say`.');
    await requireMergeable(job, state);
    const whole = phaseNamedBy(job, what);
    const named = whole ? undefined : requireTask(job, what, true);
    const phase = whole ?? requirePhase(job, named?.phase ?? '');
    const redo = { phase: phase.name, task: named?.text, note };
    const text = readTextIfPresent(phase.checklist) ?? '';
    const tasks = parseChecklist(text);
    const first = numberedTasks(job).findIndex((one) => one.phase === phase.name) + 1;
    const task = tasks.at(named ? named.number - first : -1);
    if (!task || !tasks.some(({ done }) => done))
      throw new UserError(`${phase.name} has done no task yet.`, 'To guide the agent, use `ralphss say`.');
    // The same command again, as after a kill, must not add a second task.
    if (!task.done && task.block.endsWith(redoDetails(note))) return redo;
    const lines = withMarks(text, named ? [[task, 'open']] : []).split('\n');
    // One new task stands for a whole phase, since each open task is a paid call.
    const heading = named ? [] : [`- [ ] ${PHASE_REDO} ${clip(oneLine(note), 80)}`];
    lines.splice(task.line + task.block.split('\n').length, 0, ...heading, redoDetails(note));
    if (named) await untickInPlan(job, phase.name, [named.text]);
    const files = { [relative(job.dir, phase.checklist)]: lines.join('\n') };
    changeJobFiles(job, recorder, files, { reopened: [phase.name], redo });
    recorder.emit({ type: 'tasks', phase: phase.name, ...countTasks(readChecklist(phase.checklist)) });
    return redo;
  });
}
