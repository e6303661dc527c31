import { delimiter, join, relative } from 'node:path';
import { isInside } from '../system/paths.js';
import type { Move } from './local-files.js';

const PATH_VARIABLES = ['PATH', 'VIRTUAL_ENV', 'PYTHONPATH', 'NODE_PATH'];

/** Returns the variables that point into one checkout, such as an active virtualenv's, redirected to the other. */
export function movedVariables({ from, to }: Move): Record<string, string> {
  const moved = (entry: string): string =>
    entry.startsWith(from) && isInside(from, entry) ? join(to, relative(from, entry)) : entry;
  return Object.fromEntries(
    PATH_VARIABLES.flatMap((name) => {
      const value = process.env[name]?.split(delimiter).map(moved).join(delimiter);
      return value && value !== process.env[name] ? [[name, value]] : [];
    }),
  );
}
