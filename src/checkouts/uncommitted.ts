// A plan often refers to files that the user has not committed. The agent gets copies to read, outside its checkout.

import fs from 'fs-extra';
import { filesWhere } from '../engine/evidence/checkpoints/checkpoint.js';
import { savedVersions, writeVersions } from '../engine/evidence/guard/copies.js';
import { isJobFile } from '../engine/evidence/guard/losses.js';
import { listSome } from '../system/text.js';
import { uncommittedDirOf, type WorktreeContext } from './worktrees.js';

const MOST_COPIED = 2000;

export async function showUncommitted(run: WorktreeContext): Promise<void> {
  const { checkout } = run.workspaces;
  const dir = uncommittedDirOf(run);
  const files = filesWhere(
    await checkout.current(),
    (file, path) => !file.isIgnored && !isJobFile(path) && !run.workspace.copiedPaths.includes(path),
  );
  const versions = savedVersions(files.map(([path, file]) => ({ path, file })));
  fs.removeSync(dir);
  if (files.length === 0) return;
  fs.ensureDirSync(dir, 0o700);
  await writeVersions(await checkout.store.reader(), versions.slice(0, MOST_COPIED), dir);
  run.workspaces.uncommitted = { dir, paths: versions.slice(0, MOST_COPIED).map(([path]) => path) };
  run.recorder.notice(
    'info',
    `The job starts from your last commit. The agent can read your uncommitted files as they are now, but they enter no commit and count for no check: ${listSome(files.map(([path]) => path))}.`,
  );
}
