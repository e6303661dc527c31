// Brings back what a step destroyed of the user's files.

import { join } from 'node:path';
import fs from 'fs-extra';
import { HOME_DIR } from '../../../job/layout.js';
import { writeAtomic } from '../../../system/files.js';
import { isBlob, isSame } from '../../../system/git/entries.js';
import { hasObject } from '../../../system/git/history.js';
import { listSome } from '../../../system/text.js';
import { allChanges, committedChanges, findMoves } from '../changes.js';
import type { Checkpoint, LooseFile, SweptFile } from '../checkpoints/checkpoint.js';
import { filesWhere } from '../checkpoints/checkpoint.js';
import { type Fate, fateOf, type Touched } from './fate.js';
import { freshFolder, type Version, writeVersions } from './put-back.js';
import type { FinishedStep, RescueContext } from './step.js';
import { reportFates } from './wording.js';

export type Judged = Touched & { fate: Fate };

/** The user's files as they were before the step, with those of an earlier commit that is now gone. */
export function usersFilesBefore(
  { before, history, spared }: FinishedStep,
  test: (file: LooseFile, path: string) => boolean,
): Map<string, LooseFile> {
  const isUncommittedAgain = (file: SweptFile): boolean =>
    Boolean(file.isIgnored || history.isUnrelated) || history.dropped.some(({ sha }) => sha === file.sweptIn);
  return new Map([
    ...[...before.swept].filter(
      ([path, file]) => before.files.get(path)?.owner !== 'user' && isUncommittedAgain(file) && test(file, path),
    ),
    ...filesWhere(before, (file, path) => file.owner === 'user' && !spared?.has(path) && test(file, path)),
  ]);
}

/** Resolves to the paths that are back. */
export async function rescueFiles(context: RescueContext, step: FinishedStep, after: Checkpoint): Promise<string[]> {
  const { workspace, recorder } = context;
  const { before } = step;
  const label = step.agentGoneBy === undefined ? step.label : `${step.label}, or someone after it crashed,`;
  const mine = usersFilesBefore(step, (file, path) => after.files.get(path) !== file);
  const corrections = new Map<string, Partial<LooseFile>>();
  const touched: Touched[] = [];
  for (const [path, file] of mine) {
    const loose = after.files.get(path);
    if (loose && isSame(loose.now, file.now)) {
      if (loose.owner !== 'user') corrections.set(path, { owner: 'user' });
    } else if (
      isOurs(path)
        ? step.hasDeletedJob && !loose
        : loose || before.head !== after.head || before.files.has(path) || !fs.existsSync(join(workspace.top, path))
    )
      touched.push({ path, file, loose });
  }
  if (touched.length === 0) return workspace.revise(corrections).then(() => []);
  const sources = await workspace.sources();
  if (!(await hasObject(sources.store, before.id))) {
    const gone = touched.flatMap(({ path }) => (fs.existsSync(join(workspace.top, path)) ? [] : path));
    if (gone.length > 0)
      recorder.report(
        `${label} deleted the checkpoints, and so these files of yours cannot be brought back: ${listSome(gone, 20)}.`,
      );
    return [];
  }

  const committed = await committedChanges(sources, before, after);
  const moves = new Map(
    [...(await findMoves(sources, allChanges(before, after, committed)))].map(([to, from]) => [from, to]),
  );
  const aftermath = {
    ...sources,
    hasGit: Boolean(workspace.repository),
    gitOf: (file: LooseFile) => workspace.gitOf(file),
    step,
  };
  const judged: Judged[] = [];
  for (const one of touched) {
    // An earlier commit still holds it.
    const isInHead =
      !one.loose &&
      !before.files.has(one.path) &&
      !committed.has(one.path) &&
      fs.existsSync(join(workspace.top, one.path));
    const whole = { ...one, committed: committed.get(one.path), movedTo: moves.get(one.path) };
    judged.push({ ...whole, fate: isInHead ? { is: 'committed' } : await fateOf(whole, aftermath) });
  }

  const copiesDir = await keepCopies(context, step.label, judged);
  // Said first, so that a crash from here on cannot lose the report.
  reportFates(context, { label, judged, copiesDir });
  const back = await putBack(context, judged);
  if (back.length > 0) await workspace.checkpoint(step.owner);

  const swept = new Map<string, SweptFile>([...after.swept].filter(([path]) => !corrections.has(path)));
  for (const { path, file, fate } of judged) {
    const sweep = (at: string): unknown =>
      after.head && swept.set(at, { ...file, now: file.yours ?? file.now, yours: undefined, sweptIn: after.head });
    swept.delete(path);
    if (fate.is === 'committed') sweep(path);
    if (fate.is === 'moved' && committed.has(fate.to)) sweep(fate.to);
    corrections.set(path, correctionFor(fate, file, committed.has(path), step));
  }
  await workspace.revise(corrections, swept);
  return back;
}

/** Another job's files change while it runs, and go when the user removes it. */
const isOurs = (path: string): boolean => path.split('/').includes(HOME_DIR);

function correctionFor(fate: Fate, file: LooseFile, isCommitted: boolean, { owner }: FinishedStep): Partial<LooseFile> {
  if (fate.is === 'safe') return file.now ? { owner: 'user' } : { owner };
  if (fate.is === 'committed' || (fate.is === 'copied' && fate.isTakenOver)) return { owner, yours: undefined };
  if (fate.is === 'copied')
    return { owner: 'user', yours: undefined, wasFound: owner === 'agent' ? 'edit' : undefined };
  return { owner: 'user', yours: fate.is === 'merged' && !isCommitted ? (file.yours ?? file.now) : undefined };
}

export function versionsOf(judged: readonly Touched[]): Map<string, Version> {
  return new Map(
    judged.flatMap(({ path, file }) => {
      const entry = file.yours ?? file.now;
      return isBlob(entry) ? [[path, { ...file, entry }] as const] : [];
    }),
  );
}

async function keepCopies(
  { workspace, copiesDir }: RescueContext,
  label: string,
  judged: readonly Judged[],
): Promise<string> {
  // A file that was moved may have been edited too.
  const copied = judged.filter(({ fate }) => fate.is === 'copied' || fate.is === 'moved');
  const displaced = judged.filter(({ fate }) => fate.is === 'restored' && fate.displaces);
  if (copied.length + displaced.length === 0) return copiesDir;
  const dir = freshFolder(copiesDir, label);
  await writeVersions(await workspace.store.reader(), versionsOf(copied), dir);
  for (const { path } of displaced) fs.copySync(join(workspace.top, path), join(dir, `${path}.replaced`));
  return dir;
}

async function putBack({ workspace }: RescueContext, judged: readonly Judged[]): Promise<string[]> {
  const restored = judged.filter(({ fate }) => fate.is === 'restored');
  await writeVersions(await workspace.store.reader(), versionsOf(restored), workspace.top);
  for (const { path, file, fate } of judged) {
    const target = join(workspace.top, path);
    if (fate.is === 'merged') writeAtomic(target, fate.bytes, fs.statSync(target).mode & 0o777);
    else if (fate.is === 'restored' && !file.now) fs.rmSync(target, { force: true });
  }
  return judged.flatMap(({ path, fate }) => (fate.is === 'restored' || fate.is === 'merged' ? path : []));
}
