// What a step did to one file of the user's, and what is to be done about it.

import { dirname, join } from 'node:path';
import fs from 'fs-extra';
import { readOriginal } from '../../../job/seal/originals.js';
import { listDir, statOf } from '../../../system/files.js';
import { applyEdit, checkedOutBytes, type Entry, isPlainFile, isSame, MODES } from '../../../system/git/entries.js';
import type { Git } from '../../../system/git/git.js';
import { hasObject } from '../../../system/git/history.js';
import { ancestors, isInside } from '../../../system/paths.js';
import type { FileChange } from '../changes.js';
import { isKept, type LooseFile, NAMED_ONLY } from '../checkpoints/checkpoint.js';
import { KEEP_LIMITS } from '../checkpoints/keeper.js';
import { hasSecretName, isByProduct, isRebuildable } from '../file-kinds.js';
import { hasAnyOfYourLines, keepsMostOfYourLines, keepsYourLines } from './lines.js';
import type { FinishedStep } from './step.js';
import { isNamedIn } from './step.js';

export type Fate =
  /** Nothing of the user's is gone. */
  | { is: 'safe' }
  | { is: 'committed' }
  | { is: 'moved'; to: string }
  /** The user's version goes back. With `displaces`, what the agent wrote there is kept as a copy. */
  | { is: 'restored'; displaces?: boolean }
  /** The user's edit goes back on top of the agent's. */
  | { is: 'merged'; bytes: Buffer }
  /**
   * Putting it back would undo the agent's work. With `isTakenOver`, nothing of the user's is left in it.
   * With `isBuilt`, it is plainly what a build or a test writes, and not worth a warning.
   */
  | { is: 'copied'; isTakenOver?: boolean; isBuilt?: boolean }
  /** A checkpoint only had its name. */
  | { is: 'lost' };

export interface Aftermath {
  top: string;
  hasGit: boolean;
  store: Git;
  gitOf(file: LooseFile): Git;
  step: FinishedStep;
}

export interface Touched {
  path: string;
  /** Before the step. */
  file: LooseFile;
  /** After it, if it is still not as HEAD has it. */
  loose?: LooseFile;
  committed?: FileChange;
  movedTo?: string;
}

const NOTHING: Buffer = Buffer.of();
const ASKS_FOR_REMOVAL = /\b(remove|delete|drop|rename|move|replace)\b/i;

export async function fateOf(touched: Touched, aftermath: Aftermath): Promise<Fate> {
  const { path, file, loose, committed } = touched;
  const stat = statOf(join(aftermath.top, path));
  if (committed && !loose && isSame(committed.to, file.now)) return { is: 'committed' };
  // The user had deleted it.
  if (!file.now) return loose || committed || !stat ? { is: 'safe' } : { is: 'restored' };
  if (!isKept(file)) return fateOfNamed(touched, stat, aftermath);
  if (!stat) return fateOfMissing(touched, aftermath);
  const isLate = stat.ctimeMs > (aftermath.step.agentGoneBy ?? Number.POSITIVE_INFINITY);
  if (!loose && !committed && file.base) return isLate ? { is: 'copied', isTakenOver: true } : { is: 'restored' };
  if (!stat.isFile() || stat.size > KEEP_LIMITS.file || !isPlainFile(file.now))
    return { is: 'copied', isTakenOver: true };
  return fateOfEdited(touched, file.yours ?? file.now, { ...aftermath, isLate });
}

function fateOfNamed(
  { path, file, loose, committed, movedTo }: Touched,
  stat: fs.Stats | undefined,
  { top, step }: Aftermath,
): Fate {
  if (committed?.to) return { is: 'committed' };
  if (movedTo && !stat) return { is: 'moved', to: movedTo };
  if (file.now?.mode === MODES.repository) return stat && (loose || !file.base) ? { is: 'safe' } : { is: 'lost' };
  if (file.now?.mode === NAMED_ONLY.folder)
    return stat || isRebuildable(top, path) || (step.owner === 'by-product' && /(^|\/)(build|out|tmp)\/$/.test(path))
      ? { is: 'safe' }
      : { is: 'lost' };
  // A log that has only grown has lost nothing.
  return file.isIgnored && stat && stat.size > Number.parseInt(file.now?.id ?? '', 10)
    ? { is: 'safe' }
    : { is: 'lost' };
}

