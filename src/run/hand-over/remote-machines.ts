import { count, type Json, parseJsonObject } from '../../agents/json.js';
import type { OtherMachines } from '../../engine/loop/other-machines.js';
import type { JobState } from '../../job/journal/state.js';
import type { BudgetUse } from '../../job/journal/usage.js';
import { Screen } from '../../screen/screen.js';
import { errorMessage } from '../../system/errors.js';
import { listRefs } from '../../system/git/branches.js';
import { emptyTree } from '../../system/git/entries.js';
import type { Refusal } from '../../system/git/git.js';
import type { Remote } from '../../system/git/remote.js';
import { commitTree } from '../../system/git/revert.js';
import { listSome } from '../../system/text.js';
import { spendRefs } from './refs.js';

/** Checks everything that a push of the commits would send for secrets and for the user's files. */
export async function whyUnsafe(
  { repository, name }: Remote,
  commits: readonly string[],
  state: JobState,
): Promise<Refusal> {
  const known = [...state.exposed.values()].flatMap(({ files }) => files);
  const files =
    commits.length > 0
      ? await Screen.around(repository.top).exposedIn(repository, [...commits, '--not', `--remotes=${name}`], known)
      : [];
  return files.length > 0
    ? `The job's commits hold a likely secret or an uncommitted file of yours: ${listSome([...new Set(files.map(({ path }) => path))])}.`
    : undefined;
}

/** Each run publishes its spending in a separate ref, so that two machines never race to update the same ref. */
export class RemoteMachines implements OtherMachines {
  private last: string | undefined;
  private readonly before: BudgetUse;

  /** `runs` are the runs whose spending is already in the journal. */
  constructor(
    private readonly remote: Remote,
    private readonly key: string,
    private readonly runs: ReadonlySet<string>,
    state: JobState,
  ) {
    this.before = state.used;
  }

  async shareSpend({ state, recorder }: Parameters<OtherMachines['shareSpend']>[0]): Promise<void> {
    const { remote, before } = this;
    const { repository } = remote;
    const [prefix, id = ''] = [spendRefs(this.key), state.run?.id];
    const sum = (part: (key: keyof BudgetUse) => number): BudgetUse => ({
      cost: part('cost'),
      tokens: part('tokens'),
      elapsedMs: part('elapsedMs'),
    });
    try {
      const own = sum((key) => state.used[key] - state.elsewhere[key] - before[key]);
      if (state.run?.turns) {
        this.last = await commitTree(repository, await emptyTree(repository), [this.last], JSON.stringify(own));
        const refusal = await remote.push({ [prefix + id]: this.last });
        if (refusal) throw new Error(refusal);
      }
      await remote.fetch(`${prefix}*`);
      const spends = await listRefs(repository, [remote.seen(prefix)], 'subject');
      const others: Json[] = [...spends].flatMap(([ref, used]) => {
        const run = ref.slice(ref.lastIndexOf('/') + 1);
        return run === id || this.runs.has(run) ? [] : [parseJsonObject(used) ?? {}];
      });
      state.elsewhere = sum((key) => others.reduce((total, used) => total + count(used[key]), 0));
    } catch (error) {
      recorder.notice('warning', `The budget could not be compared with the other machines: ${errorMessage(error)}`);
    }
  }

  async tipOf(branch: string): Promise<string | undefined> {
    const tip = await this.remote.fetch(`refs/heads/${branch}`);
    if (tip) await this.remote.fetchLargeFiles([tip]);
    return tip;
  }

  async land(branch: string, commit: string, state: JobState): Promise<Refusal> {
    return (await whyUnsafe(this.remote, [commit], state)) ?? this.remote.push({ [`refs/heads/${branch}`]: commit });
  }
}
