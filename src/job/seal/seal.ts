import { basename, dirname, join } from 'node:path';
import fs from 'fs-extra';
import { decodeText } from '../../system/encoding.js';
import { isFile, unlessMissing, writeAtomic } from '../../system/files.js';
import { ABSENT } from '../../system/fingerprint.js';
import { isInside, posixRelative } from '../../system/paths.js';
import type { SetAsideEdit } from '../journal/events.js';
import { isBookkeeping, JOB_FILE, rescueDir, setAsideDir } from '../layout.js';
import { matchProtected, type SealStore } from './seal-store.js';

export interface Copy {
  print: string;
  mode: number;
}

export interface Manifest<Facts> {
  turn: number;
  /** What the engine needs to judge the turn, should it have to after a crash. */
  facts: Facts;
  workDir: string;
  protect: string[];
  /** Absolute paths that must not change during the turn, not even by appearing. */
  guarded: string[];
  copies: Record<string, Copy>;
}

/** A job's files and the protected ones, as they were when one turn began. */
export class Seal<Facts> {
  private readonly glimpses = new Map<string, Buffer>();

  constructor(
    private readonly store: SealStore<Facts>,
    readonly manifest: Manifest<Facts>,
  ) {}

  /** Notes how a file stands now, so that a deletion later in the turn does not take it back to the start. */
  glance(path: string): void {
    const content = unlessMissing(() => fs.readFileSync(path));
    if (content?.length) this.glimpses.set(path, content);
  }

  bytesOf(path: string): Buffer | undefined {
    const copy = this.manifest.copies[path];
    return copy && this.store.contentOf(copy);
  }

  original(path: string): string | undefined {
    const bytes = this.bytesOf(path);
    return bytes && decodeText(bytes, path);
  }

  hasChanged(path: string): boolean {
    return this.store.printOf(path) !== (this.manifest.copies[path]?.print ?? ABSENT);
  }

  guards(path: string): boolean {
    return this.manifest.guarded.includes(path);
  }

  /** Brings back deleted files of the job, and names them. A deleted gate is an edit unless its folder went too. */
  restoreDeleted(): string[] {
    const lost = Object.keys(this.manifest.copies).filter(
      (path) => !fs.existsSync(path) && isBookkeeping(this.store.job, path),
    );
    const restored = lost.filter(
      (path) => !this.guards(path) || basename(path) === JOB_FILE || !fs.existsSync(dirname(path)),
    );
    for (const path of restored) this.putBack(path);
    return restored;
  }

  /** Finds the guarded files that changed, and saves each new version under `logs/`. */
  setAsideEdits(): SetAsideEdit[] {
    const { guarded, protect, copies, turn, workDir } = this.manifest;
    const { dir } = this.store.job;
    const edited = [...new Set([...guarded, ...matchProtected(workDir, protect)])].filter((path) =>
      this.hasChanged(path),
    );
    return edited.map((path) => {
      const restored = copies[path]?.print ?? ABSENT;
      if (!isFile(path)) return { path, restored };
      const savedAs = `${setAsideDir(turn)}/${posixRelative(isInside(dir, path) ? dir : workDir, path).replaceAll('../', '')}`;
      fs.copySync(path, join(dir, savedAs), { dereference: true });
      return { path, savedAs, restored };
    });
  }

  putBack(path: string): void {
    const copy = this.manifest.copies[path];
    if (!isFile(path) || !copy) fs.removeSync(path);
    if (!copy) return;
    // Through a link, so that it stays a link.
    const target = isFile(path) ? fs.realpathSync(path) : path;
    writeAtomic(target, this.glimpses.get(path) ?? this.store.contentOf(copy), copy.mode);
  }

  /** Saves a kept file under `logs/`, and says where. */
  rescue(path: string, name: string): string | undefined {
    const copy = this.manifest.copies[path];
    const target = copy && join(this.store.job.dir, rescueDir(this.manifest.turn), name);
    if (target) writeAtomic(target, this.store.contentOf(copy), copy.mode);
    return target;
  }
}
