import type { Job } from '../job/job.js';
import { displayPath } from '../system/paths.js';
import { capture } from '../system/process/process.js';
import { type Gate, textOf } from './gate.js';

export interface Problem {
  /** An error keeps the job from running. */
  level: 'error' | 'warning';
  message: string;
  fix?: string;
}

export async function checkSyntax({ root }: Pick<Job, 'root'>, gate: Gate): Promise<Problem[]> {
  const { label, script } = gate;
  // A syntax check does not run `shopt`, so extglob is switched on for scripts that enable it themselves.
  const args = ['-O', 'extglob', '-n'];
  const { exitCode, stderr, startError } = await capture({ command: 'bash', args, cwd: root, input: textOf(gate) });
  if (startError) return [{ level: 'error', message: 'Gates need bash, which is not on PATH.', fix: 'Install bash.' }];
  if (exitCode === 0) return [];
  const fix = `Fix ${'file' in script ? displayPath(root, script.file) : '`checks` in job.toml, or --verify'}.`;
  return [{ level: 'error', message: `${label} is not valid bash: ${stderr.trim().replace(/^bash: /gm, '')}`, fix }];
}
