import { basename, join, resolve } from 'node:path';
import { countTasks, parseChecklist } from '../../job/checklist.js';
import { compareChecklists, withMarks, withTasksRestored } from '../../job/checklist-changes.js';
import type { TurnEnd } from '../../job/journal/events.js';
import { appliesTo } from '../../job/kinds.js';
import { setAsideDir } from '../../job/layout.js';
import type { Seal } from '../../job/seal/seal.js';
import { isReadablePrd, withStoriesRestored } from '../../plan/formats/prd.js';
import { readTextIfPresent, writeAtomic } from '../../system/files.js';
import { displayPath } from '../../system/paths.js';
import { listSome } from '../../system/text.js';
import type { StepContext } from '../context.js';

const namesOf = (tasks: readonly { text: string }[]): string =>
  listSome(
    tasks.map(({ text }) => `"${text}"`),
    3,
  );

/** Finds the tasks that a turn ticked, and restores any open tasks that the turn removed. */
export function settleChecklists(run: StepContext, seal: Seal): Pick<TurnEnd, 'ticked' | 'restoredTasks'> {
  const ticked: string[] = [];
  const restoredTasks: string[] = [];
  for (const { name, checklist } of run.job.phases) {
    // Phases in other worktrees tick their checklists at the same time, and those ticks are not this turn's.
    const isOthers = name !== seal.sealed.phase && run.state.phase(name).hasHadWorktree;
    if (isOthers || !seal.hasChanged(checklist)) continue;
    const before = parseChecklist(seal.textOf(checklist) ?? '');
    let text = readTextIfPresent(checklist) ?? '';
    let after = parseChecklist(text);
    // A task is reviewed with the phase whose turn ticked it, so no other phase's turn may tick it.
    const isOwn = name === seal.sealed.phase;
    const change = compareChecklists(before, after, isOwn);
    if (change.overruled.length > 0) {
      text = withMarks(text, change.overruled);
      after = parseChecklist(text);
      writeAtomic(checklist, text);
      const names = namesOf(change.overruled.map(([task]) => task));
      const rule = isOwn
        ? 'Only you can skip a task, or close one that is parked or skipped'
        : `Only you or a turn of ${name} can close its tasks`;
      run.recorder.report(`${rule}, so these marks were put back: ${names}.`);
    }
    if (change.vanished.length > 0) {
      text = withTasksRestored(text, before, change.vanished);
      after = parseChecklist(text);
      writeAtomic(checklist, text);
      const names = namesOf(change.vanished);
      run.recorder.report(`Open tasks vanished from ${displayPath(run.job.dir, checklist)} and are back: ${names}.`);
    }
    ticked.push(...change.ticked.map((task) => task.text));
    restoredTasks.push(...change.vanished.map((task) => task.text));
    run.recorder.emit({ type: 'tasks', phase: name, ...countTasks(after) });
  }
  return { ticked, restoredTasks: [...restoredTasks, ...restoreStories(run, seal)] };
}

/** Returns the path of the PRD if the job uses a PRD as its checklist. */
export function prdFiles(run: StepContext): string[] {
  const { settings, job, workspace } = run;
  return settings.prd && appliesTo(job.kind, 'prd') ? [resolve(workspace.dir, settings.prd)] : [];
}

function restoreStories(run: StepContext, seal: Seal): string[] {
  return prdFiles(run).flatMap((path) => {
    if (!seal.hasChanged(path)) return [];
    const [before, after] = [seal.textOf(path) ?? '', readTextIfPresent(path) ?? ''];
    if (isReadablePrd(before) && !isReadablePrd(after)) {
      // If the next turn had to repair the file, stories could be lost without anyone noticing.
      const savedAs = `${setAsideDir(seal.sealed.turn)}/${basename(path)}`;
      if (after) writeAtomic(join(run.job.dir, savedAs), after);
      seal.putBack(path);
      const what = after ? `left ${run.settings.prd} unreadable (saved as ${savedAs})` : `deleted ${run.settings.prd}`;
      run.recorder.report(`Turn ${seal.sealed.turn} ${what}. It is back as it was before.`);
      return [];
    }
    const fixed = withStoriesRestored(before, after);
    if (!fixed) return [];
    writeAtomic(path, fixed.text);
    run.recorder.report(`Open stories vanished from ${run.settings.prd} and are back: ${listSome(fixed.titles, 3)}.`);
    return fixed.titles;
  });
}
