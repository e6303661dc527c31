import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { errorMessage, UserError } from '../errors.js';
import { type Captured, capture, type ProcessOptions } from '../process/process.js';
import { lastLines } from '../text.js';

/** Git's output when a command failed, or undefined when the command succeeded. */
export type Refusal = string | undefined;

export type GitEnv = Record<string, string | undefined>;
export type GitLimits = Pick<ProcessOptions, 'signal' | 'timeoutMs'>;

export const splitZ = (output: string): string[] => output.split('\0').filter(Boolean);
export const joinZ = (items: Iterable<string>): string => [...items].map((item) => `${item}\0`).join('');
export const configOptions = (...settings: string[]): string[] => settings.flatMap((setting) => ['-c', setting]);

/** Runs git in one folder. A failure throws an error with git's output, except in `attempt`, which returns it. */
export class Git {
  constructor(
    readonly top: string,
    private readonly env: GitEnv = {},
    /** Options that go before every command. */
    private readonly options: readonly string[] = [],
  ) {}

  with(env: GitEnv, top: string = this.top): Git {
    return new Git(top, { ...this.env, ...env }, this.options);
  }

  /**
   * Runs a command that starts no hook and asks no question. Supervising such a command would double its cost.
   * `answers` says which exit codes are results and not failures.
   */
  async query(
    args: readonly string[],
    input?: string | Buffer,
    answers: (exitCode: number) => boolean = (exitCode) => exitCode === 0,
  ): Promise<{ exitCode: number; stdout: Buffer }> {
    // Detaching keeps Ctrl-C from reaching git. Without optional locks, the command never blocks the user's git.
    const env = { ...process.env, GIT_OPTIONAL_LOCKS: '0', ...this.env };
    const detached = process.platform !== 'win32';
    const child = spawn('git', [...this.options, ...args], { cwd: this.top, env, detached });
    const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
    child.stdout.on('data', (chunk: Buffer) => stdout.push(chunk));
    child.stderr.on('data', (chunk: Buffer) => stderr.push(chunk));
    child.stdin.on('error', () => {}).end(input);
    const [exitCode] = await once(child, 'close').catch((error) => {
      throw this.failure(args, `It could not start: ${errorMessage(error)}`);
    });
    if (exitCode !== null && answers(exitCode)) return { exitCode, stdout: Buffer.concat(stdout) };
    throw this.failure(args, lastLines(Buffer.concat(stderr).toString().slice(-4000), 40) || 'It gave no reason.');
  }

  async ask(args: readonly string[], input?: string | Buffer): Promise<string> {
    return (await this.query(args, input)).stdout.toString();
  }

  /** Runs a command that uses exit code 1 for "no" or "none", and returns undefined in that case. */
  async find(args: readonly string[], input?: string): Promise<string | undefined> {
    const { exitCode, stdout } = await this.query(args, input, (code) => code <= 1);
    return exitCode === 0 ? stdout.toString().replace(/\n$/, '') : undefined;
  }

  async holds(args: readonly string[]): Promise<boolean> {
    return (await this.find(args)) !== undefined;
  }

  /** Runs a command that may start hooks or reach a server. Any process that the command leaves behind is ended. */
  async attempt(args: readonly string[], options: GitLimits & { input?: string } = {}): Promise<Refusal> {
    const whole = [...this.options, ...args];
    return refusal(await capture({ ...options, command: 'git', args: whole, cwd: this.top, env: this.env }));
  }

  async perform(args: readonly string[], options: { input?: string } = {}): Promise<void> {
    const words = await this.attempt(args, options);
    if (words !== undefined) throw this.failure(args, words);
  }

  /** Lists the settings in the order that git reads them. `options` can narrow them, as `--local` does. */
  async config(...options: string[]): Promise<[key: string, value: string][]> {
    const records = splitZ(await this.ask(['config', ...options, '--list', '-z']));
    return records.map((record) => record.split(/\n(.*)/s)).map(([key = '', value = 'true']) => [key, value]);
  }

  /** Returns a git that runs none of the project's code. Since git 2.54, the config can define hooks too. */
  async withoutHooks(): Promise<Git> {
    const keys = (await this.config()).map(([key]) => key).filter((key) => /^hook\..*\.event$/.test(key));
    const disabled = keys.map((key) => key.replace(/event$/, 'enabled=false'));
    return new Git(this.top, this.env, configOptions('core.hooksPath=/dev/null', 'core.fsmonitor=false', ...disabled));
  }

  /** Returns the absolute path of a folder in git's data, which settings such as `core.hooksPath` can move. */
  async pathOf(name: 'hooks' | 'objects'): Promise<string> {
    return resolve(this.top, (await this.ask(['rev-parse', '--git-path', name])).trimEnd());
  }

  failure(args: readonly string[], words: string): UserError {
    const command = args.find((arg) => /^[a-z][a-z-]*$/.test(arg));
    return new UserError(`git ${command} failed in ${this.top}:\n${words}`, 'Fix that, then run again.', 3);
  }
}

function refusal({ exitCode, stdout, stderr, startError, timedOut }: Captured): Refusal {
  if (exitCode === 0) return undefined;
  const words = lastLines(`${stdout}${stderr}`.slice(-4000), 40);
  return (
    startError ?? (timedOut ? `${words}\n(timed out)` : words || 'git gave no reason; a commit hook may have failed.')
  );
}
