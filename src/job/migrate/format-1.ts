// Format 1 had no checkpoints. It knew files by their hashes, and kept its seals in the state folder.

import { join } from 'node:path';
import fs from 'fs-extra';
import { listDir } from '../../system/files.js';
import { stateDir } from '../../system/paths.js';
import { hashOf } from '../../system/text.js';
import type { JobPlace } from '../job.js';
import { JournalReader } from '../journal/journal.js';
import { LOGS_DIR } from '../layout.js';
import { fingerprintOf, readOriginal } from '../seal/originals.js';
import { Seal } from '../seal/seal.js';
import type { StoredEvent } from './event.js';

/** The workspace as a turn began. */
export interface Format1Facts {
  phase: string;
  /** `loose` has the hash of each file that differed from `head`. */
  before: { head?: string; branch?: string; loose: Record<string, string> };
  userFiles: string[];
}

interface Manifest {
  facts: Format1Facts;
  workDir: string;
  protect: string[];
  guarded: string[];
  copies: Record<string, { print: string; mode: number }>;
}

export const format1SealDir = (jobDir: string): string => join(stateDir(), 'seals', hashOf(jobDir));

/** Format 1 kept the copies of a user's discarded files inside the job, so removing the job would lose them. */
export const holdsRescuedFiles = (jobDir: string): boolean =>
  listDir(join(jobDir, LOGS_DIR)).some((name) => name.endsWith('.rescued'));

/** The seal of a turn that format 1 never closed. The caller still has to make its checkpoint. */
export function readFormat1Seal(job: JobPlace, turn: number): { seal: Seal; facts: Format1Facts } | undefined {
  const dir = format1SealDir(job.dir);
  const manifest: Manifest | null = fs.readJsonSync(join(dir, `turn-${turn}.json`), { throws: false });
  if (!manifest) return undefined;
  const { facts, workDir, protect, guarded, copies } = manifest;
  const originals = Object.entries(copies).map(
    ([path, { print, mode }]) => [path, { bytes: fs.readFileSync(join(dir, print)), mode }] as const,
  );
  const sealed = { turn, phase: facts.phase, workDir, protect, checkpoint: '' };
  return { seal: new Seal(job, sealed, new Map(originals), guarded), facts };
}

/** The hash of each file that turns left uncommitted, by its path in the checkout or its whole path in a worktree. */
export function filesLeftByFormat1(job: JobPlace): Map<string, string> {
  const left = new Map<string, string>();
  let hasCheckpoints = false;
  const note = (event: StoredEvent): void => {
    hasCheckpoints ||= 'checkpoint' in event;
    for (const [path, print] of Object.entries(event.uncommitted ?? {})) left.set(path, print);
  };
  new JournalReader(job.dir, note, { skipsChatter: true, upgrade: (event) => [event] }).read();
  // If a later format has run the job, its checkpoints already record who owns each file.
  return hasCheckpoints ? new Map() : left;
}

/** The hash that format 1 would give a file as it is now. */
export function format1Print(path: string): string {
  const stat = fs.lstatSync(path, { bigint: true, throwIfNoEntry: false });
  if (stat?.isSymbolicLink()) return hashOf(`link:${fs.readlinkSync(path)}`);
  const wasHashed = !stat || (stat.isFile() && stat.size <= 8n * 2n ** 20n);
  return wasHashed ? fingerprintOf(readOriginal(path)) : hashOf(`${stat.size}:${stat.mtimeNs}`);
}
