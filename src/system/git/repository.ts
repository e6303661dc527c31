import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import fs from 'fs-extra';
import { UserError } from '../errors.js';
import { ancestors } from '../paths.js';
import { type Captured, capture, type ProcessOptions } from '../process/process.js';
import { findProgram } from '../process/shell.js';
import { lastLines } from '../text.js';

export interface Commit {
  sha: string;
  subject: string;
}

export const formatCommit = ({ sha, subject }: Commit): string => `${sha.slice(0, 7)} ${subject}`;

export interface History {
  /** Oldest first. */
  commits: Commit[];
  /** All that those touch. */
  paths: string[];
  /** Commits that a reset, an amend or a rebase took off the branch. */
  dropped: Commit[];
}

export interface CommitRequest extends Pick<ProcessOptions, 'signal' | 'timeoutMs'> {
  paths: readonly string[];
  message: string;
}

/** Git's own words when it refused. */
export type Refusal = string | undefined;

type GitOptions = Pick<ProcessOptions, 'input' | 'env' | 'signal' | 'timeoutMs'>;

export const IDENTITY_FIX =
  'Run `git config --global user.name "Your Name"` and `git config --global user.email you@example.com`.';

/** Fields before the path in each kind of `git status --porcelain=v2` record. */
const STATUS_FIELDS: Record<string, number> = { '1': 8, u: 10, '?': 1 };

/** What ralphss asks of git. Nothing here resets, stashes, cleans or checks out. */
export class Repository {
  private constructor(readonly top: string) {}

  static async find(dir: string): Promise<Repository | undefined> {
    if (!ancestors(dir).some((folder) => fs.existsSync(join(folder, '.git'))) || !findProgram('git')) return undefined;
    // Codex's sandbox leaves empty .git folders behind.
    const probe = new Repository(dir);
    const { stdout, stderr } = await probe.git(['rev-parse', '--show-toplevel'], { env: { LC_ALL: 'C' } });
    if (stderr.includes('not a git repository')) return undefined;
    const top = stdout || (await probe.ask(['rev-parse', '--show-toplevel']));
    return new Repository(fs.realpathSync(top.replace(/\n$/, '')));
  }

  async status(except: readonly string[] = []): Promise<{ head?: string; branch?: string; paths: string[] }> {
    const flags = ['--porcelain=v2', '--branch', '--no-ahead-behind', '--no-renames', '--untracked-files=all', '-z'];
    const records = (
      await this.ask(['status', ...flags, '--', ...except.map((path) => `:(exclude,literal)${path}`)])
    ).split('\0');
    const paths = records.flatMap((record) => {
      const skip = STATUS_FIELDS[record.charAt(0)];
      return skip ? record.split(' ').slice(skip).join(' ') : [];
    });
    const head = /^# branch\.oid ([0-9a-f]+)$/.exec(records[0] ?? '')?.[1];
    return { head, branch: /^# branch\.head (?!\(detached\)$)(.+)/.exec(records[1] ?? '')?.[1], paths };
  }

  /** What has become of the branch since `base`. */
  async since(base: string | undefined): Promise<History> {
    const { commits, paths, parents } = await this.log(base ? `${base}..HEAD` : 'HEAD');
    const dropped = !base || parents.has(base) ? [] : (await this.log(`HEAD..${base}`)).commits;
    return { commits, paths, dropped };
  }

  /** What was committed after `time` on HEAD or on the branch that it has left, which loses nothing by that. */
  async sinceSwitch(base: string, left: string | undefined, time: number): Promise<History> {
    const more = [`--since=@${Math.floor(time / 1000)}`, '--ignore-missing', ...(left ? [`refs/heads/${left}`] : [])];
    const { commits, paths } = await this.log(`${base}..HEAD`, ...more);
    return { commits, paths, dropped: [] };
  }

  /** Oldest first, without merges. */
  async commitsIn(range: string): Promise<Commit[]> {
    return (await this.log(range, '--no-merges')).commits;
  }

  private async log(range: string, ...more: string[]): Promise<Omit<History, 'dropped'> & { parents: Set<string> }> {
    const flags = ['--reverse', '--no-renames', '--no-show-signature', '--name-only', '-z', '--format=%x01%H %P%x02%s'];
    const { stdout } = await this.git(['log', ...flags, ...more, range, '--']);
    const commits: Commit[] = [];
    const [paths, parents] = [new Set<string>(), new Set<string>()];
    for (const field of stdout.split('\0').map((text) => text.replace(/^\n/, ''))) {
      if (field.startsWith('\x01')) {
        const [hashes = '', subject = ''] = field.slice(1).split('\x02');
        const [sha = '', ...own] = hashes.split(' ');
        commits.push({ sha, subject });
        for (const parent of own) parents.add(parent);
      } else if (field) paths.add(field);
    }
    return { commits, paths: [...paths], parents };
  }

  /** `git diff` from `base` to the working tree. */
  async diff(base: string, flags: readonly string[], paths: readonly string[] = []): Promise<string> {
    const plain = ['--no-color', '--no-ext-diff', '--no-textconv'];
    return (await this.git(['-c', 'core.quotePath=false', 'diff', ...plain, ...flags, base, '--', ...paths])).stdout;
  }

  /** Where git writes on a commit. A linked worktree has two such folders. */
  async gitDirs(): Promise<string[]> {
    const dirs = (await this.ask(['rev-parse', '--git-common-dir', '--git-dir'])).trim().split('\n');
    return [...new Set(dirs.map((dir) => resolve(this.top, dir)))];
  }

  async hasIdentity(): Promise<boolean> {
    const results = await Promise.all(
      ['GIT_AUTHOR_IDENT', 'GIT_COMMITTER_IDENT'].map((name) => this.git(['var', name])),
    );
    return results.every(({ exitCode }) => exitCode === 0);
  }

  /** Commits those paths as they are on disk, with the user's hooks. Whatever else is staged stays staged. */
  async commit({ paths, message, ...limits }: CommitRequest): Promise<Refusal> {
    const added = await this.git(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], {
      input: paths.join('\0'),
    });
    if (added.exitCode !== 0) return refusal(added);
    const staged = new Set((await this.ask(['diff', '--cached', '--name-only', '--no-renames', '-z'])).split('\0'));
    const input = paths.filter((path) => staged.has(path)).join('\0');
    if (!input) return undefined;
    const only = ['--only', '--pathspec-from-file=-', '--pathspec-file-nul'];
    // As pathspec magic rather than GIT_LITERAL_PATHSPECS, which hooks would inherit.
    const literal = input.replace(/(^|\0)/g, '$1:(literal)');
    return refusal(await this.git(['commit', '--quiet', ...only, '-m', message], { ...limits, input: literal }));
  }

