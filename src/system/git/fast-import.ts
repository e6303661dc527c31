import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { LineSplitter } from '../process/streams.js';
import { configOptions, type Git } from './git.js';

/** Skipping fsync and unpacking keeps checkpoints fast. They must survive a crash of ralphss, not a power cut. */
const SETTINGS = ['core.fsync=none', 'fastimport.unpackLimit=0', 'pack.compression=1', 'core.ignoreCase=false'];

/** A `git fast-import` process that stays open, because starting git costs more than writing a checkpoint. */
export class Importer {
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly waiting: { resolve(id: string): void; reject(error: Error): void }[] = [];
  private readonly closed: Promise<void>;
  private unsent = '';
  private fault: Error | undefined;

  constructor(git: Git) {
    const args = [...configOptions(...SETTINGS), 'fast-import', '--quiet', '--force', '--depth=0'];
    this.child = git.start(args);
    const lines = new LineSplitter((id) => this.waiting.shift()?.resolve(id));
    let words = '';
    this.child.stdout.on('data', (chunk: Buffer) => lines.push(chunk));
    this.child.stderr.on('data', (chunk: Buffer) => {
      words += chunk;
    });
    this.closed = new Promise((resolve) => {
      const end = (): void => {
        this.fault = git.failure(args, words.trim() || 'It was killed.');
        for (const { reject } of this.waiting.splice(0)) reject(this.fault);
        resolve();
      };
      this.child.on('close', end).on('error', end);
    });
  }

  get isOpen(): boolean {
    return this.fault === undefined;
  }

  /** Sends part of a command, and waits whenever git has not yet read the earlier parts. */
  async send(text: string): Promise<void> {
    this.unsent += text;
    if (this.unsent.length < 2 ** 16) return;
    const sent = new Promise((resolve) => this.child.stdin.write(this.unsent, resolve));
    this.unsent = '';
    await sent;
  }

  /** Sends commands, of which exactly one must print a line, and resolves to that line. */
  ask(...parts: (string | Buffer)[]): Promise<string> {
    if (this.fault) return Promise.reject(this.fault);
    const { stdin } = this.child;
    stdin.cork();
    for (const part of [this.unsent, ...parts]) stdin.write(part);
    this.unsent = '';
    stdin.uncork();
    return new Promise((resolve, reject) => this.waiting.push({ resolve, reject }));
  }

  close(): Promise<void> {
    this.child.stdin.end();
    return this.closed;
  }
}
