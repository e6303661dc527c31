import { UserError } from '../../system/errors.js';
import type { Git, Refusal } from '../../system/git/git.js';
import { Repository } from '../../system/git/repository.js';

const TIMEOUT_MS = 600_000;
const JOBS = 'refs/ralphss/jobs/';

export interface RemoteChoice {
  remote?: string;
  /** For an https remote. It is given to single git commands, and is never stored. */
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
export const jobKeysIn = ({ refs }: Listing): string[] =>
  [...refs.keys()].flatMap((ref) => (ref.startsWith(JOBS) ? ref.slice(JOBS.length) : []));

/** For commands that must run none of the project's code. */
export const NO_HOOKS: string[] = ['-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false'];

/** A remote that carries jobs. Nothing here forces. */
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
    const login = token && {
      GIT_CONFIG_COUNT: '1',
      GIT_CONFIG_KEY_0: `http.${url}.extraheader`,
      GIT_CONFIG_VALUE_0: `Authorization: Basic ${Buffer.from(`x-access-token:${token}`).toString('base64')}`,
    };
    const git = repository.with({ GIT_TERMINAL_PROMPT: '0', ...(/^https?:/.test(url) && login) });
    return new Remote(repository, remote, git, token !== undefined);
  }

  async list(): Promise<Listing> {
    const lines = (
      await this.git.ask([...NO_HOOKS, 'ls-remote', '--symref', this.name, 'HEAD', 'refs/heads/*', 'refs/ralphss/*'])
    ).split('\n');
    return {
      defaultBranch: lines.map((line) => /^ref: refs\/heads\/(.*)\tHEAD$/.exec(line)?.[1]).find(Boolean),
      refs: new Map(
        lines.filter((line) => /^\w+\trefs/.test(line)).map((line) => line.split('\t').reverse() as [string, string]),
      ),
    };
  }

  /** Where this clone keeps what it last saw of one of the remote's refs. */
  seen(ref: string): string {
    return ref
      .replace(/^refs\/heads\//, `refs/remotes/${this.name}/`)
      .replace(/^refs\/ralphss\//, `refs/ralphss/seen/${this.name}/`);
  }

  async fetch(ref: string): Promise<string> {
    const args = [
      ...NO_HOOKS,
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

  /** All of the refs or none. An empty commit deletes its ref. A hook that an agent left must not see the token. */
  push(updates: Record<string, string>): Promise<Refusal> {
    const specs = Object.entries(updates).map(([ref, commit]) => `${commit}:${ref}`);
    const isOwnBusiness = Object.keys(updates).every((ref) => ref.startsWith('refs/ralphss/spend/'));
    const options = ['--quiet', '--atomic', '--no-follow-tags', '--recurse-submodules=no'];
    return this.git.attempt(
      [...(this.hasToken || isOwnBusiness ? NO_HOOKS : []), 'push', ...options, this.name, ...specs],
      {
        timeoutMs: TIMEOUT_MS,
      },
    );
  }
}