  /** Adds a commit that gives those paths the content they had in `base`. No file on disk is touched. */
  async commitAsIn(base: string | undefined, { paths, message, ...limits }: CommitRequest): Promise<Refusal> {
    const wanted = new Set(paths);
    const listing = base ? await this.ask(['ls-tree', '-r', '-z', base]) : '';
    const old = listing.split('\0').filter((entry) => wanted.has(entry.slice(entry.indexOf('\t') + 1)));
    const noObject = '0'.repeat((await this.ask(['rev-parse', 'HEAD'])).trim().length);
    const input = [...paths.map((path) => `0 ${noObject}\t${path}`), ...old, ''].join('\0');
    const env = { GIT_INDEX_FILE: join(fs.mkdtempSync(join(tmpdir(), 'ralphss-')), 'index') };
    try {
      await this.ask(['read-tree', 'HEAD'], { env });
      for (const index of [env, {}]) await this.ask(['update-index', '-z', '--index-info'], { env: index, input });
      if ((await this.git(['diff', '--cached', '--quiet'], { env })).exitCode === 0) return undefined;
      return refusal(await this.git(['commit', '--quiet', '-m', message], { ...limits, env }));
    } finally {
      fs.removeSync(dirname(env.GIT_INDEX_FILE));
    }
  }

  git(args: readonly string[], options: GitOptions = {}): Promise<Captured> {
    // Without optional locks, looking at the tree never gets in the way of the user's own git commands.
    return capture({
      ...options,
      command: 'git',
      args,
      cwd: this.top,
      env: { GIT_OPTIONAL_LOCKS: '0', ...options.env },
    });
  }

  /** Like `git`, but a failure is an error. */
  async ask(args: readonly string[], options?: GitOptions): Promise<string> {
    const result = await this.git(args, options);
    if (result.exitCode === 0) return result.stdout;
    throw new UserError(`git ${args[0]} failed in ${this.top}:\n${refusal(result)}`, 'Fix that, then run again.', 3);
  }
}

export function refusal({ exitCode, stdout, stderr, startError, timedOut }: Captured): Refusal {
  if (exitCode === 0) return undefined;
  const words = lastLines(`${stdout}${stderr}`.slice(-4000), 40);
  return (
    startError ?? (timedOut ? `${words}\n(timed out)` : words || 'git gave no reason; a commit hook may have failed.')
  );
}
