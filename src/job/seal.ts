import { basename, join, relative } from 'node:path';
import fs from 'fs-extra';
import { globSync } from 'tinyglobby';
import { decodeText, isFile, listDir, unlessMissing, writeAtomic } from '../system/files.js';
import { ABSENT, Fingerprints } from '../system/fingerprint.js';
import { isInside, posixRelative, stateDir } from '../system/paths.js';
import { hashOf } from '../system/text.js';
import { NEVER_WALKED } from '../system/workspace.js';
import type { SetAsideEdit } from './events.js';
import type { Job, JobPlace } from './job.js';
import {
  ignoreFile,
  isBookkeeping,
  JOB_FILE,
  LOGS_DIR,
  projectSettingsFile,
  rescueDir,
  setAsideDir,
} from './layout.js';

interface Copy {
  print: string;
  mode: number;
}

interface Manifest<Facts> {
  turn: number;
  /** What the engine needs to judge the turn, should it have to after a crash. */
  facts: Facts;
  protect: string[];
  /** Absolute paths that must not change during the turn, not even by appearing. */
  guarded: string[];
  copies: Record<string, Copy>;
}

const sealDir = (jobDir: string): string => join(stateDir(), 'seals', hashOf(jobDir));

/** Forgets a job's seal, so that a new job of the same name starts fresh. */
export function discardSeal(jobDir: string): void {
  fs.removeSync(sealDir(jobDir));
}

/** Copies, outside the work tree, of a job's files and the protected ones as they were when a turn began. */
export class Seal<Facts> {
  private readonly dir: string;
  private readonly prints = new Fingerprints();
  private readonly stored = new Set<string>();
  private readonly glimpses = new Map<string, Buffer>();
  private manifest: Manifest<Facts> | undefined;

  constructor(private readonly job: JobPlace) {
    this.dir = sealDir(job.dir);
  }

  /** The facts of that turn, if a crashed run left its seal. */
  recover(turn: number): Facts | undefined {
    const manifest: Manifest<Facts> | null = fs.readJsonSync(this.manifestFile, { throws: false });
    this.manifest = manifest?.turn === turn ? manifest : undefined;
    return this.manifest?.facts;
  }

  /** `keep` are more files to hold a copy of, which may change freely. */
  close(job: Job, sealed: Pick<Manifest<Facts>, 'turn' | 'facts' | 'protect'>, keep: readonly string[]): void {
    const { turn, facts, protect } = sealed;
    this.glimpses.clear();
    const guarded = [
      join(job.dir, JOB_FILE),
      projectSettingsFile(job.root),
      ...job.phases.map(({ gate }) => gate),
      ...this.matching(protect),
    ];
    const copies: Record<string, Copy> = {};
    for (const path of [...guarded, ...this.jobFiles(), ...keep]) if (isFile(path)) copies[path] = this.store(path);
    this.manifest = { turn, facts, protect, guarded, copies };
    writeAtomic(this.manifestFile, JSON.stringify(this.manifest));
    const needed = new Set(Object.values(copies).map(({ print }) => print));
    for (const print of this.stored) {
      if (needed.has(print)) continue;
      fs.rmSync(join(this.dir, print), { force: true });
      this.stored.delete(print);
    }
  }

  /** Notes how a file stands now, so that a deletion later in the turn does not take it back to the start. */
  glance(path: string): void {
    const content = unlessMissing(() => fs.readFileSync(path));
    if (content?.length) this.glimpses.set(path, content);
  }

  /** A text file as it was when the turn began. */
  original(path: string): string | undefined {
    const copy = this.manifest?.copies[path];
    return copy && decodeText(fs.readFileSync(join(this.dir, copy.print)), path);
  }

  hasChanged(path: string): boolean {
    return this.printOf(path) !== (this.manifest?.copies[path]?.print ?? ABSENT);
  }

  /** Whether the sealed turn had to leave that path alone. */
  guards(path: string): boolean {
    return this.manifest?.guarded.includes(path) ?? false;
  }

