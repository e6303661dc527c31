import type { JobPlace } from '../../job/job.js';
import type { PrivateDirs } from '../../job/private-dir.js';
import { Screen } from '../../screen/screen.js';
import { Repository } from '../../system/git/repository.js';
import { plural } from '../../system/text.js';
import { Store } from './checkpoints/store.js';
import { makeRoom } from './checkpoints/store-limit.js';
import { UsersFiles } from './commits/users-files.js';
import { CheckoutWatch } from './guard/watch.js';
import { Scope } from './scope.js';
import { Workspace, type WorkspaceOptions } from './workspace.js';

/** The name of the workspace that is the user's own checkout. */
export const CHECKOUT = '.';

/** The user's checkout and the worktrees of one run. They share one store of checkpoints. */
export class Workspaces {
  readonly checkout: Workspace;
  readonly watch: CheckoutWatch;
  /** Copies of the user's uncommitted files, for an agent that works in a worktree. */
  uncommitted: { dir: string; paths: string[] } | undefined;
  private readonly shared: Pick<WorkspaceOptions, 'store' | 'steps' | 'screen' | 'usersFiles'>;
  private readonly worktrees = new Map<string, Workspace>();

  /** `repository` is missing where git is not to be used for the project. */
  constructor(job: JobPlace, dirs: PrivateDirs, repository: Repository | undefined, report: (message: string) => void) {
    const store = new Store({
      dir: dirs.store,
      objectFormat: async () => (await this.checkout.repository?.find(['config', 'extensions.objectFormat'])) ?? 'sha1',
      makeRoom: (size) => makeRoom(job.root, dirs, size),
      onCut: (kept) =>
        report(
          `The checkpoints reached their size limit, and only the last ${plural(kept, 'checkpoint')} could be kept. For older turns, \`ralphss diff\` now shows only commits.`,
        ),
    });
    const top = repository?.top ?? job.root;
    this.shared = { store, steps: new Set(), screen: new Screen(top, repository), usersFiles: new UsersFiles() };
    const scope = new Scope(top, job.root, job);
    this.checkout = new Workspace({ ...this.shared, dir: job.root, name: CHECKOUT, repository, scope, isOwn: false });
    this.watch = new CheckoutWatch(this.checkout);
  }

  at(dir: string): Workspace {
    const known = dir === this.checkout.dir ? this.checkout : this.worktrees.get(dir);
    if (known) return known;
    const repository = Repository.around(dir);
    const scope = new Scope(repository?.top ?? dir, dir);
    const workspace = new Workspace({ ...this.shared, dir, name: dir, repository, scope, isOwn: true });
    this.worktrees.set(dir, workspace);
    return workspace;
  }

  /** Forgets a removed worktree, because a new worktree may be made at the same path. */
  forget(dir: string): void {
    this.worktrees.delete(dir);
  }

  close(): Promise<void> {
    return this.shared.store.close();
  }
}
