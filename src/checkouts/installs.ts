import { join, posix } from 'node:path';
import { detectToolchains } from '../ecosystems/registry.js';
import { changesBetween, MODES } from '../system/git/entries.js';
import { Git } from '../system/git/git.js';

const foldersAbove = (path: string): string[] =>
  path === '.' ? [] : [posix.dirname(path), ...foldersAbove(posix.dirname(path))];

/** Call this before a checkout moves between the commits. Afterwards, the returned function lists the installs due. */
export async function whatToInstall(top: string, from: string, to: string): Promise<() => Promise<string[]>> {
  const changes = await changesBetween(new Git(top), from, to);
  const folders = [...new Set(changes.flatMap(({ path }) => foldersAbove(path)))].sort((a, b) => a.length - b.length);
  const declared = async (): Promise<Map<string, { folder: string; install: string; declared: string }>> => {
    const found = new Map();
    for (const folder of folders)
      for (const { name, packages } of await detectToolchains(join(top, folder)))
        if (packages) found.set(`${folder} ${name}`, { folder, ...packages });
    return found;
  };
  const before = await declared();
  return async () => {
    const due = [...(await declared())].flatMap(([key, now]) =>
      now.declared === before.get(key)?.declared ? [] : now,
    );
    // An install at the top of a monorepo also covers the monorepo's packages.
    const atTop = due.flatMap(({ folder, install }) => (folder === '.' ? install : []));
    return [
      ...(changes.some((change) => change.to?.mode === MODES.repository) ? ['`git submodule update --init`'] : []),
      ...due.flatMap(({ folder, install }) =>
        folder === '.' ? `\`${install}\`` : atTop.includes(install) ? [] : `\`${install}\` in ${folder}`,
      ),
    ];
  };
}
