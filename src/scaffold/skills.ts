import { basename, dirname, join } from 'node:path';
import fs from 'fs-extra';
import { listDir, readTextIfPresent, writeAtomic } from '../system/files.js';
import { packagePath } from '../system/paths.js';
import { hashOf } from '../system/text.js';

/** Beside an installed skill: the hashes of its files as we wrote them, which tell an old version from an edit. */
const RECEIPT = '.ralphss-install.json';

export interface InstalledSkill {
  dir: string;
  result: 'installed' | 'updated' | 'up to date' | 'kept';
}

/** Without what Finder leaves in a clone. */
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
      ours: forAgent(readTextIfPresent(packagePath('skills', skill, name)) ?? ''),
      theirs: readTextIfPresent(join(dir, name)),
    }));
    const stale = files.filter(({ ours, theirs }) => ours !== theirs);
    if (!force && stale.some(({ name, theirs }) => theirs !== undefined && hashOf(theirs) !== receipt[name]))
      return { dir, result: 'kept' };
    for (const { name, ours } of stale) writeAtomic(join(dir, name), ours);
    writeAtomic(
      join(dir, RECEIPT),
      `${JSON.stringify(Object.fromEntries(files.map(({ name, ours }) => [name, hashOf(ours)])))}\n`,
    );
    const isNew = files.every(({ theirs }) => theirs === undefined);
    return { dir, result: isNew ? 'installed' : stale.length > 0 ? 'updated' : 'up to date' };
  });
}
