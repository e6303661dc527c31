import { basename, join, resolve } from 'node:path';
import { compareChecklists, countTasks, parseChecklist, withTasksRestored } from '../../job/checklist.js';
import type { TurnEnd } from '../../job/journal/events.js';
import type { Recorder } from '../../job/journal/recorder.js';
import { appliesTo } from '../../job/kinds.js';
import { setAsideDir } from '../../job/layout.js';
import type { SealStore } from '../../job/seal/seal-store.js';
import { isReadablePrd, withStoriesRestored } from '../../plan/formats/lost-stories.js';
import { readTextIfPresent, writeAtomic } from '../../system/files.js';
import { displayPath } from '../../system/paths.js';
import { listSome, plural } from '../../system/text.js';
import type { Run, TurnFacts, TurnSeal } from '../run.js';

/** Undoes what a turn did to sealed files, and names those that it had edited. With `accept`, edits stay. */
export function restoreSealed(seal: TurnSeal, recorder: Recorder, accept = false): string[] {
  const { turn } = seal.manifest;
  const deleted = seal.restoreDeleted();
  recorder.restoreJournal();
  if (deleted.length > 0) {
    recorder.report(`Turn ${turn} deleted ${plural(deleted.length, 'file')} of the job; all are restored.`);
  }
  const edits = accept ? [] : seal.setAsideEdits();
  // Recorded first, so that a crash from here on cannot lose the report.
  if (edits.length > 0) recorder.emit({ type: 'edits-put-back', turn, edits });
  for (const { path } of edits) seal.putBack(path);
  return edits.map(({ path }) => path);
}

/** `--accept-edits`: brings back the edits that were put back in the latest turn that had any. */
export function acceptEdits(seals: SealStore<TurnFacts>, recorder: Recorder): void {
  const edits = [...recorder.state.setAside.values()];
  const latest = Math.max(...edits.map(({ turn }) => turn));
  const paths = edits.filter((edit) => edit.turn === latest && seals.adopt(edit)).map(({ path }) => path);
  if (paths.length > 0) recorder.emit({ type: 'edits-accepted', paths });
}

/** Finds the tasks that a turn ticked, and brings back the open ones that it removed. */
export function reviewChecklists(run: Run, seal: TurnSeal): Pick<TurnEnd, 'ticked' | 'restoredTasks'> {
  const ticked: string[] = [];
  const restoredTasks: string[] = [];
  for (const { name, checklist } of run.job.phases) {
    // Other phases in worktrees tick their own lists meanwhile.
    const isOthers = name !== seal.manifest.facts.phase && run.state.phase(name).hasHadWorktree;
    if (isOthers || !seal.hasChanged(checklist)) continue;
    const before = parseChecklist(seal.original(checklist) ?? '');
    let text = readTextIfPresent(checklist) ?? '';
    let after = parseChecklist(text);
    const change = compareChecklists(before, after);
    if (change.vanished.length > 0) {
      text = withTasksRestored(text, before, change.vanished);
      after = parseChecklist(text);
      writeAtomic(checklist, text);
      const names = listSome(
        change.vanished.map((task) => `"${task.text}"`),
        3,
      );
      run.recorder.report(`Open tasks vanished from ${displayPath(run.job.dir, checklist)} and are back: ${names}.`);
    }
    ticked.push(...change.ticked.map((task) => task.text));
    restoredTasks.push(...change.vanished.map((task) => task.text));
    run.emit({ type: 'tasks', phase: name, ...countTasks(after) });
  }
  return { ticked, restoredTasks: [...restoredTasks, ...restoreStories(run, seal)] };
}

/** The PRD, where it is the job's checklist. */
export function prdFiles({ settings, job, workspace }: Run): string[] {
  return settings.prd && appliesTo(job.kind, 'prd') ? [resolve(workspace.dir, settings.prd)] : [];
}

function restoreStories(run: Run, seal: TurnSeal): string[] {
  return prdFiles(run).flatMap((path) => {
    if (!seal.hasChanged(path)) return [];
    const [before, after] = [seal.original(path) ?? '', readTextIfPresent(path) ?? ''];
    if (isReadablePrd(before) && !isReadablePrd(after)) {
      // Left for the next turn to fix, it could lose stories unnoticed.
      const savedAs = `${setAsideDir(seal.manifest.turn)}/${basename(path)}`;
      if (after) writeAtomic(join(run.job.dir, savedAs), after);
      seal.putBack(path);
      const what = after ? `left ${run.settings.prd} unreadable (saved as ${savedAs})` : `deleted ${run.settings.prd}`;
      run.recorder.report(`Turn ${seal.manifest.turn} ${what}. It is back as it was before.`);
      return [];
    }
    const fixed = withStoriesRestored(before, after);
    if (!fixed) return [];
    writeAtomic(path, fixed.text);
    run.recorder.report(`Open stories vanished from ${run.settings.prd} and are back: ${listSome(fixed.titles, 3)}.`);
    return fixed.titles;
  });
}

/** The paths of a turn's commits that it was not allowed to touch. */
export function committedDespiteSeal(
  run: Run,
  seal: TurnSeal,
  committed: readonly string[],
  putBack: readonly string[],
): string[] {
  return committed.filter((path) => {
    const absolute = join(run.workspace.top, path);
    return putBack.includes(absolute) || seal.guards(absolute);
  });
}
