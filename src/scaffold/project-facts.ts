import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import { object, parseJsonObject } from '../agents/json.js';
import type { ProjectFacts } from '../plan/commands/scripts.js';
import { NEVER_WALKED, readTextIfPresent } from '../system/files.js';

/** Looks up what the project's commands would run, each when it is first asked for. */
export function projectFacts(root: string): ProjectFacts {
  const manifestIn = (folder: string): Record<string, unknown> | undefined =>
    parseJsonObject(readTextIfPresent(join(root, folder, 'package.json')) ?? '');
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
  return { projectDir: root, scriptsOf };
}
