import { resolve } from 'node:path';
import { errorMessage, explainError } from '../system/errors.js';
import { withOwnCommand } from '../system/process/shell.js';
import { bad, tell } from '../views/style.js';
import type { GlobalOptions } from './context.js';

/** The one place where an error is shown. Returns the exit code. */
export function showError(error: unknown, { cwd = '.', verbose }: GlobalOptions): number {
  const known = explainError(error);
  const trace = verbose && error instanceof Error ? error.stack : 'This is a bug; please report it, with what -v adds.';
  const fix = known ? known.fix && withOwnCommand(known.fix, resolve(cwd)) : trace;
  tell(bad(`error: ${known?.message ?? errorMessage(error)}`), fix || undefined);
  return known?.exitCode ?? 1;
}
