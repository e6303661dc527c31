import { UserError } from '../../system/errors.js';
import type { Git, Refusal } from '../../system/git/git.js';
import { Repository } from '../../system/git/repository.js';

const TIMEOUT_MS = 600_000;
const JOBS = 'refs/ralphss/jobs/';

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

/** A job's name, as part of a ref's. */
export const refKeyOf = (name: string): string => name.normalize('NFC').replace(/[^\p{L}\p{N}_-]+/gu, '-');
export const jobRef = (key: string): string => JOBS + key;
/** For half-done work that a machine of CI had set aside. */
export const shelvedRefs = (key: string): string => `refs/ralphss/half-done/${key}/`;
export const jobKeysIn = ({ refs }: Listing): string[] =>
  [...refs.keys()].flatMap((ref) => (ref.startsWith(JOBS) ? ref.slice(JOBS.length) : []));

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
    if (!repository) throw new UserError('A job travels by git, and this is no git repository.', 'Run it in a clone.');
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
    const lines = (
      await this.git.ask([
        ...(await this.repository.noHooks()),
        'ls-remote',
        '--symref',
        this.name,
        'HEAD',
        'refs/heads/*',
        'refs/ralphss/*',
      ])
    ).split('\n');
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
    const args = [
      ...(await this.repository.noHooks()),
      'fetch',
      '--quiet',
      '--no-tags',
      '--no-recurse-submodules',
      this.name,
      `+${ref}:${this.seen(ref)}`,
    ];
    const refusal = await this.git.attempt(args, { timeoutMs: TIMEOUT_MS });
    if (refusal) throw this.git.failure(['fetch'], refusal);
    return ref.endsWith('*')
      ? ''
      : ((await this.repository.find(['rev-parse', '--verify', '--quiet', this.seen(ref)])) ?? '');
  }

  /** Git LFS normally downloads during checkout, but checkouts do not get the token, so files are fetched first. */
  async fetchLargeFiles(commits: readonly string[]): Promise<void> {
    const refusal = await this.transferLargeFiles('fetch', commits);
    if (refusal) throw this.git.failure(['lfs'], refusal);
  }

  private async transferLargeFiles(direction: 'fetch' | 'push', commits: readonly string[]): Promise<Refusal> {
    const search = ['grep', '--quiet', 'filter=lfs', ...commits, '--', ':(glob)**/.gitattributes'];
    if (!this.hasToken || commits.length === 0 || !(await this.repository.holds(search))) return undefined;
    return this.git.attempt([...(await this.repository.noHooks()), 'lfs', direction, this.name, ...commits], {
      timeoutMs: TIMEOUT_MS,
    });
  }

  /** Updates all the refs or none. An empty string deletes a ref. Hooks are skipped when they could read the token. */
  async push(updates: Record<string, string>, branchTips: readonly string[] = []): Promise<Refusal> {
    // Git LFS normally uploads from the pre-push hook, which is skipped when there is a token.
    const heads = Object.entries(updates).flatMap(([ref, commit]) => (ref.startsWith('refs/heads/') && commit) || []);
    const unsent = await this.transferLargeFiles('push', [...new Set([...heads, ...branchTips])]);
    if (unsent) return unsent;
    const specs = Object.entries(updates).map(([ref, commit]) => `${commit}:${ref}`);
    const isOwnBusiness = Object.keys(updates).every((ref) => ref.startsWith('refs/ralphss/spend/'));
    const options = ['--quiet', '--atomic', '--no-follow-tags', '--recurse-submodules=no'];
    return this.git.attempt(
      [
        ...(this.hasToken || isOwnBusiness ? await this.repository.noHooks() : []),
        'push',
        ...options,
        this.name,
        ...specs,
      ],
      {
        timeoutMs: TIMEOUT_MS,
      },
    );
  }
}
