import fs from 'fs-extra';
import { isFile } from '../../../system/files.js';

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
