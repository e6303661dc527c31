import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import fs from 'fs-extra';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Screen } from '../../screen/screen.js';
import { hasSecretName } from '../../system/file-kinds.js';
import { Git } from '../../system/git/git.js';
import { operationIn } from '../../system/git/health.js';
import { Repository } from '../../system/git/repository.js';
import { isStashKept, keepStash } from '../../system/git/stashes.js';
import { hashOf } from '../../system/text.js';
import { GitTrace } from './agents-git.js';
import {
  type Checkpoint,
  changedPaths,
  filesWhere,
  type LooseFile,
  type Owner,
  pathsWhere,
} from './checkpoints/checkpoint.js';
import { FileSaver } from './checkpoints/file-saver.js';
import { AllGitFacts, type Facts } from './checkpoints/git-facts.js';
import { Lister } from './checkpoints/listing.js';
import { readFiles } from './checkpoints/read-files.js';
import { loadCheckpoint, savedForm } from './checkpoints/saved-form.js';
import type { Store } from './checkpoints/store.js';
import type { UsersFiles } from './commits/users-files.js';
import type { Scope } from './scope.js';

/** A checkpoint is reused for this long, which is too short for a person to save a file. */
const CHECKPOINT_GOOD_FOR_MS = 100;

const NO_FACTS: Facts = { stashes: [], setUp: {} };

export interface WorkspaceOptions {
  dir: string;
  /** Stays the same in every run, even after the project is renamed. */
  name: string;
  repository: Repository | undefined;
  store: Store;
  /** The steps that are running, in any workspace of the run. */
  steps: Set<{ workspace: Workspace; owner: Owner }>;
  scope: Scope;
  /** The workspace is a worktree of the job's, so none of its files belong to the user. */
  isOwn: boolean;
  screen: Screen;
  usersFiles: UsersFiles;
}

/** The folder in which turns do their work, and its checkpoints. Git is optional: a first task often runs `git init`. */
export class Workspace {
  readonly dir: string;
  readonly top: string;
  readonly name: string;
  readonly store: Store;
  readonly scope: Scope;
  readonly isOwn: boolean;
  readonly screen: Screen;
  readonly usersFiles: UsersFiles;
  /** Environment variables for commands that run here, with paths into the user's checkout redirected here. */
  variables: Record<string, string> = {};
  /** The paths copied from the user's checkout. `excludesFile` keeps the agent's `git add` from staging them. */
  copiedPaths: readonly string[] = [];
  excludesFile: string | undefined;
  /** Serialises work that needs the files to hold still, since several workers can share a workspace. */
  readonly alone: LimitFunction = pLimit(1);
  readonly hadRepository: boolean;
  repository: Repository | undefined;
  /** The branch that the work must end up on, if the job has a branch. */
  ownBranch: string | undefined;
  /** Increases whenever the files that a gate would see have changed. */
  version = 0;
  /** The last checkpoint from a moment when no step was running here. */
  lastQuiet: Checkpoint | undefined;
  /** The paths that this run's turns have changed. */
  readonly touched = new Set<string>();
  /** Whether git refused the last commit that ralphss tried to make. */
  hasRefusedCommit = false;
  /** The branch that the last turn ended on. */
  afterLastTurn: Pick<Checkpoint, 'branch'> | undefined;
  private latest: Checkpoint | undefined;
  private takenAt = 0;
  private readonly oneAtATime = pLimit(1);
  private tools: { lister: Lister; saver: FileSaver; facts?: AllGitFacts; generation: number } | undefined;

  constructor(private readonly options: WorkspaceOptions) {
    ({ dir: this.dir, name: this.name, store: this.store, repository: this.repository, scope: this.scope } = options);
    ({ isOwn: this.isOwn, screen: this.screen, usersFiles: this.usersFiles } = options);
    this.top = this.repository?.top ?? this.dir;
    this.hadRepository = this.repository !== undefined;
  }

  /** Returns the git for the repository that contains a file. */
  gitOf({ inside }: Pick<LooseFile, 'inside'>): Git {
    return inside ? new Git(join(this.top, inside)) : (this.repository ?? new Git(this.top));
  }

