// Finds the projects that concern a job: the project in the job's folder, and the rest of a monorepo.

import { join, posix } from 'node:path';
import { detectToolchains, type FoundToolchain } from '../../ecosystems/registry.js';
import { isDirectory, listDir } from '../../system/files.js';
import { ancestors, isInside, posixRelative } from '../../system/paths.js';
import { checksGate, type Gate } from '../gate.js';

export interface Project extends FoundToolchain {
  /** Relative to the top of the checkout. */
  folder: string;
  /** The project's tests are part of the whole suite. */
  isInSuite: boolean;
  /** Wraps a command as a gate that runs in the project's folder. */
  gateFor(command: string): Gate;
}

const NO_PART = /^(\..*|node_modules|vendor|third[_-]party|examples?|samples?|templates?|docs?|tests?|fixtures)$/;

/** Projects around the `installed` package folders are included for their packages, but not for their tests. */
export async function projectsIn(top: string, dir: string, installed: readonly string[]): Promise<Project[]> {
  const found = new Map<string, Project[]>();
  const look = async (folder: string, mayBeInSuite: boolean): Promise<void> => {
    if (found.has(folder)) return;
    const toolchains = await detectToolchains(join(top, folder));
    // A Makefile beside another toolchain usually runs that toolchain's tests, which must not run twice.
    const isFallback = ({ name }: FoundToolchain): boolean =>
      name === 'Make' && toolchains.find(({ test }) => test)?.name !== name;
    const fromJob = posixRelative(dir, join(top, folder));
    const gateFor = (command: string): Gate => ({ ...checksGate([command]), folder: fromJob === '.' ? '' : fromJob });
    found.set(
      folder,
      toolchains.map((one) => ({ ...one, folder, gateFor, isInSuite: mayBeInSuite && !!one.test && !isFallback(one) })),
    );
  };
  for (const folder of ancestors(dir)) if (isInside(top, folder)) await look(posixRelative(top, folder), true);
  if (!found.get('.')?.some(({ isInSuite }) => isInSuite))
    for (const parent of new Set(['.', posix.dirname(posixRelative(top, dir))]))
      for (const name of listDir(join(top, parent)))
        if (!NO_PART.test(name) && isDirectory(join(top, parent, name))) await look(posix.join(parent, name), true);
  for (const path of installed) await look(posix.dirname(path), false);
  return [...found.values()].flat();
}
