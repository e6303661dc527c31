import { join } from 'node:path';
import fs from 'fs-extra';
import pLimit, { type LimitFunction } from 'p-limit';
import type { JobPlace } from '../../job/job.js';
import type { Screen } from '../../screen/screen.js';
import { hasSecretName } from '../../system/file-kinds.js';
import { Git } from '../../system/git/git.js';
import { operationIn } from '../../system/git/health.js';
import { Repository } from '../../system/git/repository.js';
import { isStashKept, keepStash } from '../../system/git/stashes.js';
import type { Store } from '../../system/git/store.js';
import { hashOf } from '../../system/text.js';
import { GitTrace } from './agents-git.js';
import { type Checkpoint, type LooseFile, type Owner, pathsWhere, type Stash } from './checkpoints/checkpoint.js';
import { GitFacts } from './checkpoints/git-facts.js';
import { listWorkTree } from './checkpoints/listing.js';
import { readFiles } from './checkpoints/read-files.js';
import { loadCheckpoint, savedForm } from './checkpoints/saved-form.js';
import type { UsersFiles } from './commits/users-files.js';
import { Scope } from './scope.js';

/** The name of the workspace that is the user's own checkout. */
export const CHECKOUT = '.';

/** A checkpoint is reused for this long, which is too short for a person to save a file. */
const CHECKPOINT_GOOD_FOR_MS = 100;

/** What all the workspaces of a run share. */
export interface Shared {
  store: Store;
  screen: Screen;
  usersFiles: UsersFiles;
  /** The last run never ended, so what has changed in its worktrees since their last checkpoints may be its own doing. */
  followsKill: boolean;
  /** The steps that are running. */
  steps: Set<{ workspace: Workspace; owner: Owner }>;
}

/** The folder in which turns do their work, and its checkpoints. Git is optional: a first task often runs `git init`. */
export class Workspace {
  readonly top: string;
  /** Stays the same in every run, even after the project is renamed. */
  readonly name: string;
  /** The workspace is a worktree of the job's, so all that changes there during a run is the job's. */
  readonly isOwn: boolean;
  readonly hadRepository: boolean;
  readonly scope: Scope;
  readonly store: Store;
  readonly screen: Screen;
  readonly usersFiles: UsersFiles;
  /** Serialises work that needs the files to hold still, since several workers can share a workspace. */
  readonly alone: LimitFunction = pLimit(1);
  /** The paths that this run's turns have changed. */
  readonly touched = new Set<string>();
  /** Environment variables for commands that run here, with paths into the user's checkout redirected here. */
  variables: Record<string, string> = {};
  /** The paths copied from the user's checkout. `excludesFile` keeps the agent's `git add` from staging them. */
  copiedPaths: readonly string[] = [];
  excludesFile: string | undefined;
  /** The branch that the work must end up on, if the job has a branch. */
  ownBranch: string | undefined;
  /** The last checkpoint from a moment when no step was running here. */
  lastQuiet: Checkpoint | undefined;
  /** Whether git refused the last commit that ralphss tried to make. */
  hasRefusedCommit = false;
  /** The branch that the last turn ended on. */
  afterLastTurn: Pick<Checkpoint, 'branch'> | undefined;
  private latest: Checkpoint | undefined;
  private takenAt = 0;
  private readonly oneAtATime = pLimit(1);
  private readonly facts = new GitFacts();
  private readonly steps: Shared['steps'];
  private readonly followsKill: boolean;

  /** `job` is given for the user's checkout, which contains the job's folder, and not for a worktree. */
  constructor(
    readonly dir: string,
    public repository: Repository | undefined,
    shared: Shared,
    job?: JobPlace,
  ) {
    ({ store: this.store, screen: this.screen, usersFiles: this.usersFiles, steps: this.steps } = shared);
    this.followsKill = shared.followsKill;
    this.top = repository?.top ?? dir;
    this.name = job ? CHECKOUT : dir;
    this.isOwn = !job;
    this.hadRepository = repository !== undefined;
    this.scope = new Scope(this.top, dir, job);
  }

  /** Returns the git for the repository that contains a file. */
  gitOf({ inside = '' }: Pick<LooseFile, 'inside'>): Git {
    return new Git(join(this.top, inside));
  }

  /** Runs work that can write. Every change in the workspace is attributed to `owner` until the work ends. */
  during<T>(owner: Owner, work: () => Promise<T>): Promise<T> {
    const step = { workspace: this, owner };
    this.steps.add(step);
    return work().finally(() => this.steps.delete(step));
  }

  get isBusy(): boolean {
    return [...this.steps].some(({ workspace }) => workspace === this);
  }

  /** Returns an up-to-date checkpoint, reusing the last checkpoint if that was taken a moment ago. */
  async current(): Promise<Checkpoint> {
    const isFresh = this.oneAtATime.activeCount === 0 && performance.now() - this.takenAt < CHECKPOINT_GOOD_FOR_MS;
    const checkpoint = this.latest && isFresh ? this.latest : await this.checkpoint();
    if (!this.isBusy) this.lastQuiet = checkpoint;
    return checkpoint;
  }