  /** Runs work that can write. Every change in the workspace is attributed to `owner` until the work ends. */
  async during<T>(owner: Owner, work: () => Promise<T>): Promise<T> {
    const step = { workspace: this, owner };
    this.options.steps.add(step);
    try {
      return await work();
    } finally {
      this.options.steps.delete(step);
    }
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
    const running = this.owners;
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
  setOwner(paths: readonly string[], owner: Owner): Promise<Checkpoint> {
    return this.oneAtATime(async () => {
      const latest = this.latest as Checkpoint;
      if (paths.length === 0) return latest;
      const files = new Map(latest.files);
      for (const path of paths) {
        const file = files.get(path);
        if (file) files.set(path, { ...file, owner, isMixed: undefined });
      }
      return this.store.writing(() => this.save({ ...latest, files }));
    });
  }

  async load(id: string): Promise<Checkpoint | undefined> {
    await this.store.writing(async () => {});
    return loadCheckpoint(await this.store.reader(), id);
  }

  /** Returns the last checkpoint that this run or an earlier run took. */
  async last(): Promise<Checkpoint | undefined> {
    await this.oneAtATime(() => this.prepare());
    return this.latest;
  }

  /** Makes the next checkpoint compare itself with the given checkpoint, as recovery from a crash needs. */
  goBackTo(checkpoint: Checkpoint): void {
    [this.latest, this.lastQuiet, this.takenAt] = [checkpoint, checkpoint, 0];
  }

  /** Saves a checkpoint that `make` reconstructs from older records. `make` may add files to the store. */
  adopt(make: (store: Pick<Store, 'add'>) => Promise<Omit<Checkpoint, 'id'>>): Promise<Checkpoint> {
    return this.oneAtATime(() => this.store.writing(async () => this.save(await make(this.store))));
  }

  /** Returns the newest checkpoint of this run without looking at the files again. */
  lastTaken(): Promise<Checkpoint> {
    return this.oneAtATime(() => this.latest as Checkpoint);
  }

  get isBusy(): boolean {
    return this.owners.length > 0;
  }

  private get ref(): string {
    return `refs/workspaces/${hashOf(this.name)}`;
  }

  private get owners(): Owner[] {
    return [...this.options.steps].flatMap(({ workspace, owner }) => (workspace === this ? owner : []));
  }

  private async take(changer: Owner): Promise<Checkpoint> {
    const by = this.isOwn && changer === 'user' ? 'agent' : changer;
    const time = Date.now();
    await this.prepare();
    const { lister, saver, facts } = this.tools as NonNullable<Workspace['tools']>;
    const listing = await lister.list(changer === 'user');
    const { stashes, ...others } = (await facts?.read(listing.branch, Object.keys(listing.inner))) ?? NO_FACTS;
    const old = this.latest;
    this.scope.adjust(listing, old);
    const { head, branch, inner, hasConflicts } = listing;
    const operation = this.repository && (await operationIn(this.repository, hasConflicts));
    const isOldOperation = old?.operation && (by !== 'user' || old.operation.began === operation?.began);
    // All worktrees share one stash list, and the user can add to the list at any time.
    const isAgents = (sha: string): boolean =>
      [this, ...[...this.options.steps].map(({ workspace }) => workspace)].some((workspace) =>
        workspace.isOwn ? GitTrace.of(workspace)?.hasMoved('refs/stash', sha) : workspace.isBusy || changer !== 'user',
      );
    const owned = stashes.map((stash) => ({
      ...stash,
      owner: isStashKept(this.store.dir, stash)
        ? 'user'
        : (old?.stashes.find(({ sha }) => sha === stash.sha)?.owner ?? (isAgents(stash.sha) ? 'agent' : 'user')),
    }));

    return this.store.writing(async () => {
      const files = await readFiles(listing, { saver, previous: old, by, gitOf: (file) => this.gitOf(file) });
      for (const stash of owned) if (stash.owner === 'user') await keepStash(this.gitOf(stash), this.store.dir, stash);
      return this.save({
        ...(this.repository && { head, branch }),
        ...others,
        time,
        files,
        inner,
        operation: operation && { owner: by, from: old?.head, ...(isOldOperation && old.operation), ...operation },
        stashes: owned,
      });
    });
  }

  /** Sets the tools up again if the repository has appeared or gone, or if the store was deleted. */
  private async prepare(): Promise<void> {
    const { store, top } = this;
    await store.writing(async () => {});
    const isLost = this.tools !== undefined && this.tools.generation !== store.generation;
    const had = this.repository;
    if (isLost || fs.existsSync(join(top, '.git', had ? '' : 'HEAD')) !== Boolean(had)) {
      const found = Repository.around(top);
      this.repository = found?.top === top ? found : undefined;
    }
    if (this.tools && !isLost && Boolean(had) === Boolean(this.repository)) return;

    const { repository } = this;
    // With no repository, the store's empty index makes git list every file.
    const git = repository ?? (await store.reader()).with({ GIT_WORK_TREE: top }, top);
    this.tools = {
      lister: new Lister(git, this.scope.overlooked),
      saver: new FileSaver(top, store),
      facts: repository && new AllGitFacts(repository),
      generation: store.generation,
    };
    const tip = store.tipOf(this.ref);
    if (isLost && this.latest) this.latest = withoutKeptVersions(this.latest);
    else if (!this.latest && tip) this.latest = await this.load(tip);
  }

  private async save(checkpoint: Omit<Checkpoint, 'id'>): Promise<Checkpoint> {
    const old = this.latest;
    const factsOf = ({ files, time, refs, pushUrls, id, ...facts }: Partial<Checkpoint>): object => facts;
    const tip = old && old.id === this.store.tipOf(this.ref) ? old : undefined;
    const isUnchanged =
      tip?.files.size === checkpoint.files.size &&
      filesWhere(checkpoint, (file, path) => tip.files.get(path) !== file).length === 0 &&
      isDeepStrictEqual(factsOf(tip), factsOf(checkpoint));
    const saved = {
      ...checkpoint,
      id: isUnchanged ? tip.id : await this.store.commit(this.ref, savedForm(checkpoint, tip)),
    };
    if (!old || old.head !== saved.head || (!isUnchanged && changedPaths(old, saved).length > 0)) this.version++;
    [this.latest, this.takenAt] = [saved, performance.now()];
    return saved;
  }
}

/** After the store is deleted, keeps each file's owner but forces every file to be read and saved again. */
function withoutKeptVersions(checkpoint: Checkpoint): Checkpoint {
  const files = new Map(
    [...checkpoint.files].map(([path, file]) => [path, { ...file, stamp: undefined, base: { mode: '', id: '' } }]),
  );
  return { ...checkpoint, files };
}
