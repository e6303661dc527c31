import { join } from 'node:path';
import fs from 'fs-extra';
import { globSync } from 'tinyglobby';
import { isFile, writeAtomic } from '../../system/files.js';
import { Fingerprints } from '../../system/fingerprint.js';
import { stateDir } from '../../system/paths.js';
import { hashOf } from '../../system/text.js';
import { NEVER_WALKED } from '../../system/workspace.js';
import type { Job, JobPlace } from '../job.js';
import type { SetAsideEdit } from '../journal/events.js';
import { JOB_FILE, projectSettingsFiles } from '../layout.js';
import { jobFiles } from './job-files.js';
import { type Copy, type Manifest, Seal } from './seal.js';

const sealDir = (jobDir: string): string => join(stateDir(), 'seals', hashOf(jobDir));

/** Forgets a job's seals, so that a new job of the same name starts fresh. */
export function discardSeals(jobDir: string): void {
  fs.removeSync(sealDir(jobDir));
}

/** Caches that running the tests writes beside them. */
const NEVER_PROTECTED = [...NEVER_WALKED, '**/__pycache__/**', '**/.pytest_cache/**'];

/** As in .gitignore, a glob with no slash matches at any depth, and a folder stands for all that is in it. */
export function matchProtected(dir: string, globs: readonly string[]): string[] {
  if (globs.length === 0) return [];
  const patterns = globs.map((glob) => (glob.includes('/') ? glob : glob.replace(/^!?/, '$&**/')));
  return globSync(patterns, { cwd: dir, dot: true, ignore: NEVER_PROTECTED, followSymbolicLinks: false }).map((path) =>
    join(dir, path),
  );
}

/** Keeps, outside the work tree, the seals of the turns that are running and the file contents that they name. */
export class SealStore<Facts> {
  private readonly dir: string;
  private readonly prints = new Fingerprints();
  private readonly stored = new Set<string>();
  private readonly open = new Map<number, Manifest<Facts>>();

  constructor(readonly job: JobPlace) {
    this.dir = sealDir(job.dir);
  }

  /** `keep` are more files to hold a copy of, which may change freely. */
  seal(job: Job, turn: Omit<Manifest<Facts>, 'guarded' | 'copies'>, keep: readonly string[]): Seal<Facts> {
    const gates = job.phases.map(({ gate }) => gate);
    const wanted = [
      join(job.dir, JOB_FILE),
      ...projectSettingsFiles(turn.workDir),
      ...gates,
      ...matchProtected(turn.workDir, turn.protect),
    ];
    // What a turn beside this one has done to a sealed file must not become the original.
    const siblings = [...this.open.values()];
    const inherited = siblings.filter(({ workDir }) => workDir === turn.workDir).flatMap(({ guarded }) => guarded);
    const guarded = inherited.length > 0 ? [...new Set(inherited)] : wanted;
    const copies: Record<string, Copy> = {};
    for (const path of [...guarded, ...jobFiles(this.job), ...keep]) {
      const sibling = siblings.find((other) => other.guarded.includes(path));
      const copy = sibling ? sibling.copies[path] : isFile(path) && this.store(path);
      if (copy) copies[path] = copy;
    }
    const manifest = { ...turn, guarded, copies };
    writeAtomic(this.manifestFile(turn.turn), JSON.stringify(manifest));
    this.open.set(turn.turn, manifest);
    this.dropUnused();
    return new Seal(this, manifest);
  }

  /** The seal that a crashed run left on that turn. */
  recover(turn: number): Seal<Facts> | undefined {
    const manifest: Manifest<Facts> | null = fs.readJsonSync(this.manifestFile(turn), { throws: false });
    return manifest ? new Seal(this, manifest) : undefined;
  }

  lift(turn: number): void {
    this.open.delete(turn);
    fs.rmSync(this.manifestFile(turn), { force: true });
  }

  /** The facts of a running turn in that workspace. */
  factsIn(workDir: string): Facts | undefined {
    return [...this.open.values()].find((manifest) => manifest.workDir === workDir)?.facts;
  }

  /** Brings back an edit that was set aside, unless the file has changed again since. */
  adopt({ path, savedAs, restored }: SetAsideEdit): boolean {
    const saved = savedAs && join(this.job.dir, savedAs);
    if (this.printOf(path) !== restored || (saved && !isFile(saved))) return false;
    if (saved) fs.copySync(saved, path);
    else fs.removeSync(path);
    return true;
  }

  printOf(path: string): string {
    return this.prints.of(isFile(path) ? fs.realpathSync.native(path) : path);
  }

  contentOf({ print }: Copy): Buffer {
    return fs.readFileSync(join(this.dir, print));
  }

  private manifestFile(turn: number): string {
    return join(this.dir, `turn-${turn}.json`);
  }

  private store(path: string): Copy {
    const print = this.printOf(path);
    if (!this.stored.has(print)) {
      fs.ensureDirSync(this.dir, 0o700);
      fs.writeFileSync(join(this.dir, print), fs.readFileSync(path));
      this.stored.add(print);
    }
    return { print, mode: fs.statSync(path).mode & 0o777 };
  }

  private dropUnused(): void {
    const needed = new Set(
      [...this.open.values()].flatMap(({ copies }) => Object.values(copies).map(({ print }) => print)),
    );
    for (const print of [...this.stored].filter((stored) => !needed.has(stored))) {
      fs.rmSync(join(this.dir, print), { force: true });
      this.stored.delete(print);
    }
  }
}
