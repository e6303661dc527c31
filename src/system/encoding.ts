import { isUtf8 } from 'node:buffer';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { UserError } from './errors.js';

/** UTF-8, or what a byte order mark says, with `\n` endings. Each invalid byte becomes U+FFFD, so this never throws. */
export const decode = (bytes: Buffer): string => legacyHookDecode(bytes, 'utf-8').replace(/\r\n?/g, '\n');

/** Decodes a file in which every word matters, such as a plan. Throws on invalid text instead of guessing. */
export function decodeText(bytes: Buffer, name: string): string {
  const text = decode(bytes);
  const at = text.search(isUtf8(bytes) ? /\0/ : /[\0\ufffd]/);
  if (at === -1) return text;
  const what = text.includes('\0') ? 'a binary file, or UTF-16 with no byte order mark' : 'not valid UTF-8';
  const line = text.slice(0, at).split('\n').length;
  throw new UserError(`${name}, line ${line}: this is ${what}.`, 'Open it in an editor, and save it as UTF-8.');
}

/** For a search: a UTF-16 file is read as UTF-8 too, because a shell's `>>` appends UTF-8 to it. */
export const decodeBothWays = (bytes: Buffer): string =>
  (bytes[0] ?? 0) >= 0xfe ? `${decode(bytes)}\n${bytes.toString()}` : decode(bytes);
