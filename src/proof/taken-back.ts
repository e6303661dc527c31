// Detects reverted work. No test would notice if the work was only reviewed by reading.

import { posix } from 'node:path';
import type { Phase } from '../job/job.js';
import { fileOf } from '../job/journal/review.js';
import type { JobState } from '../job/journal/state.js';
import type { DoneWork } from '../job/journal/task-ledger.js';
import { changesBetween, filesIn, isSame } from '../system/git/entries.js';
import type { Git } from '../system/git/git.js';
import { changesBy, hasObject } from '../system/git/history.js';
import type { Repository } from '../system/git/repository.js';
import { movedBetween, takenBack } from '../system/git/same-content.js';
import type { ProofContext } from './subject.js';

/** Whether all of a phase's work, or all of one task's work, is gone at `tip`, though no later phase was to remove it. */
export async function isTakenBack({ state, workspace }: ProofContext, { name }: Phase, tip?: string): Promise<boolean> {
  const { repository } = workspace;
  const { base, commit } = state.proofs.of(name).proof ?? {};
  if (!repository || !base || !commit || !tip || commit === tip) return false;
  for (const id of [base, commit]) if (!(await hasObject(repository, id))) return false;
  const { done } = state.ledger;
  const end = done.findLastIndex(({ phase }) => phase === name) + 1;
  const own = await changesBetween(repository, base, commit);
  const since = new Map((await changesBetween(repository, commit, tip)).map(({ path, to }) => [path, to]));
  if (!own.some(({ path }) => since.has(path))) return false;
  const isGone = async (except: readonly string[]): Promise<boolean> =>
    own.every(({ path, from }) => since.has(path) && isSame(since.get(path), from) && !except.includes(path)) ||
    (await takenBack(repository, done.slice(0, end), { end: commit, tip, except })).some(({ phase }) => phase === name);
  // Looking for a reason takes many calls of git, so it waits until some work is known to be gone.
  if (!(await isGone([]))) return false;
  const moved = await movedBetween(repository, commit, tip);
  return isGone([...moved, ...(await orderedBy(repository, state, done.slice(end), tip))]);
}

/** The files that `tip` has as one of those tasks left them, and that the task or a requirement of its phase names. */
async function orderedBy(git: Git, state: JobState, later: readonly DoneWork[], tip: string): Promise<string[]> {
  const present = await filesIn(git, tip);
  const ordered: string[] = [];
  for (const { phase, tasks, commits, redoNote = '' } of later) {
    const cited = state.proofs.of(phase).proof?.requirements?.flatMap(({ code }) => code.map(fileOf)) ?? [];
    const words = [...tasks, redoNote]
      .join(' ')
      .toLowerCase()
      .split(/[^\p{L}\p{N}_-]+/u);
    const shas = commits.map(({ sha }) => sha);
    for (const { path, to } of await changesBy(git, shas)) {
      const isNamed = cited.includes(path) || words.includes(posix.parse(path).name.toLowerCase());
      if (isNamed && isSame(to, present.get(path))) ordered.push(path);
    }
  }
  return ordered;
}

/** The tasks of other phases whose work a phase takes back between two commits. Its reviewer judges whether it should. */
export async function tasksRemovedBy(
  { state, workspace }: ProofContext,
  phase: string,
  range: Record<'end' | 'tip', string>,
): Promise<string[]> {
  const others = state.ledger.done.filter((work) => work.phase !== phase);
  return (await takenBack(workspace.repository as Repository, others, range)).flatMap(({ tasks }) => tasks);
}
