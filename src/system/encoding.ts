import { isUtf8 } from 'node:buffer';
import { createRequire } from 'node:module';
import { UserError } from './errors.js';

/** The detector takes longer to load than most commands take to run. */
const load = createRequire(import.meta.url);

/** Text in any encoding and with any line ending, as a string with `\n` endings. */
export function decode(bytes: Buffer): string {
  // Every detector that we tried misreads some valid UTF-8, so that is never put to one.
  const text = isUtf8(bytes) && !bytes.includes(0) ? new TextDecoder().decode(bytes) : decodeOther(bytes);
  return text.replace(/\r\n?/g, '\n');
}

function decodeOther(bytes: Buffer): string {
  const [{ detect }, iconv]: [typeof import('jschardet'), typeof import('iconv-lite')] = [
    load('jschardet'),
    load('iconv-lite'),
  ];
  const label = detect(bytes).encoding ?? '';
  return iconv.decode(bytes, iconv.encodingExists(label) ? label : 'windows-1252');
}

/** For a file that a person wrote for us to read. */
export function decodeText(bytes: Buffer, name: string): string {
  const text = decode(bytes);
  if (text.includes('\0')) throw new UserError(`${name} is a binary file, not text.`, 'Save it as UTF-8 text.');
  return text;
}
