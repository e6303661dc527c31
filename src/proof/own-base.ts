// Finds the commit that a phase's work is compared with.

import { filesWhere, isKept, isWork } from '../engine/evidence/checkpoints/checkpoint.js';
import type { Workspace } from '../engine/evidence/workspace.js';
import { headOf } from '../system/git/branches.js';
import { changesBetween, type Entry, filesIn, readBlobs, stage, writeBlob } from '../system/git/entries.js';
import { type Commit, hasObject, isBehind, logFields } from '../system/git/history.js';
import type { Repository } from '../system/git/repository.js';
import { commitOnTop, commitsIn, reverseOf } from '../system/git/revert.js';
import type { ProofContext } from './subject.js';
import { isNamedAsTest } from './test-files.js';

/**
 * Returns a commit of the project without a phase's work. Usually that is the commit at which the phase began. If other
 * phases have worked since then, or the user has before opening the phase again, that work must not count as this
 * phase's. The base is then the last such commit with this phase's commits reverted.
 */
export async function baseOf(
  { state, workspace }: ProofContext,
  phase: string,
  tip = 'HEAD',
): Promise<string | undefined> {
  const { repository } = workspace;
  const { base, commits, reopenedAt } = state.phase(phase);
  const start = base?.head ?? (base?.checkpoint && (await usersFilesAt(workspace, base.checkpoint, tip)));
  const ofOthers = [...state.phases].flatMap(([name, other]) => (name === phase || !other.base ? [] : other.commits));
  const others = new Set([...ofOthers, ...state.undos.flatMap(({ reverts }) => reverts)].map(({ sha }) => sha));
  if (!repository || (others.size === 0 && !state.lastUpdateId)) return start;
  if (!(await headOf(repository)) || (start && !(await hasObject(repository, start)))) return start;
  const since = await logFields(repository, '%H', ['--topo-order', tip, ...(start ? [`^${start}`] : []), '--']);
  const beneath = (isForeign: (sha: string) => boolean): Promise<Reverted> | undefined => {
    const at = since.findIndex(isForeign);
    const [last, later] = [since[at] ?? start, at === -1 ? since : since.slice(0, at)];
    const earlier = commits.filter(({ sha }) => !later.includes(sha));
    return last ? withoutCommits(repository, last, earlier) : undefined;
  };
  // If the user has squashed, rebased or edited the phase's work, it cannot be told from theirs.
  const users = reopenedAt?.head;
  const isApart = users && state.isUsersCommit(users) && commits.every(({ sha }) => since.includes(sha));
  const withUsers = isApart ? await beneath((sha) => others.has(sha) || sha === users) : undefined;
  return (withUsers?.isWhole ? withUsers : await beneath((sha) => others.has(sha)))?.commit;
}

/**
 * Returns the commit that the final tree is compared with: the last one that a verdict covers, without the work that the
 * user has undone since. Returns `head` if nothing else has changed.
 */
export async function finalBaseOf(
  { state, workspace }: ProofContext,
  head: string | undefined,
): Promise<string | undefined> {
  const { repository } = workspace;
  const judged = state.proofs.judgedCommit ?? state.start?.head;
  if (!judged || !repository || !(await isBehind(repository, judged, head))) return head;
  let base = judged;
  for (const { commits, reverts } of state.undos)
    if ((await commitsIn(repository, judged, reverts)).length === 0)
      base = (await withoutCommits(repository, base, commits)).commit;
  return base !== judged && (await changesBetween(repository, base, head)).length === 0 ? head : base;
}

interface Reverted {
  commit: string;
  /** No revert met a conflict. */
  isWhole: boolean;
}

/** Reverts those of the commits that `tip` has, on no branch. */
async function withoutCommits(repository: Repository, tip: string, commits: readonly Commit[]): Promise<Reverted> {
  let [without, isWhole] = [tip, true];
  for (const commit of await commitsIn(repository, tip, commits)) {
    const { entries, conflicts } = await reverseOf(repository, commit, without);
    isWhole &&= conflicts.length === 0;
    // Unreverted code only makes the proof harder, but an unreverted test could hide that the phase weakened it.
    for (const { path, from } of conflicts) if (isNamedAsTest(path)) entries.set(path, from);
    without = await commitOnTop(repository, without, {
      message: `Without ${commit.sha}`,
      edit: (index) => stage(index, entries),
    });
  }
  return { commit: without, isWhole };
}

/** Makes a base for work that began before the first commit, from the files of `tip` that the user had by then. */
async function usersFilesAt(workspace: Workspace, checkpointId: string, tip: string): Promise<string | undefined> {
  const { repository } = workspace;
  const checkpoint = await workspace.load(checkpointId);
  if (!checkpoint || !repository || !(await hasObject(repository, tip))) return undefined;
  const committed = await filesIn(repository, tip);
  const entries = new Map<string, Entry>();
  for (const [path, file] of filesWhere(checkpoint, ({ owner }, name) => owner === 'user' && committed.has(name))) {
    if (!isWork(file) || !isKept(file)) continue;
    const { id, mode } = file.now;
    const older = id !== committed.get(path)?.id && (await readBlobs(workspace.store.git, [id])).get(id);
    if (older !== undefined) entries.set(path, { mode, id: older ? await writeBlob(repository, older, path) : id });
  }
  if (entries.size === 0) return undefined;
  return commitOnTop(repository, undefined, { message: 'Before the job', edit: (index) => stage(index, entries) });
}
