import pLimit from 'p-limit';
import type { Red } from '../engine/loop/goal.js';
import type { Run } from '../engine/run.js';
import type { Ending } from '../job/journal/ending.js';
import { currentBranch, fastForward, headOf } from '../system/git/branches.js';
import type { Repository } from '../system/git/repository.js';
import { beginRebase } from './rebasing.js';
import type { Worktree } from './worktrees.js';

/** Brings finished work from worktrees onto the run's own branch, one at a time. */
export class Landing {
  private readonly inTurn = pLimit(1);

  private constructor(
    private readonly run: Run,
    private readonly branch: string | undefined,
  ) {}

  static async on(run: Run): Promise<Landing> {
    return new Landing(run, run.workspace.repository && (await currentBranch(run.workspace.repository)));
  }

  /** `prove` runs again on the rebased work, unless nothing has landed in between. */
  land(worktree: Worktree, phase: string, prove: () => Promise<Red | undefined>): Promise<Red | Ending | undefined> {
    return this.inTurn(async () => {
      const [base, own] = [this.run.workspace.repository, worktree.lane.workspace.repository] as [
        Repository,
        Repository,
      ];
      // Round again if the user commits while the gate runs.
      for (let onto = await headOf(base); onto && !this.run.interruption; onto = await headOf(base)) {
        const before = await headOf(own);
        const replaced = (await own.since(onto)).commits.map(({ sha }) => sha);
        const conflict = await beginRebase(worktree, phase, onto);
        if (conflict) return conflict;
        const { head = '' } = await worktree.lane.tree();
        const red = head === before ? undefined : await prove();
        if (red) return red;
        if ((await headOf(base)) !== onto || this.run.interruption) continue;
        const { commits } = await own.since(onto);
        const refusal =
          (await currentBranch(base)) === this.branch
            ? await fastForward(base, head)
            : `The checkout is no longer on ${this.branch}.`;
        if (refusal)
          return {
            reason: 'blocked',
            message: `${phase} is finished, but cannot land:\n${refusal}`,
            fix: 'Commit or move what is in its way.',
          };
        this.run.emit({ type: 'landed', phase, commits, replaced });
        await this.run.look();
        return undefined;
      }
      return this.run.interruption;
    });
  }
}
