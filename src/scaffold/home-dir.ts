import fs from 'fs-extra';
import { ignoreFile } from '../job/layout.js';
import { templatesFor } from '../job/templates.js';

/** Keeps `.ralphss/` out of git, unless the user has an ignore file of their own there. */
export function ignoreHomeDir(root: string): void {
  if (!fs.existsSync(ignoreFile(root))) fs.outputFileSync(ignoreFile(root), templatesFor(root)('job/gitignore', {}));
}
