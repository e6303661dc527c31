import { dirname } from 'node:path';
import fs from 'fs-extra';

const NEWLINE = 0x0a;

/** Splits chunks into lines. A line over `maxBytes` is dropped, to keep memory bounded. */
export class LineSplitter {
  private parts: Buffer[] = [];
  private size = 0;

  constructor(
    private readonly onLine: (line: string) => void,
    private readonly maxBytes: number = 4 * 2 ** 20,
  ) {}

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      if (this.size === 0) this.onLine(chunk.toString('utf8', start, end));
      else {
        this.keep(chunk.subarray(start, end));
        this.flush();
      }
      start = end + 1;
    }
    if (start < chunk.length) this.keep(chunk.subarray(start));
  }

  /** Emits the last line if it had no newline. */
  flush(): void {
    if (this.parts.length > 0) this.onLine(Buffer.concat(this.parts).toString());
    this.parts = [];
    this.size = 0;
  }

  /** The unfinished line so far. */
  get pending(): string {
    return Buffer.concat(this.parts).toString();
  }

  private keep(part: Buffer): void {
    this.size += part.length;
    if (this.size > this.maxBytes) this.parts = [];
    else this.parts.push(part);
  }
}

/** Keeps the last bytes of a stream. */
export class Tail {
  private readonly bytes: Buffer;
  private length = 0;

  constructor(capacity: number) {
    this.bytes = Buffer.allocUnsafe(capacity);
  }

  push(chunk: Buffer): void {
    const fresh = chunk.subarray(-this.bytes.length);
    const kept = Math.min(this.length, this.bytes.length - fresh.length);
    this.bytes.copyWithin(0, this.length - kept, this.length);
    this.length = kept + fresh.copy(this.bytes, kept);
  }

  text(): string {
    return this.bytes.toString('utf8', 0, this.length);
  }
}

const LOG_LIMIT = 32 * 2 ** 20;

/** Logs raw output to a file, and never throws. Past a size limit, only the end of the output is kept. */
export class OutputLog {
  private fd: number | undefined;
  private size = 0;
  private overflow: Tail | undefined;

  constructor(private readonly path: string) {}

  write(chunk: Buffer): void {
    if (this.size < LOG_LIMIT) this.append(chunk);
    else {
      this.overflow ??= new Tail(2 ** 16);
      this.overflow.push(chunk);
    }
    this.size += chunk.length;
  }

  close(): void {
    const end = this.overflow ? `\n[cut: ${this.size} bytes in all; the end follows]\n${this.overflow.text()}` : '';
    this.append(Buffer.from(end));
    if (this.fd !== undefined) fs.closeSync(this.fd);
  }

  private append(chunk: Buffer): void {
    try {
      if (this.fd === undefined) {
        fs.ensureDirSync(dirname(this.path));
        this.fd = fs.openSync(this.path, 'w');
      }
      fs.writeSync(this.fd, chunk);
    } catch {
      // The journal will report a full disk. Losing a raw log must not stop the run.
    }
  }
}
