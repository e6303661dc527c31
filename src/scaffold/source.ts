import { resolve } from 'node:path';
import fs from 'fs-extra';
import { LARGEST_PLAN_BYTES, tooLarge } from '../plan/parse.js';
import { decodeText } from '../system/encoding.js';
import { errorCode, UserError } from '../system/errors.js';
import { isDirectory, isFile } from '../system/files.js';
import { namesIssue, readIssue } from './github-issue.js';

/** The text that a job is made from. */
export interface Source {
  /** The file's name, as the user typed it. */
  name: string;
  /** Missing for standard input. */
  path?: string;
  /** Set if the source is a GitHub issue. */
  url?: string;
  text: string;
}

const STDIN = '-';

export async function readSource(file: string, cwd: string): Promise<Source> {
  if (namesIssue(file) && !isFile(resolve(cwd, file))) return { name: file, ...(await readIssue(file, cwd)) };
  const [name, path] = file === STDIN ? ['standard input', undefined] : [file, resolve(cwd, file)];
  if (path && isDirectory(path)) throw new UserError(`${file} is a folder, not a file.`, 'Name the file in it.');
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (path ? fs.createReadStream(path) : process.stdin) as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > LARGEST_PLAN_BYTES) throw tooLarge(name);
      chunks.push(chunk);
    }
  } catch (error) {
    if (errorCode(error) !== 'ENOENT') throw error;
    throw new UserError(`There is no file named ${file}.`, `Check the path; it is read from ${cwd}.`);
  }
  const text = decodeText(Buffer.concat(chunks), name);
  if (text.trim() === '')
    throw new UserError(`${name} is empty.`, 'Write what is to be done, such as `- [ ] Add the table`.');
  return { name, path, text };
}
