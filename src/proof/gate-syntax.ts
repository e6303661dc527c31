import type { Job } from '../job/job.js';
import { readTextIfPresent } from '../system/files.js';
import { displayPath } from '../system/paths.js';
import { capture } from '../system/process/process.js';
import type { Gate } from './gate.js';

export interface Problem {
  /** An error keeps the job from running. */
  level: 'error' | 'warning';
  message: string;
  fix?: string;
}

export async function checkSyntax({ root }: Pick<Job, 'root'>, { label, script }: Gate): Promise<Problem[]> {
  const input = 'file' in script ? (readTextIfPresent(script.file) ?? '') : script.text;
  // A syntax check does not run `shopt`, so extglob is switched on for scripts that enable it themselves.
  const { exitCode, stderr, startError } = await capture({
    command: 'bash',
    args: ['-O', 'extglob', '-n'],
    cwd: root,
    input,
  });
  if (startError) return [{ level: 'error', message: 'Gates need bash, which is not on PATH.', fix: 'Install bash.' }];
  if (exitCode === 0) return [];
  const fix = `Fix ${'file' in script ? displayPath(root, script.file) : '`checks` in job.toml, or --verify'}.`;
  return [{ level: 'error', message: `${label} is not valid bash: ${stderr.trim().replace(/^bash: /gm, '')}`, fix }];
}
