import { delimiter, join, relative } from 'node:path';
import { isInside } from '../system/paths.js';
import type { Move } from './carried.js';

const PATH_VARIABLES = ['PATH', 'VIRTUAL_ENV', 'PYTHONPATH', 'NODE_PATH'];

/** Those of our variables that lead into one checkout, as an active virtualenv's do, made to lead into the other. */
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
