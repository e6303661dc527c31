import { join, resolve } from 'node:path';
import { execaSync } from 'execa';
import fs from 'fs-extra';
import { ancestors } from '../paths.js';
import { configOptions, Git } from './git.js';

/** A work tree, with the folders in which git keeps its data. */
export class Repository extends Git {
  private constructor(
    top: string,
    /** Holds what belongs to this work tree alone: the index and HEAD. */
    readonly gitDir: string,
    /** Holds what all worktrees share: objects, refs, config and hooks. */
    readonly commonDir: string,
  ) {
    super(top);
  }

  static around(dir: string): Repository | undefined {
    if (!ancestors(dir).some((folder) => fs.existsSync(join(folder, '.git')))) return undefined;
    const args = ['rev-parse', '--show-toplevel', '--git-dir', '--git-common-dir'];
    const { stdout, stderr, exitCode } = execaSync('git', args, { cwd: dir, env: { LC_ALL: 'C' }, reject: false });
    // Codex's sandbox leaves empty .git folders behind.
    if (exitCode === undefined || /not a git repository \(or any/.test(stderr)) return undefined;
    if (exitCode !== 0) throw new Git(dir).failure(args, stderr);
    const [top = '', gitDir = '', commonDir = ''] = stdout
      .split('\n')
      .map((path) => fs.realpathSync.native(resolve(dir, path)));
    return new Repository(top, gitDir, commonDir);
  }

  /** The folders that git writes to during a commit. */
  get gitDirs(): string[] {
    return [...new Set([this.commonDir, this.gitDir])];
  }

  /** Runs `git diff` between two commits, or from one commit to the work tree. */
  diff(range: string, flags: readonly string[], paths: readonly string[] = []): Promise<string> {
    const options = ['--literal-pathspecs', ...configOptions('core.quotePath=false')];
    const plain = ['--no-color', '--no-ext-diff', '--no-textconv'];
    return this.ask([...options, 'diff', ...plain, ...flags, range, '--', ...paths]);
  }
}
