// Manages the lab's packages and local settings. They are copied before the job starts, so that an agent cannot make a
// gate pass by editing them.

import { join } from 'node:path';
import fs from 'fs-extra';
import { copyIntoCheckout, fingerprintOf, localFilesIn } from '../../checkouts/local-files.js';
import { listDir, statOf, writeAtomic } from '../../system/files.js';
import { hashOf } from '../../system/text.js';

/** For each project folder and tool, a hash of what its manifests and lock file declare. */
export type Declared = Record<string, string>;

interface CopiesRecord {
  /** The package folders in the checkout. `declared` says which manifests they were installed for. */
  packages: string[];
  declared: Declared;
  settings: string[];
  /** Fingerprints of the user's originals when they were copied. */
  copied: Record<string, string>;
  /** Fingerprints of the originals when the last run ended. Any later change was made by the user. */
  leftAs?: Record<string, string>;
  /** Set while folders move between the checkout and the cache. After a crash then, neither can be trusted. */
  isMoving?: boolean;
}

const MOST_CACHED = 3;
const keyOf = (declared: Declared): string => hashOf(JSON.stringify(Object.entries(declared).sort()));

export class PackageCopies {
  private record: CopiesRecord = { packages: [], declared: {}, settings: [], copied: {} };

  constructor(
    private readonly home: string,
    /** The tops of the user's checkout and of the lab's. */
    private readonly move: { from: string; to: string },
  ) {}

  get packages(): readonly string[] {
    return this.record.packages;
  }

  get declared(): Declared {
    return this.record.declared;
  }

  has(path: string): boolean {
    return path.replace(/\/$/, '') in this.record.copied;
  }

  get isEmpty(): boolean {
    return Object.keys(this.record.copied).length + this.record.packages.length === 0;
  }

  /** Reuses an earlier run's copies. Returns false if there are none, or if the user has changed the originals. */
  async reopen(): Promise<boolean> {
    const known: CopiesRecord | null = fs.readJsonSync(join(this.home, 'stock.json'), { throws: false });
    if (!known || known.isMoving) return false;
    if (known.leftAs && keyOf(known.leftAs) !== keyOf(await fingerprintsIn(this.move.from))) return false;
    this.save({ ...known, leftAs: undefined });
    return true;
  }

  /** Copies the user's packages. They are assumed to match the commit that the lab has checked out. */
  async copy(declaredFor: (packages: string[]) => Promise<Declared>): Promise<void> {
    const { from, to } = this.move;
    const { packages, settings } = await localFilesIn(from);
    for (const path of packages) await copyIntoCheckout(join(from, path), join(to, path), this.move);
    for (const path of settings) await copyIntoCheckout(join(from, path), join(this.home, 'settings', path), this.move);
    this.save({ packages, settings, declared: await declaredFor(packages), copied: await fingerprintsIn(from) });
  }

  /** Copies the packages of another checkout of the lab, since an agent may have edited the user's by now. */
  async copyFrom(other: PackageCopies): Promise<void> {
    const move = { from: other.move.to, to: this.move.to };
    for (const path of other.packages) await copyIntoCheckout(join(move.from, path), join(move.to, path), move);
    for (const path of other.record.settings)
      await copyIntoCheckout(join(other.home, 'settings', path), join(this.home, 'settings', path), move);
    this.save(other.record);
  }

  async close(): Promise<void> {
    this.save({ ...this.record, leftAs: await fingerprintsIn(this.move.from) });
  }

  /** Every experiment gets fresh copies of the settings, because a gate may have edited them. */
  copySettings(): void {
    for (const path of this.record.settings)
      fs.copySync(join(this.home, 'settings', path), join(this.move.to, path), { overwrite: false });
  }

  /** Lists the packages and settings in a checkout that have changed since before the job. */
  async changedIn(top: string): Promise<string[]> {
    return Object.entries(await fingerprintsIn(top)).flatMap(([path, print]) =>
      print === this.record.copied[path] ? [] : path,
    );
  }

  /**
   * Swaps in the packages for `wanted`, from the cache or by installing. A failed install restores the old packages.
   */
  async switchTo(wanted: Declared, install: () => Promise<boolean>): Promise<void> {
    const had = this.record;
    if (keyOf(wanted) === keyOf(had.declared)) return;
    const [old, cached] = [this.cacheDirOf(had.declared), this.cacheDirOf(wanted)];
    this.save({ ...had, isMoving: true });
    const moved = had.packages.filter((path) => statOf(join(this.move.to, path)));
    for (const path of moved) fs.moveSync(join(this.move.to, path), join(old, 'files', path), { overwrite: true });
    fs.outputJsonSync(join(old, 'folders.json'), moved);
    if (fs.existsSync(cached)) return this.restoreFromCache(wanted);

    // An installer adds to what is there, and a virtualenv must exist before pip can fill it.
    for (const path of moved) await copyIntoCheckout(join(old, 'files', path), join(this.move.to, path), this.move);
    const isInstalled = await install();
    const { packages } = await localFilesIn(this.move.to);
    if (!isInstalled) {
      for (const path of packages) fs.removeSync(join(this.move.to, path));
      return this.restoreFromCache(had.declared);
    }
    this.save({ ...had, packages, declared: wanted });
    const caches = listDir(join(this.home, 'shelves')).map((name) => join(this.home, 'shelves', name));
    const age = (path: string): number => statOf(path)?.mtimeMs ?? 0;
    for (const path of caches.sort((a, b) => age(b) - age(a)).slice(MOST_CACHED)) fs.removeSync(path);
  }

  private restoreFromCache(declared: Declared): void {
    const cached = this.cacheDirOf(declared);
    const packages: string[] = fs.readJsonSync(join(cached, 'folders.json'));
    for (const path of packages)
      fs.moveSync(join(cached, 'files', path), join(this.move.to, path), { overwrite: true });
    fs.removeSync(cached);
    this.save({ ...this.record, packages, declared, isMoving: undefined });
  }

  private cacheDirOf(declared: Declared): string {
    return join(this.home, 'shelves', keyOf(declared));
  }

  private save(record: CopiesRecord): void {
    this.record = record;
    writeAtomic(join(this.home, 'stock.json'), JSON.stringify(record));
  }
}

async function fingerprintsIn(top: string): Promise<Record<string, string>> {
  const { packages, settings } = await localFilesIn(top);
  return Object.fromEntries([...packages, ...settings].map((path) => [path, fingerprintOf(join(top, path))]));
}
