// Packs a job as a commit under a ref. The parents are the job's last version and its branch tips, so those get pushed too.

import { isUtf8 } from 'node:buffer';
import { homedir } from 'node:os';
import { join } from 'node:path';
import fs from 'fs-extra';
import { globSync } from 'tinyglobby';
import { z } from 'zod';
import { parseJsonObject } from '../../agents/json.js';
import type { JobEvent } from '../../job/journal/events.js';
import { JournalReader } from '../../job/journal/journal.js';
import { JOB_FILE, LOGS_DIR, RUN_SCRIPT, worktreeDir } from '../../job/layout.js';
import { eventUpgrader } from '../../job/migrate/event.js';
import { upgradeJobFile } from '../../job/migrate/job-file.js';
import { Screen } from '../../screen/screen.js';
import { UserError } from '../../system/errors.js';
import { hasSecretName } from '../../system/file-kinds.js';
import { idOf } from '../../system/git/branches.js';
import { type Entry, filesIn, isPlainFile, MODES, readBlobs, writeBlob, writeTree } from '../../system/git/entries.js';
import type { Git } from '../../system/git/git.js';
import type { Remote } from '../../system/git/remote.js';
import { commitTree } from '../../system/git/revert.js';
import { stateDir, treeTop } from '../../system/paths.js';
import { escapeRegExp } from '../../system/text.js';

/** Turns a job's name into text that is valid in a ref's name. */
export const refKeyOf = (name: string): string => name.normalize('NFC').replace(/[^\p{L}\p{N}_-]+/gu, '-');

export const jobRef = (key: string): string => `refs/ralphss/jobs/${key}`;

/** The prefix of the refs that hold half-done work which a CI machine shelved. */
export const shelvedRefs = (key: string): string => `refs/ralphss/half-done/${key}/`;

/** The prefix of the refs in which runs publish what they have spent. */
export const spendRefs = (key: string): string => `refs/ralphss/spend/${key}/`;

/** The local ref that records the version of the job that this clone last pushed or pulled. */
export const syncedRef = ({ name }: Remote, key: string): string => `refs/ralphss/synced/${name}/${key}`;

const [MANIFEST, JOURNAL, FILES] = ['hand-over.json', 'events.jsonl', 'job/'];
const LARGEST_FILE_BYTES = 10 * 2 ** 20;

