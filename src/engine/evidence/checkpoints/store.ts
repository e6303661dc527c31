import { join } from 'node:path';
import fs from 'fs-extra';
import pLimit from 'p-limit';
import { isFile, listDir, sizeOf, writeAtomic } from '../../../system/files.js';
import { listRefs } from '../../../system/git/branches.js';
import type { Entry } from '../../../system/git/entries.js';
import { Importer } from '../../../system/git/fast-import.js';
import { Git } from '../../../system/git/git.js';

/** Each checkpoint adds a pack file, and git slows down when there are hundreds. */
const MOST_PACKS = 150;
/** How many checkpoints of each workspace a full store keeps. The next number is tried if the first is too many. */
const KEPT_WHEN_FULL = [20, 1];

const quoted = (path: string): string => `"${path.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;

export interface CommitForm {
  note: string;
  /** `added` holds every file, and not just the changes since the ref's last commit. */
  isWhole: boolean;
  removed: Iterable<string>;
  added: Iterable<[string, Entry]>;
}

export interface StoreOptions {
  dir: string;
  /** Returns the project's hash algorithm. The store uses the same one, so that object ids can be compared. */
  objectFormat(): Promise<string>;
  /** Frees space in other jobs' stores, and returns how many bytes this store may use. */
  makeRoom(size: number): number;
  onCut(kept: number): void;
}

/**
 * A bare repository that holds one job's checkpoints. The store borrows no objects from the project, so `git gc` in the
 * project cannot prune them. It uses no git filters, so every file comes back byte for byte.
 */
export class Store {
  readonly dir: string;
  private readonly git: Git;
  private readonly oneAtATime = pLimit(1);
  private importer: Importer | undefined;
  /** The last checkpoint of each ref. `isOpen` means that the current importer wrote the checkpoint. */
  private tips = new Map<string, { id: string; isOpen?: boolean }>();
  private sinceTidying = { packs: 0, bytes: 0 };
  private room = 0;
  /** Increases when the store was deleted and made again, which invalidates every earlier id. */
  generation = 0;

  constructor(private readonly options: StoreOptions) {
    this.dir = options.dir;
    this.git = storeGit(this.dir);
  }

  /** Admits one writer at a time, because tidying would delete blobs that no checkpoint refers to yet. */
  writing<T>(work: () => Promise<T>): Promise<T> {
    return this.oneAtATime(async () => {
      const isGone = this.importer && !isFile(join(this.dir, 'HEAD'));
      if (isGone) this.generation++;
      const isDue = this.sinceTidying.packs > MOST_PACKS || this.sinceTidying.bytes > this.room;
      if (isGone || isDue || !this.importer?.isOpen) await this.open();
      return work();
    });
  }

  add(bytes: Buffer): Promise<string> {
    this.sinceTidying.bytes += bytes.length;
    return (this.importer as Importer).ask(`blob\nmark :1\ndata ${bytes.length}\n`, bytes, '\nget-mark :1\n');
  }

  /** Adds a commit to a ref, and resolves to its id. */
  async commit(ref: string, { note, isWhole, removed, added }: CommitForm): Promise<string> {
    const tip = this.tips.get(ref);
    const lines = [`commit ${ref}`, 'mark :2', `committer ralphss <> ${Math.floor(Date.now() / 1000)} +0000`];
    lines.push(`data ${Buffer.byteLength(note)}`, note);
    if (tip && !tip.isOpen) lines.push(`from ${tip.id}`);
    if (isWhole) lines.push('deleteall');
    const importer = this.importer as Importer;
    await importer.send(`${lines.join('\n')}\n`);
    for (const path of removed) await importer.send(`D ${quoted(path)}\n`);
    for (const [path, { mode, id }] of added) await importer.send(`M ${mode} ${id} ${quoted(path)}\n`);
    // Git writes the pack in the background, and finishes the pack even if ralphss is killed.
    const id = await importer.ask('\nget-mark :2\ncheckpoint\n\n');
    this.tips.set(ref, { id, isOpen: true });
    this.sinceTidying.packs++;
    return id;
  }

  tipOf(ref: string): string | undefined {
    return this.tips.get(ref)?.id;
  }

  /** Waits until everything that was sent is on disk, and returns a git that reads the store. */
  async reader(): Promise<Git> {
    await this.oneAtATime(async () => this.importer?.isOpen && this.importer.ask('progress written\n'));
    return this.git;
  }

  async close(): Promise<void> {
    await this.oneAtATime(() => this.importer?.close());
    this.importer = undefined;
  }

  private async open(): Promise<void> {
    await this.importer?.close();
    if (!isFile(join(this.dir, 'info', 'attributes'))) await this.create();
    this.tips = new Map([...(await listRefs(this.git, []))].map(([ref, id]) => [ref, { id }]));
    await this.tidy();
    this.sinceTidying = { packs: 0, bytes: 0 };
    this.importer = new Importer(this.git);
  }

  private async create(): Promise<void> {
    // An importer that was running when the store was deleted may have written stale refs here.
    fs.removeSync(this.dir);
    fs.ensureDirSync(this.dir, 0o700);
    const format = await this.options.objectFormat();
    await this.git.ask(['init', '--quiet', '--bare', '--template=', `--object-format=${format}`]);
    writeAtomic(join(this.dir, 'info', 'attributes'), '* -text -filter -ident -working-tree-encoding\n');
  }

  private async tidy(): Promise<void> {
    const packs = join(this.dir, 'objects', 'pack');
    // A killed importer leaves these files, and they would stop its packs from ever being removed.
    for (const name of listDir(packs)) if (/\.keep$|^tmp_/.test(name)) fs.rmSync(join(packs, name), { force: true });
    const repack = (): Promise<string> => this.git.ask(['repack', '-adqn', '--window=0', '--no-write-bitmap-index']);
    if (listDir(packs).length > MOST_PACKS) await repack();
    let size = sizeOf(this.dir);
    const limit = this.options.makeRoom(size);
    for (const kept of size > limit ? KEPT_WHEN_FULL : []) {
      const oldest = (id: string): Promise<string> =>
        this.git.ask(['rev-list', `--skip=${kept - 1}`, '--max-count=1', id]);
      const edges = (await Promise.all([...this.tips.values()].map(({ id }) => oldest(id)))).join('');
      fs.appendFileSync(join(this.dir, 'shallow'), edges);
      await repack();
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
