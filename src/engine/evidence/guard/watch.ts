// Watches the user's checkout while the job works in a worktree. The user's edits cannot be told from those of an agent
// that strayed there, so nothing is put back. Changes are reported, and earlier versions are copied.

import { join } from 'node:path';
import { isRebuildable } from '../../../system/file-kinds.js';
import { listSome } from '../../../system/text.js';
import type { StepContext } from '../../context.js';
import { type Checkpoint, changedPaths, isKept } from '../checkpoints/checkpoint.js';
import { isPlanPath, isTickedPlan } from '../commits/exposure.js';
import type { Workspace } from '../workspace.js';
import { writeVersions } from './copies.js';
import { isJobFile, lossesBetween } from './losses.js';

export class CheckoutWatch {
  private readonly changed = new Set<string>();
  private copiedTo: string | undefined;
  private last: Checkpoint | undefined;

  constructor(private readonly checkout: Workspace) {}

  /** Takes the first checkpoint to compare with. Later calls do nothing, since `look` keeps the checkpoint current. */
  async begin(): Promise<void> {
    this.last ??= await this.checkout.current();
  }

  /** Notes what changed in the checkout during a turn. */
  look(
    turn: number,
    { job, copiesDir, workspace }: Pick<StepContext, 'job' | 'copiesDir' | 'workspace'>,
  ): Promise<void> {
    const { checkout } = this;
    return checkout.alone(async () => {
      const [before, after] = [this.last, await checkout.checkpoint()];
      this.last = after;
      if (!before) return;
      const isTicked = (path: string): boolean => isTickedPlan(job, checkout, path);
      // A dev server changes its logs and its database all the time, so only the database's first version is copied.
      const isChurn = (path: string): boolean =>
        this.changed.has(path) || path.endsWith('.log') || isRebuildable(checkout.top, path);
      const losses = (await lossesBetween(checkout, before, after)).filter(
        ({ path, isIgnored, how }) =>
          how !== 'committed' &&
          !isJobFile(path) &&
          !isTicked(path) &&
          (!isIgnored || how === 'gone' || !isChurn(path)),
      );
      const edited = changedPaths(before, after).filter((path) => after.files.has(path) && !isTicked(path));
      // If the job's commits edit the plan, each landing rewrites the user's ticked copy.
      const isLanded = (path: string): boolean => workspace.touched.has(path) && isPlanPath(job, checkout, path);
      for (const path of [...edited, ...losses.map((loss) => loss.path)]) if (!isLanded(path)) this.changed.add(path);
      if (!losses.some(isKept)) return;
      this.copiedTo = copiesDir;
      await writeVersions(checkout.store.git, losses, join(copiesDir, `before-turn-${turn}`));
    });
  }

  /** There is one report for the whole run, because the user probably made most of the changes. */
  get report(): string | undefined {
    if (this.changed.size === 0) return undefined;
    const copies = this.copiedTo ? ` Their earlier versions are in ${this.copiedTo}.` : '';
    return `These changed in your checkout during the run, and are in none of the job's commits: ${listSome([...this.changed], 20)}. If that was not you, it was the agent.${copies}`;
  }
}
