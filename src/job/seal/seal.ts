import { basename, dirname } from 'node:path';
import fs from 'fs-extra';
import { decode } from '../../system/encoding.js';
import type { JobPlace } from '../job.js';
import { isBookkeeping, JOB_FILE } from '../layout.js';
import { fingerprintOf, type Original, readOriginal, writeOriginal } from './originals.js';

/** What is needed to judge a turn after a crash. */
export interface SealedTurn {
  turn: number;
  phase: string;
  workDir: string;
  protect: string[];
  /** The checkpoint from before the turn. */
  checkpoint: string;
}

/** A job's own files, as they were when one turn began. The workspace's files are in the turn's checkpoint. */
export class Seal {
  private readonly latest = new Map<string, Original>();

  constructor(
    private readonly job: JobPlace,
    readonly sealed: SealedTurn,
    /** By absolute path. */
    readonly originals: Map<string, Original>,
    /** Paths that must not change during the turn, not even by appearing. */
    readonly guarded: readonly string[],
  ) {}

  /** Keeps the file's current content, so that a deletion later in the turn restores this version and not the first. */
  noteLatest(path: string): void {
    const now = readOriginal(path);
    if (now?.bytes.length) this.latest.set(path, now);
  }

  textOf(path: string): string | undefined {
    const bytes = this.originals.get(path)?.bytes;
    return bytes && decode(bytes);
  }

  hasChanged(path: string): boolean {
    return fingerprintOf(readOriginal(path)) !== fingerprintOf(this.originals.get(path));
  }

  /** Brings back deleted files of the job, and names them. A deleted gate is an edit unless its folder went too. */
  restoreDeleted(): string[] {
    const lost = [...this.originals.keys()].filter((path) => !fs.existsSync(path) && isBookkeeping(this.job, path));
    const restored = lost.filter(
      (path) => !this.guarded.includes(path) || basename(path) === JOB_FILE || !fs.existsSync(dirname(path)),
    );
    for (const path of restored) this.putBack(path);
    return restored;
  }

  /** The guarded files that have changed, each with its original content. */
  edits(): Map<string, Original | undefined> {
    return new Map(
      this.guarded.filter((path) => this.hasChanged(path)).map((path) => [path, this.originals.get(path)]),
    );
  }

  putBack(path: string): void {
    writeOriginal(path, this.latest.get(path) ?? this.originals.get(path));
  }
}
