// Finds secrets and the user's work among the agent's changes. They must leave the history before a landing or a push.

import { resolve } from 'node:path';
import type { Job } from '../../../job/job.js';
import type { Exposed } from '../../../job/journal/events.js';
import { changedPlanOf } from '../../../job/overview.js';
import { isFile } from '../../../system/files.js';
import { type Change, filesIn, isBlob, readBlobs } from '../../../system/git/entries.js';
import type { Git } from '../../../system/git/git.js';
import { changesIn, hasObject } from '../../../system/git/history.js';
import { posixRelative } from '../../../system/paths.js';
import type { StepContext } from '../../context.js';
import { type Checkpoint, usersFoldersIn } from '../checkpoints/checkpoint.js';
import type { FinishedStep } from '../guard/step.js';

/** Smaller files can be identical by chance. */
const SMALLEST_COMPARED_BYTES = 8;

/** Updates the list of exposed files after a step, whose commits may have added or removed some. */
export async function noteExposed(run: StepContext, { before, after, history }: FinishedStep): Promise<void> {
  const { repository, name, screen } = run.workspace;
  const earlier = run.state.exposed.get(name);
  const known = earlier?.files ?? [];
  if (!repository || after.operation || (known.length === 0 && history.commits.length === 0)) return;

  const users = await usersWorkAmong(run, changesIn(history.commits), repository, before);
  const since = known.length > 0 ? earlier?.since : (before.operation?.from ?? before.head);
  // `--first-parent` skips commits that a merge brought in, which the agent did not make.
  const range = ['--ignore-missing', '--first-parent', after.head ?? '', ...(since ? [`^${since}`] : [])];
  const files = after.head ? await screen.exposedIn(repository, range, [...known, ...users]) : [];
  const namesOf = (list: readonly Exposed[]): string => list.map(({ id, path }) => id + path).join();
  if (namesOf(files) !== namesOf(known)) run.recorder.emit({ type: 'exposed', workspace: name, files, since });
}

/** Picks the changes that would commit the user's work. `source` has their blobs, and `before` is their workspace. */
export async function usersWorkAmong(
  { job, workspace }: StepContext,
  changes: readonly Change[],
  source: Git,
  before: Checkpoint,
): Promise<Exposed[]> {
  const { repository, usersFiles } = workspace;
  const versions = changes.flatMap(({ path, from, to }) =>
    isBlob(to) && !(from && isTickedPlan(job, workspace, path)) ? { path, id: to.id } : [],
  );
  const folders = usersFoldersIn(before);
  const byPath = versions.flatMap(({ path, id }): Exposed | [] => {
    const file = before.files.get(path) ?? folders.find(([folder]) => path.startsWith(folder))?.[1];
    return file?.owner === 'user' && !file.base ? { path, id, why: file.isIgnored ? 'ignored' : 'yours' } : [];
  });
  const copies = versions.flatMap(({ path, id }): Exposed | [] => {
    const why = usersFiles.contents.get(id);
    return why ? { path, id, why } : [];
  });
  if (!repository || copies.length === 0) return byPath;
  const blobs = await readBlobs(
    source,
    copies.map(({ id }) => id),
  );
  const head = before.head && (await hasObject(repository, before.head)) ? before.head : undefined;
  const committed = new Set([...(await filesIn(repository, head)).values()].map(({ id }) => id));
  const isPrivate = ({ id }: Exposed): boolean =>
    (blobs.get(id)?.length ?? 0) >= SMALLEST_COMPARED_BYTES && !committed.has(id);
  return [...copies.filter(isPrivate), ...byPath];
}

/**
 * Whether a path is the job's plan, and the user's copy has changed only in its ticks. ralphss ticks that copy itself, so
 * the change is neither an edit to report nor uncommitted work of the user's.
 */
export const isTickedPlan = (job: Job, place: Place, path: string): boolean =>
  isPlanPath(job, place, path) && isFile(resolve(job.root, job.source?.path ?? '')) && !changedPlanOf(job);

type Place = Record<'top' | 'dir', string>;

export const isPlanPath = ({ source }: Job, { top, dir }: Place, path: string): boolean =>
  !!source?.path && path === posixRelative(top, resolve(dir, source.path));
