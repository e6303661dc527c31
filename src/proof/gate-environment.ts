import { delimiter, join } from 'node:path';
import { isDirectory } from '../system/files.js';
import { ancestors, isInside, treeTop } from '../system/paths.js';
import { findVirtualenv } from '../system/project.js';

/** What a gate needs to run as a person at that project would type it, and to end by itself. */
export function gateEnvironment(dir: string): Record<string, string> {
  const top = treeTop(dir);
  const folders = ancestors(dir).filter((folder) => isInside(top, folder));
  // One that the user has activated is their choice.
  const virtualenv = process.env.VIRTUAL_ENV ? undefined : findVirtualenv(dir);
  const programs = [
    ...(virtualenv ? ['bin', 'Scripts'].map((name) => join(virtualenv, name)) : []),
    ...folders.map((folder) => join(folder, 'node_modules', '.bin')),
  ].filter(isDirectory);
  return {
    CI: process.env.CI || 'true',
    PATH: [...programs, process.env.PATH].join(delimiter),
    ...(virtualenv && { VIRTUAL_ENV: virtualenv }),
  };
}
