// Reads the refs, stashes and settings that a checkpoint records.

import { homedir } from 'node:os';
import { join } from 'node:path';
import fs from 'fs-extra';
import { isFile, listDir, stampOf, statOf, unlessMissing } from '../../../system/files.js';
import { listRefs } from '../../../system/git/branches.js';
import type { Git } from '../../../system/git/git.js';
import { Repository } from '../../../system/git/repository.js';
import { listStashes } from '../../../system/git/stashes.js';
import { hashOf } from '../../../system/text.js';
import type { Checkpoint, Stash } from './checkpoint.js';
import type { Listing } from './listing.js';

const REMOTE_KEY = /^remote\..+\.(push)?url$/;
const WATCHED_KEY = /^(core\.hookspath|url\..+insteadof|commit\.gpgsign|user\.(name|email)|hook\..+)$/;

type Facts = Pick<Checkpoint, 'setUp' | 'refs' | 'pushUrls'> & { stashes: Omit<Stash, 'owner'>[] };

/** Credentials are removed from addresses, because reports get shared. */
const plain = (text: string): string => text.replace(/\/\/[^/@]*@/, '//');

const ask = (git: Git) =>
  Promise.all([git.config(), listStashes(git), listRefs(git, ['refs/heads', 'refs/tags']), git.pathOf('hooks')]);

export class GitFacts {
  /** Git is asked again only when the files behind its answers have changed. */
  private last: { stamp: string; answers: Awaited<ReturnType<typeof ask>> } | undefined;
  private readonly ofInner = new Map<string, [GitFacts, Repository | undefined]>();

  async read(repository: Repository | undefined, { branch, inner }: Pick<Listing, 'branch' | 'inner'>): Promise<Facts> {
    if (!repository) return { stashes: [], setUp: {} };
    const stamp = [branch, ...filesBehind(repository, branch).map((path) => stampOf(statOf(path)))].join();
    if (this.last?.stamp !== stamp) this.last = { stamp, answers: await ask(repository) };
    const [config, stashes, refs, hooksDir] = this.last.answers;
    const remotes = config.filter(([key]) => REMOTE_KEY.test(key));
    const pushUrls = remotes.map(([key, url]) => ({ url, isExplicit: key.endsWith('.pushurl') }));
    const facts: Facts = { stashes: [...stashes], setUp: {}, refs, pushUrls };
    for (const [key, value] of config)
      if (WATCHED_KEY.test(key) || REMOTE_KEY.test(key)) facts.setUp[plain(key)] = plain(value);
    for (const name of listDir(hooksDir)) {
      const hook = join(hooksDir, name);
      const isRun = !name.includes('.') && isFile(hook) && (fs.statSync(hook).mode & 0o100) !== 0;
      if (isRun) facts.setUp[`the ${name} hook`] = hashOf(fs.readFileSync(hook));
    }
    for (const inside of Object.keys(inner)) {
      const [reader, innerRepository] = this.ofInner.get(inside) ?? [
        new GitFacts(),
        Repository.around(join(repository.top, inside)),
      ];
      this.ofInner.set(inside, [reader, innerRepository]);
      const found = await reader.read(innerRepository, { inner: {} });
      facts.stashes.push(...found.stashes.map((stash) => ({ ...stash, inside })));
      for (const [key, url] of Object.entries(found.setUp))
        if (REMOTE_KEY.test(key)) facts.setUp[`in ${inside}, ${key}`] = url;
    }
    return facts;
  }
}

/** The current branch and the job's branches are left out. They move with every commit, and are tracked through HEAD. */
function filesBehind({ commonDir, gitDir }: Repository, branch: string | undefined): string[] {
  const branches = (unlessMissing(() => fs.readdirSync(join(commonDir, 'refs/heads'), { recursive: true })) ?? [])
    .map(String)
    .filter((name) => name !== branch && !name.startsWith('ralphss') && !branch?.startsWith(`${name}/`));
  const shared = ['config', 'packed-refs', 'reftable/tables.list', 'refs/tags', 'refs/stash', 'logs/refs/stash'];
  return [
    ...[...shared, ...branches.map((name) => `refs/heads/${name}`)].map((name) => join(commonDir, name)),
    join(gitDir, 'config.worktree'),
    process.env.GIT_CONFIG_GLOBAL ?? join(homedir(), '.gitconfig'),
    join(process.env.XDG_CONFIG_HOME ?? join(homedir(), '.config'), 'git/config'),
  ];
}
