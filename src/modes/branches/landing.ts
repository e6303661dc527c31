import type { Red } from '../../engine/goal.js';
import type { Run } from '../../engine/run.js';
import type { Ending } from '../../job/ending.js';
import { type Conflict, currentBranch, fastForward, headOf, isRebasing, rebase } from '../../system/branches.js';
import type { Repository } from '../../system/git.js';
import { oneAtATime } from '../../system/mutex.js';
import { listSome } from '../../system/text.js';
import type { Annex } from './worktrees.js';

function conflictRed({ files, output }: Conflict): Red {
  const summary =
    files.length > 0 ? `It conflicts with what has landed, in ${listSome(files)}.` : `It cannot be rebased: ${output}`;
  return { summary, output: files.join() || output, guidance: { template: 'conflict', data: { files, output } } };
}

/** Finishes a rebase that was left to the agent. It comes before all else, since nothing can be committed during one. */
export async function finishRebase({ lane }: Annex): Promise<Red | undefined> {
  const repository = lane.workspace.repository as Repository;
  if (!(await isRebasing(repository))) return undefined;
  const conflict = await rebase(repository);
  await lane.look();
  return conflict && conflictRed(conflict);
}

/** Brings finished work from worktrees onto the run's own branch, one at a time. */
export class Landing {
  private readonly inTurn = oneAtATime();

  private constructor(
    private readonly run: Run,
    private readonly branch: string | undefined,
  ) {}

  static async on(run: Run): Promise<Landing> {
    return new Landing(run, run.workspace.repository && (await currentBranch(run.workspace.repository)));
  }

  /** `prove` runs again on the rebased work, unless nothing has landed in between. */
  land(annex: Annex, phase: string, prove: () => Promise<Red | undefined>): Promise<Red | Ending | undefined> {
    return this.inTurn(async () => {
      const [base, own] = [this.run.workspace.repository, annex.lane.workspace.repository] as [Repository, Repository];
      // Round again if the user commits while the gate runs.
      for (let onto = await headOf(base); onto && !this.run.interruption; onto = await headOf(base)) {
        const before = await headOf(own);
        const replaced = (await own.since(onto)).commits.map(({ sha }) => sha);
        this.run.emit({ type: 'rebase', phase, onto });
        const conflict = await rebase(own, onto);
        const { head = '' } = await annex.lane.look();
        if (conflict) return conflictRed(conflict);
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
