import { isUtf8 } from 'node:buffer';
import { basename, dirname } from 'node:path';
import fs from 'fs-extra';
import { errorCode, UserError } from './errors.js';

const MISSING = new Set(['ENOENT', 'ENOTDIR', 'EISDIR']);

/** The result of `read`, or nothing if there is no such file. */
export function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (MISSING.has(errorCode(error) ?? '')) return undefined;
    throw error;
  }
}

export function readTextIfPresent(path: string): string | undefined {
  return unlessMissing(() => decodeText(fs.readFileSync(path), path));
}

export function listDir(dir: string): string[] {
  return unlessMissing(() => fs.readdirSync(dir)) ?? [];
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
export function writeAtomic(path: string, content: string | Buffer, mode?: number): void {
  const draft = `${path}.${process.pid}.tmp`;
  fs.ensureDirSync(dirname(path));
  try {
    fs.writeFileSync(draft, content);
    if (mode !== undefined) fs.chmodSync(draft, mode);
    fs.renameSync(draft, path);
  } catch (error) {
    fs.rmSync(draft, { force: true });
    throw error;
  }
}

/** Text as editors save it (UTF-8 or UTF-16, with or without a BOM, any line ending), with `\n` endings. */
export function decodeText(bytes: Buffer, name: string): string {
  const encoding = detectEncoding(bytes);
  let text = new TextDecoder(encoding).decode(bytes);
  if (encoding === 'utf-8' && !isUtf8(bytes)) {
    // Lone accented letters are an old Windows editor's. Runs of them are some other code page, which we cannot guess.
    if (/[\x80-\xff]{4}/.test(bytes.toString('latin1')) && !text.includes('\0')) {
      const line = text.slice(0, text.indexOf('\ufffd')).split('\n').length;
      throw new UserError(`${name}, line ${line}: this is not UTF-8 or UTF-16 text.`, 'Save it as UTF-8.');
    }
    text = new TextDecoder('windows-1252').decode(bytes);
  }
  if (text.includes('\0')) throw new UserError(`${name} is a binary file, not text.`, 'Save it as UTF-8 text.');
  return text.replace(/\r\n?/g, '\n');
}

function detectEncoding(bytes: Buffer): 'utf-8' | 'utf-16le' | 'utf-16be' {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le';
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf-16be';
  // With no BOM, UTF-16 still shows: the ASCII in it has a zero in every other byte.
  const sample = bytes.subarray(0, 2000);
  const zeros = (parity: number): number => sample.filter((byte, at) => byte === 0 && at % 2 === parity).length;
  const [even, odd] = [zeros(0), zeros(1)];
  if (bytes.length % 2 || Math.max(even, odd) < sample.length / 10) return 'utf-8';
  if (odd > even * 4) return 'utf-16le';
  return even > odd * 4 ? 'utf-16be' : 'utf-8';
}

/** Calls `onChange` when a file is written or replaced, as far as the system tells. Returns how to stop. */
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
