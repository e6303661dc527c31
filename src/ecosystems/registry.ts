import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import fs from 'fs-extra';
import { listDir, readTextIfPresent } from '../system/files.js';
import { cmake } from './cmake.js';
import { dotnet } from './dotnet.js';
import type { Ecosystem, Probe, ProjectFiles, ReadResults, Toolchain } from './ecosystem.js';
import { go } from './go.js';
import { jvm } from './jvm.js';
import { make } from './make.js';
import { node } from './node.js';
import { php } from './php.js';
import { python } from './python.js';
import { joinReports } from './results/reports.js';
import { readTap } from './results/tap.js';
import { ruby } from './ruby.js';
import { rust } from './rust.js';

/** If a project matches several ecosystems, the first that has a test command supplies the default check. */
export const ECOSYSTEMS: readonly Ecosystem[] = [node, rust, go, python, jvm, dotnet, ruby, php, cmake, make];

export type FoundToolchain = Toolchain & Pick<Ecosystem, 'keptBuilds'>;

export async function detectToolchains(dir: string): Promise<FoundToolchain[]> {
  const names = listDir(dir);
  const files: ProjectFiles = {
    dir,
    has: (name) =>
      typeof name === 'string' ? fs.existsSync(join(dir, name)) : names.some((entry) => name.test(entry)),
    read: (path) => readTextIfPresent(join(dir, path)) ?? '',
  };
  const found = ECOSYSTEMS.map(async ({ recognise, listen, keptBuilds }) => {
    const toolchain = await recognise(files);
    // With no `listen`, no runner ever reports. A failing suite must then not be mistaken for a runner that cannot start.
    return toolchain ? { ...(!listen && { isScript: true }), ...toolchain, keptBuilds } : [];
  });
  return (await Promise.all(found)).flat();
}

/** The project's general test commands, likeliest first. */
export async function testCommands(dir: string): Promise<string[]> {
  return (await detectToolchains(dir)).flatMap(({ test }) => test ?? []);
}

/** Changes `env` so that a command runs as in a person's shell in that folder, but never starts a watch mode. */
export function activate(dir: string, env: Record<string, string>): void {
  env.CI ||= 'true';
  for (const ecosystem of ECOSYSTEMS) ecosystem.activate?.(dir, env);
}

/** A command may start the runners of several ecosystems, so all listen. If none reports, the output is read as TAP. */
export function listen(probe: Probe): ReadResults {
  const readers = ECOSYSTEMS.flatMap((ecosystem) => ecosystem.listen?.(probe) ?? []);
  return (printed) => {
    const output = stripVTControlCharacters(printed);
    const reports = readers.flatMap((read) => read(output) ?? []);
    return reports.length > 0 ? joinReports(reports) : readTap(printed);
  };
}
