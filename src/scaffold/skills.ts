import { basename, dirname, join } from 'node:path';
import fs from 'fs-extra';
import { listDir, readTextIfPresent, writeAtomic } from '../system/files.js';
import { packagePath } from '../system/paths.js';
import { hashOf } from '../system/text.js';

/**
 * A file in each skill's folder, with the hashes of what was installed. They tell an old version from a user's edit.
 */
const RECEIPT = '.ralphss-install.json';

export interface InstalledSkill {
  dir: string;
  result: 'installed' | 'updated' | 'up to date' | 'kept';
}

/** Lists a folder of the package, without dot files such as Finder's .DS_Store. */
const shipped = (...path: string[]): string[] => listDir(packagePath(...path)).filter((name) => !name.startsWith('.'));

export function installSkills(skillsDir: string, force: boolean): InstalledSkill[] {
  // Only Claude Code fills in a skill's arguments. The others leave them in the user's message.
  const forAgent = (text: string): string =>
    basename(dirname(skillsDir)) === '.agents' ? text.replaceAll('$ARGUMENTS', "see the user's message.") : text;
  return shipped('skills').map((skill) => {
    const dir = join(skillsDir, skill);
    const receipt: Record<string, string> = fs.readJsonSync(join(dir, RECEIPT), { throws: false }) ?? {};
    const files = shipped('skills', skill).map((name) => ({
      name,
      shippedText: forAgent(readTextIfPresent(packagePath('skills', skill, name)) ?? ''),
      installedText: readTextIfPresent(join(dir, name)),
    }));
    const stale = files.filter(({ shippedText, installedText }) => shippedText !== installedText);
    if (
      !force &&
      stale.some(({ name, installedText }) => installedText !== undefined && hashOf(installedText) !== receipt[name])
    )
      return { dir, result: 'kept' };
    for (const { name, shippedText } of stale) writeAtomic(join(dir, name), shippedText);
    writeAtomic(
      join(dir, RECEIPT),
      `${JSON.stringify(Object.fromEntries(files.map(({ name, shippedText }) => [name, hashOf(shippedText)])))}\n`,
    );
    const isNew = files.every(({ installedText }) => installedText === undefined);
    return { dir, result: isNew ? 'installed' : stale.length > 0 ? 'updated' : 'up to date' };
  });
}