  /** Brings back deleted files of the job, and names them. A deleted gate is an edit unless its folder went too. */
  restoreDeleted(): string[] {
    const lost = Object.keys(this.manifest?.copies ?? {}).filter(
      (path) => isBookkeeping(this.job, path) && !fs.existsSync(path),
    );
    const restored = lost.filter(
      (path) => !this.guards(path) || basename(path) === JOB_FILE || !fs.existsSync(join(path, '..')),
    );
    for (const path of restored) this.putBack(path);
    return restored;
  }

  /** Finds the guarded files that changed, and saves each new version under `logs/`. */
  setAsideEdits(): SetAsideEdit[] {
    if (!this.manifest) return [];
    const { guarded, protect, copies, turn } = this.manifest;
    return [...new Set([...guarded, ...this.matching(protect)])].flatMap((path) => {
      const [was, is] = [copies[path]?.print ?? ABSENT, this.printOf(path)];
      if (was === is) return [];
      if (!isFile(path)) return { path, restored: was };
      const name = posixRelative(isInside(this.job.dir, path) ? this.job.dir : this.job.root, path);
      const savedAs = `${setAsideDir(turn)}/${name.replaceAll('../', '')}`;
      fs.copySync(path, join(this.job.dir, savedAs), { dereference: true });
      return { path, savedAs, restored: was };
    });
  }

  putBack(path: string): void {
    const copy = this.manifest?.copies[path];
    if (!isFile(path) || !copy) fs.removeSync(path);
    if (!copy) return;
    // Through a link, so that it stays a link.
    const target = isFile(path) ? fs.realpathSync(path) : path;
    writeAtomic(target, this.glimpses.get(path) ?? fs.readFileSync(join(this.dir, copy.print)), copy.mode);
  }

  /** Saves a kept file under `logs/`, and says where. */
  rescue(path: string, name: string): string | undefined {
    const copy = this.manifest?.copies[path];
    if (!this.manifest || !copy) return undefined;
    const target = join(this.job.dir, rescueDir(this.manifest.turn), name);
    writeAtomic(target, fs.readFileSync(join(this.dir, copy.print)), copy.mode);
    return target;
  }

  /** Brings back an edit that was set aside, unless the file has changed again since. */
  adopt({ path, savedAs, restored }: SetAsideEdit): boolean {
    const saved = savedAs && join(this.job.dir, savedAs);
    if (this.printOf(path) !== restored || (saved && !isFile(saved))) return false;
    if (saved) fs.copySync(saved, path);
    else fs.removeSync(path);
    return true;
  }

  private get manifestFile(): string {
    return join(this.dir, 'manifest.json');
  }

  private printOf(path: string): string {
    return this.prints.of(isFile(path) ? fs.realpathSync.native(path) : path);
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

  private matching(globs: readonly string[]): string[] {
    return globs.length === 0 ? [] : matchProtected(this.job.root, globs);
  }

  private jobFiles(): string[] {
    const walk = (path: string): string[] =>
      fs.lstatSync(path).isDirectory() ? listDir(path).flatMap((name) => walk(join(path, name))) : [path];
    const entries = listDir(this.job.dir).map((name) => join(this.job.dir, name));
    const own = entries.filter((path) => relative(this.job.dir, path) !== LOGS_DIR && isBookkeeping(this.job, path));
    return [...own.flatMap(walk), ignoreFile(this.job.root)];
  }
}

/** Caches that running the tests writes beside them. */
const NEVER_PROTECTED = [...NEVER_WALKED, '**/__pycache__/**', '**/.pytest_cache/**'];

/** As in .gitignore, a glob with no slash matches at any depth, and a folder stands for all that is in it. */
export function matchProtected(root: string, globs: readonly string[]): string[] {
  const patterns = globs.map((glob) => (glob.includes('/') ? glob : glob.replace(/^!?/, '$&**/')));
  const found = globSync(patterns, { cwd: root, dot: true, ignore: NEVER_PROTECTED, followSymbolicLinks: false });
  return found.map((path) => join(root, path));
}
