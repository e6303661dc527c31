import fs from 'fs-extra';
import { ignoreFile } from '../job/layout.js';
import { templatesFor } from '../job/templates.js';

/** Keeps `.ralphss/` out of git, unless that folder already has an ignore file. */
export function ignoreHomeDir(root: string): void {
  if (!fs.existsSync(ignoreFile(root))) fs.outputFileSync(ignoreFile(root), templatesFor(root)('job/gitignore', {}));
}
