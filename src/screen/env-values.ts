// Collects the values of the user's keys and passwords from env files and the environment.

import { basename, join, posix } from 'node:path';
import { unescape as percentDecoded } from 'node:querystring';
import fs from 'fs-extra';
import { decodeBothWays } from '../system/encoding.js';
import { hasSecretName, isBuildFolder, packageFolders } from '../system/file-kinds.js';
import { isFile, listIfReadable } from '../system/files.js';
import { Git } from '../system/git/git.js';
import { listUntracked, readSubmodules } from '../system/git/status.js';

const SECRET_NAME = /KEY|SECRET|TOKEN|PASS|CREDENTIAL|_PWD|WEBHOOK/i;
/** Settings with these names are public, or only say where a secret is kept. */
const OPEN_NAME = /PUBLIC|PUBLISHABLE|_(PATH|FILE|DIR|NAME|HEADER|TTL|EXPIRY)$|^GIT_CONFIG_KEY|ASKPASS/i;
/** Values like these appear in ordinary code by chance, so they are not treated as secrets. */
const ORDINARY = /^(.{0,7}|[a-z_-]{8,11}|\d{8,11}|[/~$].*|\.\.?\/.*|.*(change.?me|your[_-]|example|x{8}).*)$/is;
const SETTING = /^[ \t]*(?:export +)?["']?([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"([^"]*)"|'([^']*)'|(\S*))/gm;
const LARGEST_FILE_BYTES = 1e6;

const passwordsIn = (value: string): string[] =>
  [...value.matchAll(/:\/\/[^\s/:@]*:([^\s/]+)@/g)].flatMap(([, password = '']) => [
    password,
    percentDecoded(password),
  ]);

function namedSecret(name: string, value: string): string[] {
  const isAddress = value.includes('://') && !/WEBHOOK/i.test(name);
  return SECRET_NAME.test(name) && !OPEN_NAME.test(name) && !isAddress ? value.split(/\r?\n/) : [];
}

/** A long run of letters and digits is a key whatever its setting is called, as in a Sentry address. */
const randomPartsOf = (value: string): string[] =>
  (value.match(/[A-Za-z0-9]{20,}/g) ?? []).filter((part) => /\d/.test(part) && /[A-Za-z]/.test(part));

const withoutOrdinary = (values: readonly string[]): string[] =>
  values.filter((value) => !ORDINARY.test(value) && !value.startsWith('-----'));

export function valuesInFile(path: string): string[] {
  const text =
    isFile(path) && fs.statSync(path).size <= LARGEST_FILE_BYTES ? decodeBothWays(fs.readFileSync(path)) : '';
  return withoutOrdinary(
    [...text.matchAll(SETTING)].flatMap(([, name = '', ...forms]) => {
      const value = forms.find((form) => form !== undefined) ?? '';
      return [
        ...namedSecret(name, value),
        ...passwordsIn(value),
        ...(OPEN_NAME.test(name) ? [] : randomPartsOf(value)),
      ];
    }),
  );
}

export const valuesInEnvironment = (): string[] =>
  withoutOrdinary(
    Object.entries(process.env).flatMap(([name, value = '']) => [...namedSecret(name, value), ...passwordsIn(value)]),
  );

/** Lists untracked files with names like `.env`, anywhere in the checkout and its submodules. */
export async function secretFilesIn(top: string, git: Git | undefined): Promise<string[]> {
  // Git names only the outermost untracked folder.
  const untracked = git ? await listUntracked(git, '--directory') : listIfReadable(top).map(({ name }) => name);
  const paths = untracked.flatMap((path) => [path, ...pathsUnder(top, path)]);
  const found = paths.filter(hasSecretName).map((path) => join(top, path));
  for (const { path } of git ? await readSubmodules(git) : []) {
    const dir = join(top, path);
    if (fs.existsSync(join(dir, '.git'))) found.push(...(await secretFilesIn(dir, new Git(dir)).catch(() => [])));
  }
  return found;
}

/** Does not go below the top of installed packages, whose sample keys are not the user's, of build output, or of git's data. */
function pathsUnder(top: string, folder: string): string[] {
  const entries = listIfReadable(join(top, folder));
  const pathOf = ({ name }: fs.Dirent): string => posix.join(folder, name);
  const path = posix.join(folder, '/');
  const isForeign = basename(folder) === '.git' || isBuildFolder(path) || packageFolders(entries.map(pathOf))(path);
  return entries.flatMap((entry) =>
    entry.isDirectory() && !isForeign ? pathsUnder(top, pathOf(entry)) : pathOf(entry),
  );
}
