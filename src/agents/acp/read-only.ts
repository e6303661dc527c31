// Some ACP agents write files without asking, so refusing their requests does not make a turn read-only.

import { basename, join } from 'node:path';
import fs from 'fs-extra';
import { globSync } from 'tinyglobby';
import { NEVER_WALKED, statOf } from '../../system/files.js';
import { Git } from '../../system/git/git.js';
import { Repository } from '../../system/git/repository.js';
import { listFiles } from '../../system/git/status.js';
import type { Launcher } from '../../system/process/process.js';
import { capture } from '../../system/process/process.js';
import { readOnlyPrefix } from '../../system/process/sandbox.js';
import type { AgentCall } from '../agent.js';

export interface ReadOnlyPlace {
  cwd: string;
  launcher?: Launcher;
}

let canMountReadOnly: Promise<boolean> | undefined;

/** Where a read-only turn runs: in the project, mounted read-only, or in a copy under `scratch` if mounting fails. */
export async function readOnlyPlace(
  { cwd, jobDir, launcher, settings }: AgentCall,
  scratch: string,
): Promise<ReadOnlyPlace> {
  if (settings.sandbox) return { cwd, launcher };
  const repository = Repository.around(cwd);
  const [command = '', ...args] = readOnlyPrefix([repository?.top ?? cwd, ...(repository?.gitDirs ?? []), jobDir]);
  canMountReadOnly ??= capture({ command, args: [...args, 'true'], cwd }).then(({ exitCode }) => exitCode === 0);
  if (await canMountReadOnly)
    return {
      cwd,
      async launcher(ownPaths) {
        const outer = await launcher?.(ownPaths);
        return { ...outer, prefix: [command, ...args, ...(outer?.prefix ?? [])] };
      },
    };
  const files = repository
    ? await listFiles(new Git(cwd))
    : globSync('**', { cwd, dot: true, ignore: NEVER_WALKED, followSymbolicLinks: false });
  const copy = join(scratch, basename(cwd));
  fs.ensureDirSync(copy);
  for (const file of files) if (statOf(join(cwd, file))?.isFile()) fs.copySync(join(cwd, file), join(copy, file));
  return { cwd: copy, launcher };
}