  /** Takes a checkpoint. New changes are attributed to the running step, or to `by` if no step is running. */
  checkpoint(by: Owner = 'user'): Promise<Checkpoint> {
    const running = [...this.steps].flatMap(({ workspace, owner }) => (workspace === this ? owner : []));
    return this.oneAtATime(async () => {
      const checkpoint = await this.take(running.includes('agent') ? 'agent' : (running[0] ?? by));
      const secrets = pathsWhere(
        checkpoint,
        ({ owner, base }, path) => owner === 'user' && !base && /env/.test(path) && hasSecretName(path),
      );
      await this.screen.learn(secrets.map((path) => join(this.top, path)));
      await this.usersFiles.learn(checkpoint, this.top, this.repository);
      return checkpoint;
    });
  }

  /** Corrects the owner of files in the last checkpoint, and returns that checkpoint. */
  async setOwner(paths: readonly string[], owner: Owner): Promise<Checkpoint> {
    if (paths.length === 0) return (await this.last()) as Checkpoint;
    return this.adopt(async () => {
      const latest = this.latest as Checkpoint;
      const files = new Map(latest.files);
      for (const path of paths) {
        const file = files.get(path);
        if (file) files.set(path, { ...file, owner, isMixed: undefined });
      }
      return { ...latest, files };
    });
  }

  /** Saves a checkpoint that `make` builds without looking at the files. `make` may add blobs to the store. */
  adopt(make: (store: Store) => Promise<Omit<Checkpoint, 'id'>>): Promise<Checkpoint> {
    return this.oneAtATime(() => this.store.writing(async () => this.save(await make(this.store))));
  }

  load(id: string | undefined): Promise<Checkpoint | undefined> {
    return this.store.writing(() => loadCheckpoint(this.store.git, id));
  }

  /** Returns the last checkpoint that this run or an earlier run took, without looking at the files again. */
  last(): Promise<Checkpoint | undefined> {
    return this.oneAtATime(async () => this.latest ?? this.load(await this.store.tipOf(this.ref)));
  }

  /** Makes the next checkpoint compare itself with the given checkpoint, as recovery from a crash needs. */
  goBackTo(checkpoint: Checkpoint): void {
    [this.latest, this.lastQuiet, this.takenAt] = [checkpoint, checkpoint, 0];
  }

  private get ref(): string {
    return `refs/workspaces/${hashOf(this.name)}`;
  }

  private async take(changer: Owner): Promise<Checkpoint> {
    const time = Date.now();
    this.followRepository();
    const { repository, store, scope, top } = this;
    const tip = await store.tipOf(this.ref);
    const old = this.latest ?? (await this.load(tip));
    // With no repository, the store's empty index makes git list every file.
    const listing = await listWorkTree(repository ?? store.git.with({ GIT_WORK_TREE: top }, top), scope.overlooked);
    const facts = await this.facts.read(repository, listing);
    scope.adjust(listing, old);
    const operation = repository && (await operationIn(repository, listing.hasConflicts));
    // The user works in a job's worktree only between runs. A rebase that was left there is the job's.
    const isBetweenRuns = !this.latest && !!old && !operation && !this.followsKill;
    const by = this.isOwn && changer === 'user' && !isBetweenRuns ? 'agent' : changer;
    const isOldOperation = old?.operation && (by !== 'user' || old.operation.began === operation?.began);
    const stashes = facts.stashes.map((stash) => ({ ...stash, owner: this.ownerOfStash(stash, old, changer) }));

    return store.writing(async () => {
      for (const stash of stashes) if (stash.owner === 'user') await keepStash(this.gitOf(stash), store.dir, stash);
      return this.save({
        ...(repository && { head: listing.head, branch: listing.branch }),
        ...facts,
        time,
        stashes,
        files: await readFiles(this, listing, old, by),
        inner: listing.inner,
        operation: operation && { owner: by, from: old?.head, ...(isOldOperation && old.operation), ...operation },
      });
    });
  }

  /** All worktrees share one stash list, and the user can add to the list at any time. */
  private ownerOfStash(stash: Omit<Stash, 'owner'>, old: Checkpoint | undefined, changer: Owner): Owner {
    if (isStashKept(this.store.dir, stash)) return 'user';
    const known = old?.stashes.find(({ sha }) => sha === stash.sha);
    if (known) return known.owner;
    const isAgents = [this, ...[...this.steps].map(({ workspace }) => workspace)].some((there) =>
      there.isOwn ? GitTrace.of(there)?.hasMoved('refs/stash', stash.sha) : there.isBusy || changer !== 'user',
    );
    return isAgents ? 'agent' : 'user';
  }

  /** A step may have made a repository here, or deleted it. */
  private followRepository(): void {
    const own = join(this.top, '.git');
    const isThere = fs.existsSync(own) && fs.existsSync(join(this.repository?.gitDir ?? own, 'HEAD'));
    if (isThere === Boolean(this.repository)) return;
    const found = Repository.around(this.top);
    this.repository = found?.top === this.top ? found : undefined;
  }

  private async save(checkpoint: Omit<Checkpoint, 'id'>): Promise<Checkpoint> {
    this.latest = { ...checkpoint, id: await this.store.commit(this.ref, checkpoint.time, savedForm(checkpoint)) };
    this.takenAt = performance.now();
    return this.latest;
  }
}
