import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fs from 'fs-extra';
import type { Access } from '../../agents/agent.js';
import type { Job } from '../../job/job.js';
import { HOME_DIR, JOB_FILE, LOGS_DIR } from '../../job/layout.js';
import { holdoutFilesOf, privateDirOf } from '../../job/private-dir.js';
import type { Settings } from '../../job/settings/setting-table.js';
import { UserError } from '../../system/errors.js';
import { unlessMissing } from '../../system/files.js';
import { Repository } from '../../system/git/repository.js';
import { treeTop } from '../../system/paths.js';
import { capture, type Launcher } from '../../system/process/process.js';
import { SANDBOX_PROGRAM, sandboxPrefix } from '../../system/process/sandbox.js';
import { findProgram, splitWords } from '../../system/process/shell.js';

export interface Confined {
  job: Pick<Job, 'dir' | 'root' | 'phases'>;
  settings: Pick<Settings, 'wrap' | 'sandbox'>;
  workspace: { dir: string };
}

/** Builds the prefix that `--wrap` and `--sandbox` put before an agent, a gate or a hook. */
export function launcherFor(
  { job, settings, workspace }: Confined,
  access: Access = 'work',
  throwAway?: { dir: string; jobDir: string },
): Launcher {
  const places: Record<string, string> = {
    '{workdir}': throwAway?.dir ?? workspace.dir,
    '{jobdir}': throwAway?.jobDir ?? job.dir,
  };
  if (settings.wrap?.includes('{gitdir}')) places['{gitdir}'] = Repository.around(job.root)?.commonDir ?? job.root;
  const wrap = splitWords(settings.wrap ?? '').map((word) =>
    word.replace(/\{(work|job|git)dir\}/g, (name) => places[name] ?? name),
  );
  return async (ownPaths) => {
    if (!settings.sandbox) return { prefix: wrap };
    const repository = Repository.around(workspace.dir);
    const gitDirs = repository?.gitDirs ?? [];
    const tempDir = fs.mkdtempSync(join(tmpdir(), 'ralphss-sandbox-'));
    // Git's hooks and config stay read-only, or an agent could make ralphss run a program outside the sandbox.
    const gitControls = gitDirs.flatMap((dir) => [join(dir, 'hooks'), join(dir, 'config')]);
    const readOnly = [
      ...job.phases.map(({ gate }) => gate),
      join(job.dir, JOB_FILE),
      join(job.dir, LOGS_DIR),
      ...gitControls,
      privateDirOf(repository),
      join(job.root, HOME_DIR, 'locks'),
    ];
    const project = access === 'work' ? [repository?.top ?? workspace.dir, ...gitDirs, job.dir] : [];
    const holdout = holdoutFilesOf(job);
    const unseen = [holdout.dir, unlessMissing(() => fs.readFileSync(holdout.path, 'utf8')) ?? []].flat();
    const writable = [...project, ...ownPaths];
    if (throwAway) {
      writable.push(treeTop(throwAway.dir), throwAway.jobDir);
      unseen.push(join(job.dir, LOGS_DIR));
    }
    return {
      prefix: [...wrap, ...sandboxPrefix({ writable, readOnly, unseen, tempDir })],
      cleanUp: () => fs.removeSync(tempDir),
    };
  };
}

/** Tries `--sandbox` and `--wrap` once, so that a run never starts without the isolation that the user asked for. */
export async function requireConfinement(confined: Confined): Promise<void> {
  const { sandbox, wrap } = confined.settings;
  if (!sandbox && !wrap) return;
  const fix = sandbox
    ? `${SANDBOX_PROGRAM === 'bwrap' ? 'Install bubblewrap, and allow user namespaces.' : 'It cannot start inside another sandbox.'} ralphss will not run without the sandbox.`
    : 'Correct the --wrap command, and run again.';
  if (sandbox && !wrap && !findProgram(SANDBOX_PROGRAM))
    throw new UserError(`--sandbox needs ${SANDBOX_PROGRAM}, which is not on PATH.`, fix, 3);
  const { exitCode, stderr, startError } = await capture({
    command: 'true',
    args: [],
    cwd: confined.workspace.dir,
    launcher: launcherFor(confined),
  });
  if (exitCode !== 0)
    throw new UserError(
      `${sandbox ? '--sandbox' : '--wrap'} cannot run a command here: ${startError ?? stderr.trim()}`,
      fix,
      3,
    );
}
