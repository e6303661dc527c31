import pLimit from 'p-limit';
import type { Workspace } from '../engine/evidence/workspace.js';
import type { Red } from '../engine/loop/goal.js';
import type { OtherMachines } from '../engine/loop/other-machines.js';
import type { Ending } from '../job/journal/ending.js';
import type { Reporter } from '../job/journal/recorder.js';
import type { JobState } from '../job/journal/state.js';
import { currentBranch, fastForward, headOf } from '../system/git/branches.js';
import { brief, isAncestor, log, mergeBase } from '../system/git/history.js';
import type { Repository } from '../system/git/repository.js';
import { beginRebase, type RebaseContext } from './rebasing.js';
import type { Worktree } from './worktrees.js';

export interface LandingContext {
  workspace: Workspace;
  recorder: Pick<Reporter, 'emit'>;
  state: JobState;
  otherMachines?: OtherMachines;
  interruption: Ending | undefined;
}

/** Brings finished work from worktrees onto the run's branch, one worktree at a time. */
export class Landing {
  private readonly oneAtATime = pLimit(1);

  private constructor(
    private readonly run: LandingContext,
    private readonly branch: string | undefined,
    private readonly refresh?: () => Promise<void>,
  ) {}

  /** `refresh` brings the run's branch up to date before each landing. */
  static async on(run: LandingContext, refresh?: () => Promise<void>): Promise<Landing> {
    const { ownBranch, repository } = run.workspace;
    return new Landing(run, ownBranch ?? (repository && (await currentBranch(repository))), refresh);
  }

  /** Returns the tip of the run's branch, after taking in what other machines have landed. */
  private async tip(base: Repository): Promise<string | undefined> {
    await this.refresh?.();
    const theirs = this.branch && (await this.run.otherMachines?.tipOf(this.branch));
    if (theirs && !(await isAncestor(base, theirs, 'HEAD')) && !(await fastForward(base, theirs)))
      await this.run.workspace.checkpoint('by-product');
    return headOf(base);
  }

  /** `prove` runs again on the rebased work, unless nothing has landed in between. */
  land(
    worktree: Worktree<RebaseContext>,
    phase: string,
    prove: () => Promise<Red | Ending | undefined>,
  ): Promise<Red | Ending | undefined> {
    return this.oneAtATime(async () => {
      const base = this.run.workspace.repository as Repository;
      const own = worktree.run.workspace.repository as Repository;
      // The loop repeats if the user commits, or another machine lands, while the gate runs.
      for (let onto = await this.tip(base); onto && !this.run.interruption; onto = await this.tip(base)) {
        const before = await headOf(own);
        const replaced = (await log(own, `${onto}..HEAD`)).map(({ sha }) => sha);
        const forkedAt = this.branch && (await mergeBase(own, '--fork-point', `refs/heads/${this.branch}`, 'HEAD'));
        const conflict = await beginRebase(worktree.run, phase, onto, forkedAt);
        if (conflict) return conflict;
        const { head = '' } = await worktree.run.workspace.current();
        const red = head === before ? undefined : await prove();
        if (red) return red;
        if ((await this.tip(base)) !== onto || this.run.interruption) continue;
        const commits = brief(await log(own, `${onto}..HEAD`));
        const refusal =
          (await currentBranch(base)) === this.branch
            ? ((await this.run.otherMachines?.land(this.branch ?? '', head, this.run.state)) ??
              (await fastForward(base, head)))
            : `The checkout is no longer on ${this.branch}.`;
        if (refusal && this.run.otherMachines && (await this.tip(base)) !== onto) continue;
        if (refusal)
          return {
            reason: 'blocked',
            message: `${phase} is finished, but cannot land:\n${refusal}`,
            fix: 'Commit or move what is in its way.',
          };
        this.run.recorder.emit({ type: 'landed', phase, commits, replaced });
        await this.run.workspace.checkpoint();
        return undefined;
      }
      return this.run.interruption;
    });
  }
}
