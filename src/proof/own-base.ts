import type { Workspace } from '../engine/evidence/workspace.js';
import type { JobState } from '../job/journal/state.js';
import { headOf } from '../system/git/branches.js';
import { stage } from '../system/git/entries.js';
import { hasObject, logFields } from '../system/git/history.js';
import { commitOnTop, commitsIn, reverseOf } from '../system/git/revert.js';
import { usersFilesAt } from './first-base.js';
import { isNamedAsTest } from './test-files.js';

export interface BaseContext {
  state: JobState;
  workspace: Pick<Workspace, 'repository' | 'load' | 'store'>;
}

/**
 * Returns a commit of the project without a phase's work. Usually that is the commit at which the phase began. If other
 * phases have worked since then, their work must not count as this phase's. The base is then their last commit with
 * this phase's commits reverted.
 */
export async function baseOf(
  { state, workspace }: BaseContext,
  phase: string,
  tip = 'HEAD',
): Promise<string | undefined> {
  const { repository } = workspace;
  const { base, commits } = state.phase(phase);
  const start = base?.head ?? (base?.checkpoint && (await usersFilesAt(workspace, base.checkpoint, tip)));
  const others = new Set(
    [
      ...[...state.phases].flatMap(([name, other]) => (name === phase || !other.base ? [] : other.commits)),
      ...state.ledger.undos.flatMap(({ reverts }) => reverts),
    ].map(({ sha }) => sha),
  );
  if (
    !repository ||
    (others.size === 0 && !state.lastUpdateId) ||
    !(await headOf(repository)) ||
    (start && !(await hasObject(repository, start)))
  )
    return start;
  const since = await logFields(repository, '%H', ['--topo-order', tip, ...(start ? [`^${start}`] : []), '--']);
  const at = since.findIndex((sha) => others.has(sha));
  const later = at === -1 ? since : since.slice(0, at);
  let without = since[at] ?? start;
  if (!without) return undefined;
  const earlier = commits.filter(({ sha }) => !later.includes(sha));
  for (const commit of await commitsIn(repository, without, earlier)) {
    const { entries, conflicts } = await reverseOf(repository, commit, without);
    // Unreverted code only makes the proof harder, but an unreverted test could hide that the phase weakened it.
    for (const { path, from } of conflicts) if (isNamedAsTest(path)) entries.set(path, from);
    without = await commitOnTop(repository, without, {
      message: `Without ${commit.sha}`,
      edit: (index) => stage(index, entries),
    });
  }
  return without;
}
