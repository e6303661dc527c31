import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import fs from 'fs-extra';
import pLimit from 'p-limit';
import { globSync } from 'tinyglobby';
import { isFile, listDir, sizeOf, writeAtomic } from '../files.js';
import { listRefs } from './branches.js';
import { type Entry, isSame, objectFormatOf } from './entries.js';
import { configOptions, Git } from './git.js';

/** Each commit adds a pack and its index, and git slows down when there are hundreds. */
const MOST_PACK_FILES = 300;
const LARGEST_BATCH_BYTES = 16e6;
/** How many commits of each ref a full store keeps. The next number is tried if the first is too many. */
const KEPT_WHEN_FULL = [20, 1];
/** Skipping fsync and unpacking keeps the store fast. It must survive a crash of ralphss, not a power cut. */
const SETTINGS = ['core.fsync=none', 'fastimport.unpackLimit=0', 'pack.compression=1', 'core.ignoreCase=false'];
/** A killed git leaves these files, and they would block a ref or keep a pack from ever being removed. */
const LEFT_BY_A_KILL = ['objects/pack/{*.keep,tmp_*}', 'refs/**/*.lock'];

const quoted = (path: string): string => `"${path.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;

export interface Content {
  /** Becomes the commit's message, as JSON. */
  note: object;
  entries: ReadonlyMap<string, Entry>;
}

export interface StoreOptions {
  /** The store uses this repository's hash algorithm, so that object ids can be compared. */
  project(): Git | undefined;
  /** Frees space in other stores, and returns how many bytes this store may use. */
  makeRoom(size: number): number;
  onCut(kept: number): void;
}

/**
 * A bare repository that holds one job's checkpoints. The store borrows no objects from the project, so `git gc` in the
 * project cannot prune them. It uses no git filters, so every file comes back byte for byte.
 */
export class Store {
  readonly git: Git;
  /** Callers note here, under any key, the ids of blobs that they have added. It is emptied when blobs are lost. */
  readonly added = new Map<string, string>();
  private readonly oneAtATime = pLimit(1);
  private tips = new Map<string, { id: string } & Partial<Content>>();
  private objectFormat = '';
  private unsent = { parts: [] as Buffer[], bytes: 0 };
  /** The bytes that can be added before the store is weighed again. */
  private room = -1;

  constructor(
    readonly dir: string,
    private readonly options: StoreOptions,
  ) {
    this.git = storeGit(dir);
  }

  /** Admits one writer at a time, because tidying would delete blobs that no commit refers to yet. */
  writing<T>(work: () => Promise<T>): Promise<T> {
    return this.oneAtATime(async () => {
      if (!isFile(join(this.dir, 'info', 'attributes'))) await this.create();
      if (!this.objectFormat) await this.open();
      if (listDir(join(this.dir, 'objects', 'pack')).length > MOST_PACK_FILES) await this.repack('--keep-unreachable');
      if (this.room < 0) await this.keepToLimit();
      return work();
    });
  }

  /** Resolves to the blob's id. The blob can be read once a commit holds it. */
  async add(bytes: Buffer): Promise<string> {
    this.unsent.parts.push(Buffer.from(`blob\ndata ${bytes.length}\n`), bytes);
    this.unsent.bytes += bytes.length;
    if (this.unsent.bytes > LARGEST_BATCH_BYTES) await this.send([]);
    return createHash(this.objectFormat).update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
  }

  /** Adds a commit to a ref, unless only the time has changed. Resolves to the id of the ref's last commit. */
  async commit(ref: string, time: number, { note, entries }: Content): Promise<string> {
    const tip = this.tips.get(ref);
    const edits = tip?.entries ? [] : ['deleteall'];
    for (const path of tip?.entries?.keys() ?? []) if (!entries.has(path)) edits.push(`D ${quoted(path)}`);
    for (const [path, entry] of entries)
      if (!isSame(tip?.entries?.get(path), entry)) edits.push(`M ${entry.mode} ${entry.id} ${quoted(path)}`);
    if (tip && edits.length === 0 && isDeepStrictEqual(tip.note, note)) return tip.id;

    const message = JSON.stringify({ ...note, time });
    const header = [`commit ${ref}`, 'mark :1', `committer ralphss <> ${Math.floor(Date.now() / 1000)} +0000`];
    header.push(`data ${Buffer.byteLength(message)}`, message, ...(tip ? [`from ${tip.id}`] : []));
    const id = await this.send([...header, ...edits, '', 'get-mark :1']);
    this.tips.set(ref, { id, note, entries });
    return id;
  }

  tipOf(ref: string): Promise<string | undefined> {
    return this.writing(async () => this.tips.get(ref)?.id);
  }

  /** With `--done`, git ignores commands that a crash of ralphss has cut short. */
  private async send(commands: readonly string[]): Promise<string> {
    const input = Buffer.concat([...this.unsent.parts, Buffer.from([...commands, 'done\n'].join('\n'))]);
    const args = [...configOptions(...SETTINGS), 'fast-import', '--quiet', '--done', '--force', '--depth=0'];
    const answer = await this.git.ask(args, input);
    this.room -= input.length;
    this.unsent = { parts: [], bytes: 0 };
    return answer.trim();
  }

  /** An agent that deletes `.git` deletes the store too, so this can also happen in the middle of a run. */
  private async create(): Promise<void> {
    fs.removeSync(this.dir);
    fs.ensureDirSync(this.dir, 0o700);
    const project = this.options.project();
    const format = project ? await objectFormatOf(project).catch(() => 'sha1') : 'sha1';
    await this.git.ask(['init', '--quiet', '--bare', '--template=', `--object-format=${format}`]);
    writeAtomic(join(this.dir, 'info', 'attributes'), '* -text -filter -ident -working-tree-encoding\n');
    this.objectFormat = format;
    this.tips.clear();
    this.added.clear();
  }

  private async open(): Promise<void> {
    for (const path of globSync(LEFT_BY_A_KILL, { cwd: this.dir, absolute: true })) fs.removeSync(path);
    this.tips = new Map([...(await listRefs(this.git, []))].map(([ref, id]) => [ref, { id }]));
    this.objectFormat = await objectFormatOf(this.git);
  }

  private repack(...flags: string[]): Promise<string> {
    return this.git.ask(['repack', '-adqn', '--window=0', '--no-write-bitmap-index', ...flags]);
  }

  private async keepToLimit(): Promise<void> {
    let size = sizeOf(this.dir);
    const limit = this.options.makeRoom(size);
    for (const kept of size > limit ? KEPT_WHEN_FULL : []) {
      for (const { id } of this.tips.values()) {
        const oldestKept = await this.git.ask(['rev-list', `--skip=${kept - 1}`, '--max-count=1', id]);
        fs.appendFileSync(join(this.dir, 'shallow'), oldestKept);
      }
      await this.repack();
      this.added.clear();
      size = sizeOf(this.dir);
      if (size > limit / 2 && kept > 1) continue;
      this.options.onCut(kept);
      break;
    }
    this.room = Math.max(limit - size, limit / 10);
  }
}

/** Returns a git for the store that ignores the user's config and any variables inherited from a calling git. */
export function storeGit(dir: string): Git {
  const unset = ['INDEX_FILE', 'WORK_TREE', 'OBJECT_DIRECTORY', 'ALTERNATE_OBJECT_DIRECTORIES', 'COMMON_DIR'];
  const env = Object.fromEntries(unset.map((name) => [`GIT_${name}`, undefined]));
  // Git for Windows accepts `/dev/null` too, and refuses Node's `os.devNull`.
  return new Git(dir, { ...env, GIT_DIR: dir, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' });
}
