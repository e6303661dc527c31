// Which uncommitted files the runner may commit, and why not the others.

import { join } from 'node:path';
import fs from 'fs-extra';
import type { HeldBack } from '../../../job/journal/events.js';
import { statOf } from '../../../system/files.js';
import { applyEdit, checkedOutBytes, type Entry, isPlainFile, isSame, MODES } from '../../../system/git/entries.js';
import type { Git } from '../../../system/git/git.js';
import { readSubmodules } from '../../../system/git/status.js';
import type { Sources } from '../changes.js';
import { type Checkpoint, type LooseFile, NAMED_ONLY } from '../checkpoints/checkpoint.js';
import { hasSecretName, isByProduct } from '../file-kinds.js';
import { hasMoreSecrets, secretsIn, textToSearch } from './secrets.js';

export const LARGEST_COMMITTED_BYTES = 10e6;

const markersIn = (text: string): number => (/^>{7} /m.test(text) && text.match(/^<{7} /gm)?.length) || 0;

export interface Selection {
  /** As they are on disk. */
  paths: string[];
  /** The agent's part of a file that the user has edited too. Nothing stands for a file that git is to forget. */
  entries: Map<string, Entry | undefined>;
  heldBack: HeldBack[];
}

export async function selectWork(sources: Sources & { repository: Git }, { files }: Checkpoint): Promise<Selection> {
  const selection: Selection = { paths: [], entries: new Map(), heldBack: [] };
  const hold = (path: string, why: HeldBack['why']): unknown => selection.heldBack.push({ path, why });
  for (const [path, file] of files) {
    const { owner, base, now, yours } = file;
    if (file.isIgnored) {
      if (base && owner === 'agent') selection.entries.set(path, undefined);
    } else if (owner === 'by-product') hold(path, 'by-product');
    else if (owner === 'agent') {
      const why = await objectionTo(sources, path, file);
      if (why) hold(path, why);
      else selection.paths.push(path);
    } else if (yours && !isSame(yours, now)) {
      const why = await objectionTo(sources, path, file);
      const part = why ? undefined : await agentsPart(sources, path, file);
      if (part && !isSame(part, base)) selection.entries.set(path, part);
      else if (!part) hold(path, why ?? 'mixed');
    } else if (file.wasFound) hold(path, 'yours');
  }
  return selection;
}

async function objectionTo(
  { top, repository }: Sources & { repository: Git },
  path: string,
  { now, base, inside }: LooseFile,
): Promise<HeldBack['why'] | undefined> {
  if (inside || (now?.mode === MODES.repository && !base && !(await isSubmodule(repository, path)))) return 'inner';
  if (!now || now.mode === MODES.repository) return undefined;
  if (now.mode === NAMED_ONLY.folder) return 'packages';
  if (!base && hasSecretName(path)) return 'secret';
  if (!base && isByProduct(path)) return 'by-product';
  if ((statOf(join(top, path))?.size ?? 0) > LARGEST_COMMITTED_BYTES)
    return (await repository.ask(['check-attr', 'filter', '--', path])).endsWith(': lfs\n') ? undefined : 'large';
  const text = isPlainFile(now) ? textToSearch(join(top, path)) : '';
  if (markersIn(text) === 0 && secretsIn(text).length === 0) return undefined;
  const old = isPlainFile(base) ? (await checkedOutBytes(repository, path, base)).toString('latin1') : '';
  if (markersIn(text) > markersIn(old)) return 'conflict';
  return hasMoreSecrets(text, old) ? 'secret' : undefined;
}

const isSubmodule = async (git: Git, folder: string): Promise<boolean> =>
  fs.existsSync(join(git.top, '.gitmodules')) && (await readSubmodules(git)).some(({ path }) => path === folder);

/** HEAD's version with the agent's edit and without the user's, if the two can be told apart. */
async function agentsPart(
  { top, store, repository }: Sources & { repository: Git },
  path: string,
  file: LooseFile,
): Promise<Entry | undefined> {
  const { base, yours, now, staged } = file;
  // Committing it would take the place of what the user has staged.
  if (!isPlainFile(base) || !isPlainFile(yours) || !isPlainFile(now) || staged !== undefined) return undefined;
  const bytes = await applyEdit(store, {
    onto: await checkedOutBytes(repository, path, base),
    base: (await store.query(['cat-file', 'blob', yours.id])).stdout,
    edited: fs.readFileSync(join(top, path)),
  });
  const id = bytes && (await repository.ask(['hash-object', '-w', '--stdin', `--path=${path}`], bytes)).trim();
  return id ? { mode: now.mode === yours.mode ? base.mode : now.mode, id } : undefined;
}
