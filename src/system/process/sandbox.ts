import { homedir } from 'node:os';
import { join } from 'node:path';
import fs from 'fs-extra';
import { isDirectory } from '../files.js';

/** Paths under the home folder that the sandbox hides. */
const SECRETS = [
  '.ssh',
  '.gnupg',
  '.aws',
  '.azure',
  '.kube',
  '.docker',
  '.config/gcloud',
  '.config/gh',
  '.config/doctl',
  '.oci',
  '.terraform.d',
  '.netrc',
  '.git-credentials',
];
const SECRET_VARIABLES =
  /^(SSH_AUTH_SOCK|AWS_(ACCESS|SECRET|SESSION)\w+|AZURE_CLIENT_\w+|GOOGLE_APPLICATION_CREDENTIALS|KUBECONFIG|DBUS_SESSION_BUS_ADDRESS)$/;

/** On macOS, a plain `mktemp` and the here-documents of bash 3.2 ignore `TMPDIR`. */
const MAC_TEMP_FILES = String.raw`(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/T/tmp\.") (regex #"^/private/(var/)?tmp/sh-thd"))`;

export interface Fence {
  writable: string[];
  /** Paths inside `writable` that stay read-only. */
  readOnly: string[];
  /** Paths to hide, in addition to the user's secrets. */
  unseen?: string[];
  tempDir: string;
}

export const SANDBOX_PROGRAM: string = process.platform === 'darwin' ? 'sandbox-exec' : 'bwrap';

/** Writes one rule of a macOS sandbox profile for each path. */
const rule = (verdict: string, paths: string[]): string =>
  paths.map((path) => `(${verdict} (subpath ${JSON.stringify(path)}))`).join('');

const bindReadOnly = (paths: string[]): string[] => paths.flatMap((path) => ['--ro-bind', path, path]);

/** Returns the arguments that run a command in the sandbox. The network stays open, since an agent needs its model. */
export function sandboxPrefix({ writable, readOnly, unseen = [], tempDir }: Fence): string[] {
  const real = (paths: readonly string[]): string[] =>
    paths.filter((path) => fs.existsSync(path)).map((path) => fs.realpathSync(path));
  const open = real([...writable, tempDir]);
  const shut = real(readOnly);
  const hidden = real([...SECRETS.map((name) => join(homedir(), name)), ...unseen]);
  const secrets = Object.keys(process.env).filter((name) => SECRET_VARIABLES.test(name));
  const environment = [
    'env',
    ...secrets.flatMap((name) => ['-u', name]),
    `TMPDIR=${tempDir}`,
    `CLAUDE_CODE_TMPDIR=${tempDir}`,
  ];
  if (process.platform === 'darwin') {
    const profile = `(version 1)(allow default)(deny file-write*)${rule('allow file-write*', [...open, '/dev'])}${MAC_TEMP_FILES}${rule('deny file-write*', shut)}${rule('deny file-read*', hidden)}`;
    return [SANDBOX_PROGRAM, '-p', profile, ...environment];
  }
  return [
    SANDBOX_PROGRAM,
    ...['--ro-bind', '/', '/', '--dev', '/dev'],
    ...['--unshare-pid', '--proc', '/proc', '--die-with-parent'],
    // Root would keep the capability to mount everything writable again.
    ...['--cap-drop', 'ALL'],
    ...open.flatMap((path) => ['--bind', path, path]),
    ...bindReadOnly(shut),
    ...hidden.flatMap((path) => (isDirectory(path) ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path])),
    '--',
    ...environment,
  ];
}

/** Returns the arguments that stop a command from writing to `dirs`, and restrict nothing else. */
export function readOnlyPrefix(dirs: readonly string[]): string[] {
  const real = dirs.filter(isDirectory).map((dir) => fs.realpathSync(dir));
  return process.platform === 'darwin'
    ? [SANDBOX_PROGRAM, '-p', `(version 1)(allow default)${rule('deny file-write*', real)}`]
    : [SANDBOX_PROGRAM, '--dev-bind', '/', '/', '--cap-drop', 'ALL', '--die-with-parent', ...bindReadOnly(real), '--'];
}
