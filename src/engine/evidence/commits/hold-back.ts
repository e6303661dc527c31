// Which uncommitted files the runner may commit, and why not the others.

import { join } from 'node:path';
import fs from 'fs-extra';
import type { HeldBack } from '../../../job/journal/events.js';
import { statOf } from '../../../system/files.js';
import { applyEdit, checkedOutBytes, type Entry, isPlainFile, isSame, MODES } from '../../../system/git/entries.js';
import type { Git } from '../../../system/git/git.js';
import { readSubmodules } from '../../../system/git/status.js';
import type { Sources } from '../changes.js';
import { type Checkpoint, filesWhere, type LooseFile, NAMED_ONLY } from '../checkpoints/checkpoint.js';
import { hasSecretName, isByProduct } from '../file-kinds.js';
import { hasMoreSecrets, secretsIn, textToSearch, usersSecretIn } from './secrets.js';

export const LARGEST_COMMITTED_BYTES = 10e6;

const markersIn = (text: string): number => (/^>{7} /m.test(text) && text.match(/^<{7} /gm)?.length) || 0;

export interface Selection {
  /** As they are on disk. */
  paths: string[];
  /** The agent's part of a file that the user has edited too. Nothing stands for a deletion. */
  entries: Map<string, Entry | undefined>;
  heldBack: HeldBack[];
}

type WorkSources = Sources & { repository: Git };

export async function selectWork(sources: WorkSources, checkpoint: Checkpoint): Promise<Selection> {
  const selection: Selection = { paths: [], entries: new Map(), heldBack: [] };
  const hasUsersSecret = usersSecretIn(sources.repository, checkpoint);
  const choose = async (path: string, file: LooseFile): Promise<HeldBack['why'] | undefined> => {
    const { owner, base, now, yours, wasFound } = file;
    const isShared = yours !== undefined && !isSame(yours, now);
    if (file.isIgnored) return void (base && owner === 'agent' && selection.entries.set(path, undefined));
    if (owner === 'by-product') return 'by-product';
    if (wasFound) return wasFound === 'edit' ? 'mixed' : 'yours';
    if (owner === 'user' && !isShared) return undefined;
    const why =
      (await objectionTo(sources, path, file)) ??
      ((await hasUsersSecret(now ? textToSearch(join(sources.top, path)) : '')) ? 'secret' : undefined);
    if (why) return why;
    const part = isShared ? await agentsPart(sources, path, file) : undefined;
    if (part) return void (isSame(part, base) || selection.entries.set(path, part));
    if (owner === 'user') return 'mixed';
    // A deletion is not left to git to find, since a link may have taken its folder's place.
    return void (now ? selection.paths.push(path) : selection.entries.set(path, undefined));
  };
  for (const [path, file] of filesWhere(
    checkpoint,
    ({ owner, yours, wasFound }) => owner !== 'user' || yours || wasFound,
  )) {
    const why = await choose(path, file);
    if (why) selection.heldBack.push({ path, why });
  }
  return selection;
}

async function objectionTo(
  { top, repository }: WorkSources,
  path: string,
  { now, base, inside, isHidden }: LooseFile,
): Promise<HeldBack['why'] | undefined> {
  if (inside || (now?.mode === MODES.repository && !base && !(await isSubmodule(repository, path)))) return 'inner';
  if (isHidden) return 'hidden';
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
  { top, store, repository }: WorkSources,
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
