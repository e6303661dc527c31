import { UserError } from '../errors.js';
import { idOf } from './branches.js';
import type { Git, Refusal } from './git.js';
import { Repository } from './repository.js';

const TIME_LIMIT = { timeoutMs: 600_000 };

export interface RemoteChoice {
  remote?: string;
  /** Used for an https remote. The token is passed to individual git commands, and is never stored. */
  token?: string;
}

export interface Listing {
  defaultBranch?: string;
  /** Commit ids, by ref. */
  refs: Map<string, string>;
}

/** Fetches from and pushes to one remote. No push is ever forced. */
export class Remote {
  private constructor(
    readonly repository: Repository,
    readonly name: string,
    private readonly git: Git,
    private readonly hasToken: boolean,
  ) {}

  static async open(cwd: string, { remote = 'origin', token }: RemoteChoice): Promise<Remote> {
    const repository = Repository.around(cwd);
    if (!repository)
      throw new UserError(
        'Jobs are pushed and pulled with git, and this is no git repository.',
        'Run the command in a clone of the project.',
      );
    const url = await repository.find(['config', `remote.${remote}.url`]);
    if (!url || remote.startsWith('-'))
      throw new UserError(
        `There is no remote named "${remote}".`,
        `Add it with \`git remote add ${remote} URL\`, or give --remote.`,
      );
    const header = `Authorization: Basic ${Buffer.from(`x-access-token:${token}`).toString('base64')}`;
    const login = token && {
      GIT_CONFIG_COUNT: '2',
      GIT_CONFIG_KEY_0: `http.${url}.extraheader`,
      GIT_CONFIG_VALUE_0: header,
      // Git LFS adds `.git` to an address that lacks it.
      GIT_CONFIG_KEY_1: `http.${url}.git.extraheader`,
      GIT_CONFIG_VALUE_1: header,
    };
    const git = repository.with({ GIT_TERMINAL_PROMPT: '0', ...(/^https?:/.test(url) && login) });
    return new Remote(repository, remote, git, token !== undefined);
  }

  async list(): Promise<Listing> {
    const git = await this.git.withoutHooks();
    const lines = (await git.ask(['ls-remote', '--symref', this.name, 'HEAD', 'refs/heads/*', 'refs/ralphss/*'])).split(
      '\n',
    );
    return {
      defaultBranch: lines.map((line) => /^ref: refs\/heads\/(.*)\tHEAD$/.exec(line)?.[1]).find(Boolean),
      refs: new Map(
        lines.filter((line) => /^\w+\trefs/.test(line)).map((line) => line.split('\t').reverse() as [string, string]),
      ),
    };
  }

  /** Returns the local ref that records the last fetched state of one of the remote's refs. */
  seen(ref: string): string {
    return ref
      .replace(/^refs\/heads\//, `refs/remotes/${this.name}/`)
      .replace(/^refs\/ralphss\//, `refs/ralphss/seen/${this.name}/`);
  }

  async fetch(ref: string): Promise<string> {
    const args = ['fetch', '--quiet', '--no-tags', '--no-recurse-submodules', this.name, `+${ref}:${this.seen(ref)}`];
    const refusal = await (await this.git.withoutHooks()).attempt(args, TIME_LIMIT);
    if (refusal) throw this.git.failure(['fetch'], refusal);
    return ref.endsWith('*') ? '' : ((await idOf(this.repository, this.seen(ref))) ?? '');
  }

  /** Git LFS normally downloads during checkout, but checkouts do not get the token, so files are fetched first. */
  async fetchLargeFiles(commits: readonly string[]): Promise<void> {
    const refusal = await this.transferLargeFiles('fetch', commits);
    if (refusal) throw this.git.failure(['lfs'], refusal);
  }

  private async transferLargeFiles(direction: 'fetch' | 'push', commits: readonly string[]): Promise<Refusal> {
    const search = ['grep', '--quiet', 'filter=lfs', ...commits, '--', ':(glob)**/.gitattributes'];
    if (!this.hasToken || commits.length === 0 || !(await this.repository.holds(search))) return undefined;
    return (await this.git.withoutHooks()).attempt(['lfs', direction, this.name, ...commits], TIME_LIMIT);
  }

  /** Updates all the refs or none. An empty string deletes a ref. Hooks are skipped when they could read the token. */
  async push(updates: Record<string, string>, branchTips: readonly string[] = []): Promise<Refusal> {
    // Git LFS normally uploads from the pre-push hook, which is skipped when there is a token.
    const heads = Object.entries(updates).flatMap(([ref, commit]) => (ref.startsWith('refs/heads/') && commit) || []);
    const unsent = await this.transferLargeFiles('push', [...new Set([...heads, ...branchTips])]);
    if (unsent) return unsent;
    const specs = Object.entries(updates).map(([ref, commit]) => `${commit}:${ref}`);
    const isOnlySpending = Object.keys(updates).every((ref) => ref.startsWith('refs/ralphss/spend/'));
    const options = ['--quiet', '--atomic', '--no-follow-tags', '--recurse-submodules=no'];
    const git = this.hasToken || isOnlySpending ? await this.git.withoutHooks() : this.git;
    return git.attempt(['push', ...options, this.name, ...specs], TIME_LIMIT);
  }
}
