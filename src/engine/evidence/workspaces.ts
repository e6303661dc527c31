import type { JobPlace } from '../../job/job.js';
import type { PrivateDirs } from '../../job/private-dir.js';
import { Repository } from '../../system/git/repository.js';
import { plural } from '../../system/text.js';
import { Store } from './checkpoints/store.js';
import { makeRoom } from './checkpoints/store-limit.js';
import { Scope } from './scope.js';
import { Workspace, type WorkspaceOptions } from './workspace.js';

/** The name of the workspace that is the user's own checkout. */
export const CHECKOUT = '.';

/** The checkout and the worktrees of one run, which share a store. */
export class Workspaces {
  readonly checkout: Workspace;
  private readonly store: Store;
  private readonly steps: WorkspaceOptions['steps'] = new Set();
  private readonly worktrees = new Map<string, Workspace>();

  /** `repository` is missing where git is not to be used for the project. */
  constructor(job: JobPlace, dirs: PrivateDirs, repository: Repository | undefined, report: (message: string) => void) {
    this.store = new Store({
      dir: dirs.store,
      objectFormat: async () => (await this.checkout.repository?.find(['config', 'extensions.objectFormat'])) ?? 'sha1',
      makeRoom: (size) => makeRoom(job.root, dirs, size),
      onCut: (kept) =>
        report(
          `The store of checkpoints was full. It now has the last ${plural(kept, 'checkpoint')}, so older turns show only their commits.`,
        ),
    });
    const { store, steps } = this;
    const scope = new Scope(repository?.top ?? job.root, job.root, job);
    this.checkout = new Workspace({ dir: job.root, name: CHECKOUT, repository, store, steps, scope });
  }

  at(dir: string): Workspace {
    const known = dir === this.checkout.dir ? this.checkout : this.worktrees.get(dir);
    if (known) return known;
    const { store, steps } = this;
    const repository = Repository.around(dir);
    const workspace = new Workspace({
      dir,
      name: dir,
      repository,
      store,
      steps,
      scope: new Scope(repository?.top ?? dir, dir),
    });
    this.worktrees.set(dir, workspace);
    return workspace;
  }

  /** For a worktree that has been removed, whose path a new one may take. */
  forget(dir: string): void {
    this.worktrees.get(dir)?.close();
    this.worktrees.delete(dir);
  }

  close(): Promise<void> {
    for (const workspace of [this.checkout, ...this.worktrees.values()]) workspace.close();
    return this.store.close();
  }
}
