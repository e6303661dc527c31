import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fs from 'fs-extra';
import type { JobPlace } from '../job/job.js';
import { generate } from './generate.js';
import { draftPromptJob } from './prompt-draft.js';

/** A job that lasts only for `use`, outside any project: for work that needs the engine and leaves nothing to resume. */
export async function withScratchJob<T>(title: string, use: (place: JobPlace) => Promise<T>): Promise<T> {
  const cwd = fs.mkdtempSync(join(tmpdir(), 'ralphss-job-'));
  const remove = (): void => fs.removeSync(cwd);
  process.on('exit', remove);
  try {
    const draft = draftPromptJob({ cwd, kind: 'prompt', prompt: [{ text: title }], settings: {} });
    await generate(draft);
    return await use({ dir: draft.dir, root: draft.root, name: draft.job.name });
  } finally {
    process.off('exit', remove);
    remove();
  }
}
