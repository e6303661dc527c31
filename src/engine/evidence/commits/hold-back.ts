// Decides which uncommitted files ralphss may commit, and why each other file is held back.

import { join } from 'node:path';
import fs from 'fs-extra';
import type { HeldBack } from '../../../job/journal/events.js';
import { decodeBothWays } from '../../../system/encoding.js';
import { hasSecretName, isByProduct } from '../../../system/file-kinds.js';
import { statOf } from '../../../system/files.js';
import { checkedOutBytes, type Entry, isPlainFile, MODES } from '../../../system/git/entries.js';
import type { Git } from '../../../system/git/git.js';
import { isInLfs, readSubmodules } from '../../../system/git/status.js';
import type { StepContext } from '../../context.js';
import { type Checkpoint, filesWhere, type LooseFile, NAMED_ONLY } from '../checkpoints/checkpoint.js';
import { usersWorkAmong } from './exposure.js';

const LARGEST_COMMITTED_BYTES = 10e6;

const markersIn = (text: string): number => (/^>{7} /m.test(text) && text.match(/^<{7} /gm)?.length) || 0;

export interface Selection {
  /** These files are committed as they are on disk. */
  paths: string[];
  /** These versions are committed whatever is on disk. An undefined entry deletes the file. */
  entries: Map<string, Entry | undefined>;
  heldBack: HeldBack[];
}

export async function selectWork(run: StepContext, repository: Git, checkpoint: Checkpoint): Promise<Selection> {
  const selection: Selection = { paths: [], entries: new Map(), heldBack: [] };
  const candidates: [string, LooseFile][] = [];
  for (const [path, file] of filesWhere(checkpoint, ({ owner, isMixed }) => owner !== 'user' || isMixed)) {
    const why = file.isIgnored ? undefined : await objectionTo(repository, path, file);
    if (why) selection.heldBack.push({ path, why });
    // Deletions are explicit, because git cannot find one if a symbolic link has replaced the file's folder.
    else if (file.isIgnored ? file.base && file.owner === 'agent' : !file.now) selection.entries.set(path, undefined);
    else if (!file.isIgnored) candidates.push([path, file]);
  }
  const objections = await objectionsToContent(run, repository, checkpoint, candidates);
  for (const [path] of candidates) {
    const why = objections.get(path);
    if (why) selection.heldBack.push({ path, why });
    else selection.paths.push(path);
  }
  return selection;
}

async function objectionTo(
  repository: Git,
  path: string,
  { owner, now, base, inside, isHidden }: LooseFile,
): Promise<HeldBack['why'] | undefined> {
  if (owner !== 'agent') return owner === 'user' ? 'mixed' : 'by-product';
  if (inside || (now?.mode === MODES.repository && !base && !(await isSubmodule(repository, path)))) return 'inner';
  if (isHidden) return 'hidden';
  if (!now || now.mode === MODES.repository) return undefined;
  if (now.mode === NAMED_ONLY.folder) return 'packages';
  if (!base && hasSecretName(path)) return 'secret';
  if (!base && isByProduct(path)) return 'by-product';
  const isLarge = (statOf(join(repository.top, path))?.size ?? 0) > LARGEST_COMMITTED_BYTES;
  return isLarge && !(await isInLfs(repository, path)) ? 'large' : undefined;
}

const isSubmodule = async (git: Git, folder: string): Promise<boolean> =>
  (await readSubmodules(git)).some(({ path }) => path === folder);

async function objectionsToContent(
  run: StepContext,
  repository: Git,
  checkpoint: Checkpoint,
  files: readonly [string, LooseFile][],
): Promise<Map<string, HeldBack['why']>> {
  if (files.length === 0) return new Map();
  const { screen, store } = run.workspace;
  const changes = files.map(([path, { base, now }]) => ({ path, from: base, to: now }));
  const copies = await usersWorkAmong(run, changes, store.git, checkpoint);
  const objections = new Map<string, HeldBack['why']>(copies.map(({ path }) => [path, 'yours']));

  const revisions = files.flatMap(([path, { now, base }]) => {
    const whole = join(repository.top, path);
    const isText = isPlainFile(now) && (statOf(whole)?.size ?? Number.POSITIVE_INFINITY) <= LARGEST_COMMITTED_BYTES;
    return isText ? { path, base, text: decodeBothWays(fs.readFileSync(whole)) } : [];
  });
  // Reading an old version costs a git process, so only files that look suspicious are compared.
  const kinds = await screen.addedBy(revisions, repository, checkpoint.head);
  for (const { path, base, text } of revisions.filter(({ text }, at) => kinds[at] || markersIn(text) > 0)) {
    const old = isPlainFile(base) ? decodeBothWays(await checkedOutBytes(repository, path, base)) : '';
    if (markersIn(text) > markersIn(old)) objections.set(path, 'conflict');
    else if ((await screen.addedBy([{ text, old }], repository, checkpoint.head))[0]) objections.set(path, 'secret');
  }
  return objections;
}
