import { basename, dirname, join } from 'node:path';
import fs from 'fs-extra';
import { decode, decodeText } from './encoding.js';
import { errorCode } from './errors.js';

const MISSING = new Set(['ENOENT', 'ENOTDIR', 'EISDIR']);

/** Returns the result of `read`, or undefined if the file does not exist. */
export function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (MISSING.has(errorCode(error) ?? '')) return undefined;
    throw error;
  }
}

/** Tolerates invalid bytes, so that a stray byte in a file such as a Makefile never stops a run. */
export function readTextIfPresent(path: string): string | undefined {
  return unlessMissing(() => decode(fs.readFileSync(path)));
}

/** Reads a file that tells ralphss or an agent what to do, and throws unless the file is valid text. */
export function readInputIfPresent(path: string): string | undefined {
  return unlessMissing(() => decodeText(fs.readFileSync(path), path));
}

export function listDir(dir: string): string[] {
  return unlessMissing(() => fs.readdirSync(dir)) ?? [];
}

/** For a walk through the user's folders, of which some may be closed to the user, as a container's volume is. */
export function listIfReadable(dir: string): fs.Dirent[] {
  try {
    return fs.readdirSync(dir, { withFileTypes: true });
  } catch {
    return [];
  }
}

export function isFile(path: string): boolean {
  return unlessMissing(() => fs.statSync(path))?.isFile() ?? false;
}

export function isDirectory(path: string): boolean {
  return unlessMissing(() => fs.statSync(path))?.isDirectory() ?? false;
}

/**
 * Replaces a file in one step, so that a crash or a full disk leaves the old content whole.
 * write-file-atomic would do, but it installs signal handlers, which a library must leave to its caller.
 */
export function writeAtomic(path: string, content: string | Buffer, mode?: number, modifiedMs?: number): void {
  const draft = `${path}.${process.pid}.tmp`;
  fs.ensureDirSync(dirname(path));
  try {
    fs.writeFileSync(draft, content);
    if (mode !== undefined) fs.chmodSync(draft, mode);
    if (modifiedMs !== undefined) fs.utimesSync(draft, modifiedMs / 1000, modifiedMs / 1000);
    fs.renameSync(draft, path);
  } catch (error) {
    fs.rmSync(draft, { force: true });
    throw error;
  }
}

/** Calls `onChange` when the system reports a write to the file. Returns a function that stops watching. */
export function watchFile(path: string, onChange: (path: string) => void): () => void {
  try {
    const watcher = fs.watch(dirname(path), (_event, name) => name === basename(path) && onChange(path));
    watcher.on('error', () => {});
    return () => watcher.close();
  } catch {
    // The system has run out of watches.
    return () => {};
  }
}

/** Joins a file's inode, size and times, so that a change can be detected without reading the file. */
export function stampOf(stat: fs.Stats | undefined): string {
  return stat ? `${stat.ino}:${stat.size}:${stat.mtimeMs}:${stat.ctimeMs}` : '';
}

export const statOf = (path: string): fs.Stats | undefined =>
  unlessMissing(() => fs.lstatSync(path, { throwIfNoEntry: false }));

/** Returns the bytes in a file, or in all the files under a folder. */
export function sizeOf(path: string): number {
  const stat = statOf(path);
  return stat?.isDirectory()
    ? listDir(path).reduce((sum, name) => sum + sizeOf(join(path, name)), 0)
    : (stat?.size ?? 0);
}

/** Folders that every glob over a project skips. */
export const NEVER_WALKED: string[] = ['**/.git/**', '**/node_modules/**', '**/.ralphss/**'];
