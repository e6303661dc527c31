import type { JobPlace } from '../../job/job.js';
import { type PrivateDirs, privateDirsOf } from '../../job/private-dir.js';
import { Screen } from '../../screen/screen.js';
import { Repository } from '../../system/git/repository.js';
import { isIgnoredByGit } from '../../system/git/status.js';
import { Store } from '../../system/git/store.js';
import { plural } from '../../system/text.js';
import { makeRoom } from './checkpoints/store-limit.js';
import { UsersFiles } from './commits/users-files.js';
import { CheckoutWatch } from './guard/watch.js';
import { type Shared, Workspace } from './workspace.js';

interface Opening extends Partial<Pick<Shared, 'followsKill'>> {
  report?(message: string): void;
}

/** The user's checkout and the worktrees of one run. They share one store of checkpoints. */
export class Workspaces {
  readonly checkout: Workspace;
  readonly watch: CheckoutWatch;
  /** Copies of the user's uncommitted files, for an agent that works in a worktree. */
  uncommitted: { dir: string; paths: string[] } | undefined;
  private readonly shared: Shared;
  private readonly worktrees = new Map<string, Workspace>();

  /** `repository` is missing where git is not to be used for the project. */
  constructor(
    job: JobPlace,
    dirs: PrivateDirs,
    repository: Repository | undefined,
    { report, followsKill = false }: Opening,
  ) {
    const store = new Store(dirs.store, {
      project: () => this.checkout.repository,
      makeRoom: (size) => makeRoom(job.root, dirs, size),
      onCut: (kept) =>
        report?.(
          `The checkpoints reached their size limit, and only the last ${plural(kept, 'checkpoint')} could be kept. For older turns, \`ralphss diff\` now shows only commits.`,
        ),
    });
    const top = repository?.top ?? job.root;
    this.shared = {
      store,
      steps: new Set(),
      screen: new Screen(top, repository),
      usersFiles: new UsersFiles(),
      followsKill,
    };
    this.checkout = new Workspace(job.root, repository, this.shared, job);
    this.watch = new CheckoutWatch(this.checkout);
  }

  at(dir: string): Workspace {
    const known = dir === this.checkout.dir ? this.checkout : this.worktrees.get(dir);
    if (known) return known;
    const workspace = new Workspace(dir, Repository.around(dir), this.shared);
    this.worktrees.set(dir, workspace);
    return workspace;
  }

  /** Forgets a removed worktree, because a new worktree may be made at the same path. */
  forget(dir: string): void {
    this.worktrees.delete(dir);
  }
}

/** If the repository ignores the project's folder, the project is treated as having no git. */
export async function openWorkspaces(job: JobPlace, opening: Opening = {}): Promise<Workspaces> {
  const { root } = job;
  const repository = Repository.around(root);
  const isIgnored = repository && root !== repository.top && (await isIgnoredByGit(repository, root));
  return new Workspaces(job, privateDirsOf(job, repository), isIgnored ? undefined : repository, opening);
}
