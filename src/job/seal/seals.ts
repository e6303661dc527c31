import { basename, join, resolve } from 'node:path';
import fs from 'fs-extra';
import { isDirectory, isFile, listDir, statOf, writeAtomic } from '../../system/files.js';
import { Repository } from '../../system/git/repository.js';
import { displayPath, treeTop } from '../../system/paths.js';
import { liveLocks } from '../control/lock.js';
import type { Job, JobPlace } from '../job.js';
import { GUIDE_FILES, ignoreFile, JOB_FILE, journalFile, projectSettingsFiles } from '../layout.js';
import { JOBS_DIR, openSeals, privateDirIn, privateDirsAt, privateDirsOf } from '../private-dir.js';
import { jobFiles } from './job-files.js';
import { type Original, readOriginal } from './originals.js';
import { Seal, type SealedTurn } from './seal.js';

/** How often a seal's file is touched, which tells the next run when this one died. */
export const HEARTBEAT_MS = 250;

/** Paths inside the project are relative, so that a seal follows a rename. */
interface SealFile extends SealedTurn {
  job: { dir: string; root: string };
  guarded: string[];
  originals: Record<string, { base64: string; mode: Original['mode'] }>;
}

const spareJournal = (sealsDir: string): string => join(sealsDir, 'events.jsonl');
const revivalMark = (sealsDir: string): string => join(sealsDir, 'revived');

/** The seals of the turns that are running, on disk for the run that follows a crash. */
export class Seals {
  private readonly open = new Map<number, Seal>();
  private readonly top: string;

  constructor(
    private readonly job: JobPlace,
    private readonly dir: string,
  ) {
    this.top = treeTop(job.root);
  }

  /** `keep` lists more files to copy. Unlike guarded files, the turn may change them. */
  seal(job: Job, turn: SealedTurn, keep: readonly string[]): Seal {
    const guarded = [
      join(job.dir, JOB_FILE),
      // The review holds the work against this copy of the plan.
      ...(job.phases.length > 0 ? [join(job.dir, GUIDE_FILES.spec)] : []),
      ...projectSettingsFiles(turn.workDir),
      ...job.phases.map(({ gate }) => gate),
    ];
    const others = [...this.open.values()];
    const originals = new Map<string, Original>();
    // A file that appeared in the job during another running turn belongs to that turn, and may be temporary.
    const own = jobFiles(job).filter((path) => others.every((other) => other.originals.has(path)));
    for (const path of new Set([...guarded, ...own, ...keep])) {
      // Another running turn's edit of a guarded file must not become the original.
      const guard = others.find((other) => other.guarded.includes(path));
      const original = guard ? guard.originals.get(path) : readOriginal(path);
      if (original) originals.set(path, original);
    }
    const seal = new Seal(this.job, turn, originals, guarded);
    this.save(seal);
    return seal;
  }

  save(seal: Seal): void {
    this.write(seal);
    this.open.set(seal.sealed.turn, seal);
    this.linkJournal();
  }

  /** Writes the seal without opening it. `lastBeat` keeps the time at which a killed turn was last alive. */
  write(seal: Seal, lastBeat?: number): void {
    const { sealed, guarded, originals } = seal;
    const short = (path: string): string => displayPath(this.top, path);
    const stored = [...originals].map(([path, { bytes, mode }]) => [
      short(path),
      { base64: bytes.toString('base64'), mode },
    ]);
    const file: SealFile = {
      ...sealed,
      job: { dir: short(this.job.dir), root: short(this.job.root) },
      workDir: short(sealed.workDir),
      guarded: guarded.map(short),
      originals: Object.fromEntries(stored),
    };
    writeAtomic(this.fileOf(sealed.turn), JSON.stringify(file), 0o600, lastBeat);
  }

  /** Makes a hard link to the journal. The link survives if a turn deletes the job and the runner is then killed. */
  private linkJournal(): void {
    const [journal, link] = [journalFile(this.job.dir), spareJournal(this.dir)];
    if (statOf(journal)?.ino === statOf(link)?.ino) return;
    try {
      fs.rmSync(link, { force: true });
      fs.linkSync(journal, link);
    } catch {
      // The link is on another disk, or the disk has no hard links. The job is then safe only while its runner lives.
    }
  }

  /** Makes the runner's own edit of a file the new original, so that no running turn is blamed for the edit. */
  follow(path: string): void {
    const original = readOriginal(path);
    if (!original) return;
    for (const seal of this.open.values()) {
      seal.originals.set(path, original);
      this.save(seal);
    }
  }

  /** Whether the job had to be brought back before this run could find it. */
  get wasRevived(): boolean {
    return isFile(revivalMark(this.dir));
  }

  /** The seal that a crashed run left on that turn. */
  recover(turn: number): Seal | undefined {
    const file: SealFile | null = fs.readJsonSync(this.fileOf(turn), { throws: false });
    if (!file) return undefined;
    const { guarded, originals, job: _, ...sealed } = file;
    const whole = (path: string): string => resolve(this.top, path);
    const read = Object.entries(originals).map(
      ([path, { base64, mode }]) => [whole(path), { bytes: Buffer.from(base64, 'base64'), mode }] as const,
    );
    return new Seal(this.job, { ...sealed, workDir: whole(sealed.workDir) }, new Map(read), guarded.map(whole));
  }

  /** Notes that the turn is still going on. */
  beat(turn: number): void {
    const now = new Date();
    // A failure is ignored. If the agent has deleted the file, the seal is still in memory.
    fs.utimes(this.fileOf(turn), now, now, () => {});
  }

  lastBeat(turn: number): number | undefined {
    return statOf(this.fileOf(turn))?.mtimeMs;
  }

  lift(turn: number): void {
    this.open.delete(turn);
    for (const file of [this.fileOf(turn), revivalMark(this.dir)]) fs.rmSync(file, { force: true });
  }

  private fileOf(turn: number): string {
    return join(this.dir, `turn-${turn}.json`);
  }
}

/** Brings back the jobs that a `git clean -fdx` took during a turn whose runner was then killed. */
export function reviveJobs(cwd: string): void {
  const repository = Repository.around(cwd);
  if (!repository) return;
  const shelf = join(privateDirIn(repository), JOBS_DIR);
  for (const dirs of listDir(shelf).map((name) => privateDirsAt(join(shelf, name)))) {
    const [name] = openSeals(dirs);
    const file: SealFile | null =
      name && isFile(spareJournal(dirs.seals)) ? fs.readJsonSync(join(dirs.seals, name), { throws: false }) : null;
    if (!file) continue;
    const [dir, root] = [resolve(repository.top, file.job.dir), resolve(repository.top, file.job.root)];
    // A person who removes one job leaves `.ralphss/.gitignore` in place, and `git clean` does not.
    const isCleanedAway = isDirectory(root) && !isFile(join(dir, JOB_FILE)) && !isFile(ignoreFile(root));
    if (
      !isCleanedAway ||
      privateDirsOf({ dir, root }, repository).job !== dirs.job ||
      liveLocks(root).some(({ job }) => job === dir)
    )
      continue;
    fs.copySync(spareJournal(dirs.seals), journalFile(dir));
    fs.writeFileSync(revivalMark(dirs.seals), '');
    new Seals({ dir, root, name: basename(dir) }, dirs.seals).recover(file.turn)?.restoreDeleted();
  }
}
