import { resolve } from 'node:path';
import fs from 'fs-extra';
import { UserError } from '../system/errors.js';
import { isDirectory } from '../system/files.js';

export interface GlobalOptions {
  cwd?: string;
  verbose?: boolean;
}

/** What every command is given. */
export interface Context {
  cwd: string;
  /** Where the user's shell is, and so where a command that we print will be typed. */
  shellDir: string;
  verbose: boolean;
  /** Whether the command may ask questions. */
  interactive: boolean;
}

export function contextOf({ cwd = '.', verbose = false }: GlobalOptions): Context {
  if (!isDirectory(resolve(cwd))) throw new UserError(`--cwd ${cwd} is not a folder.`, 'Check the path.');
  const interactive = Boolean(process.stdin.isTTY && process.stdout.isTTY);
  return { cwd: fs.realpathSync.native(cwd), shellDir: process.cwd(), verbose, interactive };
}

/** A command's code. It resolves to its exit code, if that is not 0. */
export type Handler<Options> = (
  args: string[],
  options: Options,
  context: Context,
) => Promise<number | undefined> | Promise<void>;