const staysInside = (path: string): boolean => path.split('/').every((part) => !/^(\.{0,2}|\.git)$|[\\:]/i.test(part));
const branchName = z.string().regex(/^[^\s~^:?*[\\-][^\s~^:?*[\\]*$/);

const manifestSchema = z.object({
  format: z.literal(1),
  /** The job's folder, relative to the top of the repository. */
  dir: z
    .string()
    .regex(/(^|\/)\.ralphss\/(loop|disc)\/[^/.][^/]*$/)
    .refine(staysInside),
  branch: branchName.optional(),
  /** The last commit of the job's branch, and of each phase that has not landed. */
  tips: z.record(branchName, z.string().regex(/^[\da-f]{40,64}$/)),
});

export interface JobFile {
  bytes: Buffer;
  mode: string;
}

export interface PackedJob extends z.infer<typeof manifestSchema> {
  files: Map<string, JobFile>;
  journal: string;
}

export const converted = (bytes: Buffer, convert: (text: string) => string): Buffer =>
  isUtf8(bytes) ? Buffer.from(convert(bytes.toString())) : bytes;

/** Reads the job's files for sending. `leftOut` names files that stay although the user might expect them to go. */
export function filesToSend(dir: string, portable: Portable): { files: PackedJob['files']; leftOut: string[] } {
  const [files, leftOut]: [PackedJob['files'], string[]] = [new Map(), []];
  // `.theirs` files are sent too, because the CI machine that made them may be about to disappear.
  const ignore = [`${LOGS_DIR}/**`, RUN_SCRIPT, '**/*.[0-9]*.tmp', '**/node_modules/**', '**/.git/**'];
  for (const path of globSync('**', { cwd: dir, dot: true, ignore, followSymbolicLinks: false }).sort()) {
    const { size, mode } = fs.statSync(join(dir, path));
    if (hasSecretName(path) || size > LARGEST_FILE_BYTES || !staysInside(path)) leftOut.push(path);
    else {
      const bytes = converted(fs.readFileSync(join(dir, path)), (text) => portable.outgoing(text));
      files.set(path, { bytes, mode: mode & 0o100 ? MODES.program : MODES.file });
    }
  }
  return { files, leftOut };
}

/** Returns `last` if nothing has changed since that commit. */
export async function commitPackedJob(
  git: Git,
  { files, journal, ...manifest }: PackedJob,
  last: string | undefined,
): Promise<string> {
  const all: [string, JobFile][] = [
    [MANIFEST, { bytes: Buffer.from(`${JSON.stringify(manifest, null, 2)}\n`), mode: MODES.file }],
    [JOURNAL, { bytes: Buffer.from(journal), mode: MODES.file }],
    ...[...files].map(([path, file]): [string, JobFile] => [FILES + path, file]),
  ];
  const entries = new Map<string, Entry>();
  for (const [path, { bytes, mode }] of all) entries.set(path, { mode, id: await writeBlob(git, bytes) });
  const tree = await writeTree(git, entries);
  if (last && tree === (await idOf(git, `${last}^{tree}`))) return last;
  return commitTree(git, tree, [last, ...Object.values(manifest.tips)], 'Hand over a ralphss job');
}

export async function readPackedJob(git: Git, commit: string): Promise<PackedJob> {
  const entries = [...(await filesIn(git, commit))];
  const plain = entries.filter(([path, entry]) => isPlainFile(entry) && staysInside(path));
  const ids = plain.map(([, { id }]) => id);
  const blobs = await readBlobs(git, ids);
  const all = new Map(plain.map(([path, { id, mode }]) => [path, { mode, bytes: blobs.get(id) as Buffer }]));
  const manifest = manifestSchema.safeParse(parseJsonObject(all.get(MANIFEST)?.bytes.toString() ?? ''));
  if (!manifest.success || all.size < entries.length)
    throw new UserError(
      `The job in commit ${commit.slice(0, 7)} is not one that this ralphss can read.`,
      'Update ralphss here, or push the job again.',
    );
  // Without this upgrade, a merge would treat the new format number as an edit, which can conflict with a real edit.
  const jobFile = all.get(FILES + JOB_FILE);
  if (jobFile) all.set(FILES + JOB_FILE, { ...jobFile, bytes: upgradeJobFile(jobFile.bytes) });
  const files = [...all].flatMap(([path, file]) =>
    path.startsWith(FILES) ? [[path.slice(FILES.length), file] as const] : [],
  );
  return { ...manifest.data, files: new Map(files), journal: all.get(JOURNAL)?.bytes.toString() ?? '' };
}

export function eventsOf(dir: string): JobEvent[] {
  const events: JobEvent[] = [];
  new JournalReader(dir, (event) => events.push(event)).read();
  return events;
}

const STAYS_HERE = ['text', 'thinking', 'tool-call', 'tool-result', 'usage', 'order'];
/** These fields refer to things that only this machine has. `notify` is among a run's flags. */
const LOCAL_FIELDS = ['checkpoint', 'sessionId', 'sessionKey', 'resumes', 'told', 'notify'];

/** Converts a job for another machine by removing local paths, raw output and secrets, and converts it back. */
export class Portable {
  /** Pairs each local folder with its placeholder. Inner folders come first, so that they are replaced first. */
  private readonly places: [path: string, mark: string][];
  readonly screen: Screen;

  constructor(root: string) {
    this.places = [
      [worktreeDir(root, '', ''), '@ralphss-worktrees@'],
      [treeTop(root), '@ralphss-repository@'],
      [stateDir(), '@ralphss-state@'],
      [homedir(), '@ralphss-home@'],
    ];
    this.screen = Screen.around(root);
  }

  outgoing(text: string): string {
    const whole = (path: string): RegExp => new RegExp(`(?<![\\w./@-])${escapeRegExp(path)}(?![\\w-]|\\.\\w)`, 'g');
    const present = this.places.filter(([path]) => path.length > 1 && text.includes(path));
    return present.reduce((changed, [path, mark]) => changed.replace(whole(path), mark), text);
  }

  incoming(text: string): string {
    return this.places.reduce((changed, [path, mark]) => changed.replaceAll(mark, () => path), text);
  }

  async journalOut(events: readonly JobEvent[]): Promise<string> {
    const clean = (key: string, value: unknown): unknown =>
      LOCAL_FIELDS.includes(key) ? undefined : typeof value === 'string' ? this.outgoing(value) : value;
    const travelling = events
      .filter(({ type }) => !STAYS_HERE.includes(type))
      .map((event) => ('tail' in event && event.passed ? { ...event, tail: '' } : event));
    return (await this.screen.blankOutStrings(travelling)).map((event) => `${JSON.stringify(event, clean)}\n`).join('');
  }

  journalIn(text: string): JobEvent[] {
    const local = (_: string, value: unknown): unknown => (typeof value === 'string' ? this.incoming(value) : value);
    const upgrade = eventUpgrader();
    return text.split('\n').flatMap((line) => (line ? upgrade(JSON.parse(line, local)) : []));
  }
}
