import { join } from 'node:path';
import fs from 'fs-extra';
import pLimit from 'p-limit';
import { isFile, listDir, sizeOf, writeAtomic } from '../../../system/files.js';
import type { Entry } from '../../../system/git/entries.js';
import { Git } from '../../../system/git/git.js';
import { Importer } from './importer.js';

/** Each checkpoint is a pack, and git slows down among hundreds. */
const MOST_PACKS = 150;
/** When the store is too large, it keeps this many checkpoints of each workspace; if need be, only the last. */
const KEPT_WHEN_FULL = [20, 1];

const quoted = (path: string): string => `"${path.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;

export interface CommitForm {
  note: string;
  /** `added` is all of it, and not what differs from the ref's last commit. */
  isWhole: boolean;
  removed: Iterable<string>;
  added: Iterable<[string, Entry]>;
}

export interface StoreOptions {
  dir: string;
  /** The project's, so that ids can be compared. */
  objectFormat(): Promise<string>;
  /** Frees what it can elsewhere, and says how many bytes the store may then take. */
  makeRoom(size: number): number;
  onCut(kept: number): void;
}

/**
 * A bare repository of one job's checkpoints. It borrows no object from the project, so that no `git gc` there can take
 * one away, and it keeps files without git's filters, so that every byte comes back.
 */
export class Store {
  readonly dir: string;
  private readonly git: Git;
  private readonly inTurn = pLimit(1);
  private importer: Importer | undefined;
  /** By ref: the last checkpoint, which `isOpen` if this importer wrote it. */
  private tips = new Map<string, { id: string; isOpen?: boolean }>();
  private unweighed = { packs: 0, bytes: 0 };
  private room = 0;
  /** Goes up when the store has had to start afresh, which makes all earlier ids useless. */
  generation = 0;

  constructor(private readonly options: StoreOptions) {
    this.dir = options.dir;
    this.git = storeGit(this.dir);
  }

  /** For one writer at a time: a blob is safe from tidying only once a checkpoint holds it. */
  writing<T>(work: () => Promise<T>): Promise<T> {
    return this.inTurn(async () => {
      const isGone = this.importer && !isFile(join(this.dir, 'HEAD'));
      if (isGone) this.generation++;
      const isDue = this.unweighed.packs > MOST_PACKS || this.unweighed.bytes > this.room;
      if (isGone || isDue || !this.importer?.isOpen) await this.open();
      return work();
    });
  }

  add(bytes: Buffer): Promise<string> {
    this.unweighed.bytes += bytes.length;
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
    // Git writes the pack while we go on, and finishes it even if we are killed.
    const id = await importer.ask('\nget-mark :2\ncheckpoint\n\n');
    this.tips.set(ref, { id, isOpen: true });
    this.unweighed.packs++;
    return id;
  }

  tipOf(ref: string): string | undefined {
    return this.tips.get(ref)?.id;
  }

  /** For reading, once all that was sent is on disk. */
  async reader(): Promise<Git> {
    await this.inTurn(async () => this.importer?.isOpen && this.importer.ask('progress written\n'));
    return this.git;
  }

  async close(): Promise<void> {
    await this.inTurn(() => this.importer?.close());
    this.importer = undefined;
  }

  private async open(): Promise<void> {
    await this.importer?.close();
    if (!isFile(join(this.dir, 'info', 'attributes'))) await this.create();
    const refs = await this.git.ask(['for-each-ref', '--format=%(refname) %(objectname)']);
    this.tips = new Map([...refs.matchAll(/^(\S+) (\w+)$/gm)].map(([, ref = '', id = '']) => [ref, { id }]));
    await this.tidy();
    this.unweighed = { packs: 0, bytes: 0 };
    this.importer = new Importer(this.git);
  }

  private async create(): Promise<void> {
    // An importer that outlived the store has written its refs there again.
    fs.removeSync(this.dir);
    fs.ensureDirSync(this.dir, 0o700);
    await this.git.ask([
      'init',
      '--quiet',
      '--bare',
      '--template=',
      `--object-format=${await this.options.objectFormat()}`,
    ]);
    writeAtomic(join(this.dir, 'info', 'attributes'), '* -text -filter -ident -working-tree-encoding\n');
  }

  private async tidy(): Promise<void> {
    const packs = join(this.dir, 'objects', 'pack');
    // A killed importer leaves these, and they would keep its packs for ever.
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

/** It takes nothing from a git that called us, and no setting that would run a program or write elsewhere. */
export function storeGit(dir: string): Git {
  const unset = ['INDEX_FILE', 'WORK_TREE', 'OBJECT_DIRECTORY', 'ALTERNATE_OBJECT_DIRECTORIES', 'COMMON_DIR'];
  const env = Object.fromEntries(unset.map((name) => [`GIT_${name}`, undefined]));
  // Git for Windows takes this name too, and refuses the one that Node gives there.
  return new Git(dir, { ...env, GIT_DIR: dir, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' });
}
