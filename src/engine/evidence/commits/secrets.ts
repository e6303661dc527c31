import { basename, join } from 'node:path';
import fs from 'fs-extra';
import { isFile } from '../../../system/files.js';
import type { Git } from '../../../system/git/git.js';
import type { Checkpoint } from '../checkpoints/checkpoint.js';
import { filesWhere } from '../checkpoints/checkpoint.js';
import { hasSecretName } from '../file-kinds.js';

/** Keys whose shape leaves little doubt. In the syntax that both git and JavaScript read. */
export const SECRET_PATTERN: string = [
  '-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\\\\n|.?$)',
  '(AKIA|ASIA)[0-9A-Z]{16}',
  'gh[pousr]_[A-Za-z0-9]{36}',
  'github_pat_[A-Za-z0-9_]{50}',
  'glpat-[A-Za-z0-9_-]{20}',
  'npm_[A-Za-z0-9]{36}',
  'sk-(ant|proj)-[A-Za-z0-9_-]{30}',
  '[sr]k_live_[A-Za-z0-9]{20}',
  'xox[abpr]-[0-9]{8}[A-Za-z0-9-]{10}',
  'AIza[A-Za-z0-9_-]{35}',
  ':_authToken=[A-Za-z0-9]',
].join('|');

const SECRET = new RegExp(SECRET_PATTERN, 'gms');
const LARGEST_READ_BYTES = 10e6;

/** Empty for what is too large to be source code, or is no file. */
export function textToSearch(path: string): string {
  return isFile(path) && fs.statSync(path).size <= LARGEST_READ_BYTES ? fs.readFileSync(path, 'latin1') : '';
}

/** Documentation has keys that say what they are. */
export const secretsIn = (text: string): string[] =>
  (text.match(SECRET) ?? []).filter((found) => !/EXAMPLE|x{8}/i.test(found));

export const hasMoreSecrets = (now: string, before: string): boolean => {
  const old = secretsIn(before);
  return secretsIn(now).some((found, index) => !old.includes(found) || index >= old.length);
};

const SECRET_SETTING = /^(?:export )?\w*(?:KEY|SECRET|TOKEN|PASSWORD|PASSWD)\w* *[=:] *["']?([^\s"']{8,})/gim;

/** Tells whether a text has the value of a key or a password from the user's own secret files, and the project has not. */
export function usersSecretIn(git: Git, checkpoint: Checkpoint): (text: string) => Promise<boolean> {
  const files = filesWhere(
    checkpoint,
    ({ owner, base, isIgnored }, path) =>
      owner === 'user' && !base && (isIgnored || basename(path).includes('env')) && hasSecretName(path),
  );
  const values = files.flatMap(([path]) =>
    [...textToSearch(join(git.top, path)).matchAll(SECRET_SETTING)].map(([, value = '']) => value),
  );
  const { head } = checkpoint;
  return async (text) => {
    // On standard input, since anyone can read a command's arguments.
    for (const value of values.filter((one) => text.includes(one)))
      if (!head || (await git.find(['grep', '--quiet', '--fixed-strings', '-f', '-', head], value)) === undefined)
        return true;
    return false;
  };
}