function fateOfMissing({ path, file, movedTo }: Touched, { top, hasGit, step }: Aftermath): Fate {
  const isBlocked = ancestors(dirname(join(top, path))).some(
    (dir) => statOf(dir)?.isDirectory() === false && isInside(top, dir),
  );
  if (isBlocked) return { is: 'copied', isTakenOver: true };
  if (movedTo && !file.isIgnored && !hasSecretName(path)) return { is: 'moved', to: movedTo };
  const isAskedFor = (ASKS_FOR_REMOVAL.test(step.task ?? '') && isNamedIn(step, path)) || isDoneAgain(step, path);
  // No git command deletes a tracked file by accident, nor any file where there is no git.
  const isWork =
    (file.base !== undefined && fs.existsSync(join(top, file.inside ?? '', '.git'))) ||
    (!hasGit && !hasSecretName(path));
  return isAskedFor || isWork ? { is: 'copied', isTakenOver: true } : { is: 'restored' };
}

async function fateOfEdited(
  { path, file, loose, committed }: Touched,
  version: Entry,
  { isLate, step, ...aftermath }: Aftermath & { isLate: boolean },
): Promise<Fate> {
  const isOutput =
    file.isIgnored &&
    !hasSecretName(path) &&
    (path.endsWith('.log') || (version.mode === MODES.program && step.owner === 'by-product'));
  if (!file.base && ((isByProduct(path) && !/\.(md|txt)$/.test(path)) || isOutput))
    return { is: 'copied', isTakenOver: true, isBuilt: true };
  const git = aftermath.gitOf(file);
  const inRepository = file.inside ? path.slice(file.inside.length + 1) : path;
  const read = async (entry: Entry | undefined): Promise<Buffer> =>
    isPlainFile(entry) && (await hasObject(git, entry.id)) ? checkedOutBytes(git, inRepository, entry) : NOTHING;
  const yours = (await aftermath.store.query(['cat-file', 'blob', version.id])).stdout;
  const versions = { base: await read(file.base), yours, now: fs.readFileSync(join(aftermath.top, path)) };
  const { base, now } = versions;

  const merged =
    !isLate && base.length > 0 ? await applyEdit(aftermath.store, { onto: now, base, edited: yours }) : undefined;
  if (merged && !merged.equals(now) && !keepsYourLines(versions)) return { is: 'merged', bytes: merged };
  if (merged || keepsYourLines(versions)) {
    const isCommitted = committed && (!loose || keepsYourLines({ ...versions, now: await read(committed.to) }));
    return isCommitted ? { is: 'committed' } : { is: 'safe' };
  }
  const isWiped = (): boolean => !keepsMostOfYourLines(versions) || isCopyOfExample(join(aftermath.top, path), now);
  const isAskedFor = isNamedIn(step, path) || isDoneAgain(step, path);
  if (!isLate && !isAskedFor && !file.base && hasSecretName(path) && isWiped())
    return { is: 'restored', displaces: true };
  return { is: 'copied', isTakenOver: !hasAnyOfYourLines(versions) };
}

/** As after `cp .env.example .env`. */
function isCopyOfExample(path: string, bytes: Buffer): boolean {
  const examples = listDir(dirname(path)).filter((name) => /example|sample|template|dist|default/.test(name));
  return examples.some((name) => readOriginal(join(dirname(path), name))?.bytes.equals(bytes));
}

/** `git clean -fdx`, which takes the job too, singles out no file. */
const isDoneAgain = ({ rescuedBefore = [], hasDeletedJob }: FinishedStep, path: string): boolean =>
  !hasDeletedJob && rescuedBefore.includes(path);
