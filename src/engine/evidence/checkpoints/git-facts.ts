// Reads the refs, stashes and settings that a checkpoint records. Git is run again only when the files that hold those
// facts have changed.

import { homedir } from 'node:os';
import { join } from 'node:path';
import fs from 'fs-extra';
import { isFile, listDir, unlessMissing } from '../../../system/files.js';
import { listRefs } from '../../../system/git/branches.js';
import { splitZ } from '../../../system/git/git.js';
import { Repository } from '../../../system/git/repository.js';
import { listStashes } from '../../../system/git/stashes.js';
import { hashOf } from '../../../system/text.js';
import type { Checkpoint, Stash } from './checkpoint.js';
import { StampedCache, stampsOf } from './listing.js';

const WATCHED_KEY =
  /^(core\.hookspath|remote\..+\.(push)?url|url\..+insteadof|commit\.gpgsign|user\.(name|email)|hook\..+)$/;

export interface Facts extends Pick<Checkpoint, 'setUp' | 'refs' | 'pushUrls'> {
  stashes: Omit<Stash, 'owner'>[];
}

interface Config extends Pick<Facts, 'pushUrls'> {
  keys: Record<string, string>;
  hooksDir: string;
}

/** Reads the facts of a workspace's repository and of every repository inside the workspace. */
export class AllGitFacts {
  private readonly own: GitFacts;
  private readonly inner = new Map<string, GitFacts>();

  constructor(private readonly repository: Repository) {
    this.own = new GitFacts(repository);
  }

  async read(branch: string | undefined, folders: readonly string[]): Promise<Facts> {
    const facts = await this.own.read(branch);
    for (const inside of folders) {
      const repository = this.inner.has(inside) ? undefined : Repository.around(join(this.repository.top, inside));
      if (repository) this.inner.set(inside, new GitFacts(repository));
      const { stashes = [], setUp = {} } = (await this.inner.get(inside)?.read()) ?? {};
      facts.stashes = [...facts.stashes, ...stashes.map((stash) => ({ ...stash, inside }))];
      for (const [name, value] of Object.entries(setUp))
        if (/^remote\./.test(name)) facts.setUp[`in ${inside}, ${name}`] = value;
    }
    return facts;
  }
}

class GitFacts {
  private readonly config = new StampedCache<Config>();
  private readonly hooks = new StampedCache<Record<string, string>>();
  private readonly stashes = new StampedCache<Facts['stashes']>();
  private readonly refs = new StampedCache<Map<string, string>>();

  constructor(private readonly repository: Repository) {}

  /** The current `branch` moves with every commit and is tracked through HEAD, so it does not expire the cache. */
  async read(branch?: string): Promise<Facts> {
    const { commonDir } = this.repository;
    const at = (...names: string[]): string[] => names.map((name) => join(commonDir, name));
    const table = stampsOf(at('reftable/tables.list', 'packed-refs'));
    const [heads = '', tags = ''] = at('refs/heads', 'refs/tags');
    const branches = (unlessMissing(() => fs.readdirSync(heads, { recursive: true })) ?? []).map(String);
    const others = branches.filter(
      (name) => name !== branch && !name.startsWith('ralphss') && !branch?.startsWith(`${name}/`),
    );
    const refStamps = branch + stampsOf([tags, ...others.map((name) => join(heads, name))]);
    const [config, stashes, refs] = await Promise.all([
      this.readSetUp(),
      this.stashes.get(table + stampsOf(at('refs/stash', 'logs/refs/stash')), () => listStashes(this.repository)),
      this.refs.get(table + refStamps, () => listRefs(this.repository, ['refs/heads', 'refs/tags'])),
    ]);
    return { ...config, stashes, refs };
  }

  private async readSetUp(): Promise<Pick<Facts, 'setUp' | 'pushUrls'>> {
    const { commonDir, gitDir } = this.repository;
    const { GIT_CONFIG_GLOBAL = join(homedir(), '.gitconfig'), XDG_CONFIG_HOME = join(homedir(), '.config') } =
      process.env;
    const files = [
      join(commonDir, 'config'),
      join(gitDir, 'config.worktree'),
      GIT_CONFIG_GLOBAL,
      join(XDG_CONFIG_HOME, 'git/config'),
    ];
    const { keys, hooksDir, pushUrls } = await this.config.get(stampsOf(files), () => this.readConfig());
    const names = listDir(hooksDir).filter((name) => !name.includes('.'));
    const hooks = await this.hooks.get(hooksDir + stampsOf(names.map((name) => join(hooksDir, name))), async () =>
      Object.fromEntries(
        names.flatMap((name) =>
          isProgram(join(hooksDir, name)) ? [[`the ${name} hook`, hashOf(fs.readFileSync(join(hooksDir, name)))]] : [],
        ),
      ),
    );
    return { setUp: { ...keys, ...hooks }, pushUrls };
  }

  private async readConfig(): Promise<Config> {
    const { repository } = this;
    const [listing, hooksDir] = await Promise.all([
      repository.ask(['config', '--list', '-z']),
      repository.pathOf('hooks'),
    ]);
    const pairs = splitZ(listing).map((record) => record.split('\n'));
    // Credentials are removed from addresses, because reports get shared.
    const plain = (text = ''): string => text.replace(/\/\/[^/@]*@/, '//');
    const keys = pairs.flatMap(([key = '', value]) => (WATCHED_KEY.test(key) ? [[plain(key), plain(value)]] : []));
    const pushUrls = pairs.flatMap(([key = '', url = '']) =>
      /^remote\..+\.(push)?url$/.test(key) ? { url, isExplicit: key.endsWith('.pushurl') } : [],
    );
    return { keys: Object.fromEntries(keys), pushUrls, hooksDir };
  }
}

const isProgram = (path: string): boolean => isFile(path) && (fs.statSync(path).mode & 0o100) !== 0;
