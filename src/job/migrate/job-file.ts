import { join } from 'node:path';
import type { JobPlace } from '../job.js';
import type { JobState } from '../journal/state.js';
import { JOB_FILE } from '../layout.js';
import { fingerprintOf, readOriginal, writeOriginal } from '../seal/originals.js';
import type { Seals } from '../seal/seals.js';

/** The format of the jobs that this release writes. */
export const FORMAT = 3;

/** Formats 1 and 2 both wrote `format = 1`, and their keys mean what today's do. */
export const READABLE_FORMATS = [1, FORMAT];

/** The first line that sets the key, which may follow a byte order mark. A prompt further down may quote another. */
const FORMAT_LINE = /^((?:\xef\xbb\xbf)?[ \t]*["']?format["']?[ \t]*=[ \t]*)(\d+)/m;

/** Changes only the number. Latin-1 maps each byte to itself, so comments, line endings and the encoding stay. */
export function upgradeJobFile(bytes: Buffer): Buffer {
  const upgrade = (line: string, key: string, format: string): string => (format === '1' ? key + FORMAT : line);
  return Buffer.from(bytes.toString('latin1').replace(FORMAT_LINE, upgrade), 'latin1');
}

/** A job with no `job.toml` has no number, so it may always be old. */
export function mayBeOld({ dir }: JobPlace): boolean {
  const bytes = readOriginal(join(dir, JOB_FILE))?.bytes;
  return !bytes || !upgradeJobFile(bytes).equals(bytes);
}

/** Writes today's number into `job.toml`, and into the seals that would otherwise take that for an agent's edit. */
export function migrateJobFile(job: JobPlace, state: JobState, seals: Seals): void {
  const path = join(job.dir, JOB_FILE);
  const file = readOriginal(path);
  // `--accept-edits` brings back a rejected edit only while the file is unchanged, so the number waits for that.
  if (state.setAside.get(path)?.restored === fingerprintOf(file)) return;
  for (const turn of state.openTurns.keys()) {
    const seal = seals.recover(turn);
    const original = seal?.originals.get(path);
    if (!seal || !original) continue;
    seal.originals.set(path, { ...original, bytes: upgradeJobFile(original.bytes) });
    seals.write(seal, seals.lastBeat(turn));
  }
  if (file && mayBeOld(job)) writeOriginal(path, { ...file, bytes: upgradeJobFile(file.bytes) });
}
