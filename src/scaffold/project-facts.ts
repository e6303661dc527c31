import { dirname, join } from 'node:path';
import fs from 'fs-extra';
import { globSync } from 'tinyglobby';
import { object, parseJsonObject } from '../agents/json.js';
import type { ProjectFacts } from '../plan/commands/scripts.js';
import { decode } from '../system/encoding.js';
import { NEVER_WALKED } from '../system/files.js';

/** A larger file that a check names is a compiled program. */
const LARGEST_SCRIPT = 2 ** 20;

/** Looks up what the project's commands would run, each when it is first asked for. */
export function projectFacts(root: string): ProjectFacts {
  const textOf = (path: string): string | undefined => {
    try {
      const stats = fs.statSync(join(root, path));
      return stats.isFile() && stats.size <= LARGEST_SCRIPT ? decode(fs.readFileSync(join(root, path))) : undefined;
    } catch {
      // A command whose file is missing or unreadable is judged by its name.
      return undefined;
    }
  };
  const manifestIn = (folder: string): Record<string, unknown> | undefined =>
    parseJsonObject(textOf(join(folder, 'package.json')) ?? '');
  let workspaces: Map<unknown, string> | undefined;
  const folderNamed = (name: string): string | undefined => {
    workspaces ??= new Map(
      globSync('*/**/package.json', { cwd: root, deep: 3, ignore: [...NEVER_WALKED], followSymbolicLinks: false }).map(
        (path) => [manifestIn(dirname(path))?.name, dirname(path)],
      ),
    );
    return workspaces.get(name);
  };
  const scriptsOf: ProjectFacts['scriptsOf'] = (place) => {
    const manifest = manifestIn(place) ?? (place === '.' ? undefined : manifestIn(folderNamed(place) ?? place));
    return (
      manifest &&
      Object.fromEntries(Object.entries(object(manifest.scripts)).map(([name, script]) => [name, String(script)]))
    );
  };
  return { projectDir: root, scriptsOf, textOf };
}
