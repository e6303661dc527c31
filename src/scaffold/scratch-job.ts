import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fs from 'fs-extra';
import type { JobPlace } from '../job/job.js';
import type { WrittenSettings } from '../job/settings/setting-table.js';
import { draftPromptJob } from './prompt-draft.js';
import { writeJob } from './write.js';

const scratchDirs = new Set<string>();

function removeAll(): void {
  for (const dir of scratchDirs) fs.removeSync(dir);
}

/** Makes a temporary job outside any project, for work that needs the engine and leaves nothing to resume. */
export async function withScratchJob<T>(
  title: string,
  use: (place: JobPlace) => Promise<T>,
  settings: WrittenSettings = {},
): Promise<T> {
  const cwd = fs.mkdtempSync(join(tmpdir(), 'ralphss-job-'));
  if (scratchDirs.add(cwd).size === 1) process.on('exit', removeAll);
  try {
    const draft = draftPromptJob({ cwd, kind: 'prompt', prompt: [{ text: title }], settings });
    await writeJob(draft);
    return await use({ dir: draft.dir, root: draft.root, name: draft.job.name });
  } finally {
    fs.removeSync(cwd);
    if (scratchDirs.delete(cwd) && scratchDirs.size === 0) process.off('exit', removeAll);
  }
}
