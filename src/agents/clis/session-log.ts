import fs from 'fs-extra';
import { globSync } from 'tinyglobby';
import { unlessMissing } from '../../system/files.js';
import { LineSplitter } from '../../system/process/streams.js';
import type { Json } from '../json.js';
import { parseJsonObject, text } from '../json.js';

/** Follows a CLI's session log. The log has the tokens of each request, even for a turn that is cut short. */
export class SessionLog {
  private path: string | undefined;
  private offset = 0;
  private readonly since = Date.now();
  private readonly lines = new LineSplitter((line) => {
    const entry = parseJsonObject(line);
    // The log of a resumed session also has the earlier turns, which are already counted.
    if (entry && Date.parse(text(entry.timestamp)) >= this.since) this.onEntry(entry);
  });

  constructor(private readonly onEntry: (entry: Json) => void) {}

  /** Calls `onEntry` for each new entry of the file that `pattern` finds under `dir`. */
  read(dir: string, pattern: string): void {
    this.path ??= globSync(pattern, { cwd: dir, absolute: true }).sort().at(-1);
    const fd = this.path && unlessMissing(() => fs.openSync(this.path as string, 'r'));
    if (!fd) return;
    const chunk = Buffer.allocUnsafe(Math.max(0, fs.fstatSync(fd).size - this.offset));
    const size = fs.readSync(fd, chunk, 0, chunk.length, this.offset);
    fs.closeSync(fd);
    this.offset += size;
    this.lines.push(chunk.subarray(0, size));
  }
}
