import { join } from 'node:path';
import fs from 'fs-extra';
import type { JobPlace } from '../../job/job.js';
import type { EventBody } from '../../job/journal/events.js';
import type { Recorder } from '../../job/journal/recorder.js';
import { LOGS_DIR, pendingUpdateFile } from '../../job/layout.js';
import { writeAtomic } from '../../system/files.js';

/** Everything that an update will write. It is saved first, so that the next command can finish after a crash. */
interface PendingUpdate {
  /** The new texts, by path in the job. Null removes the file. */
  files: Record<string, string | null>;
  /** The folder for copies of the old files, relative to the job. */
  backup: string;
  event: Extract<EventBody, { type: 'plan-updated' }>;
}

/** Changes the job's files and records that, whole or not at all. */
export function changeJobFiles(
  place: JobPlace,
  recorder: Recorder,
  files: PendingUpdate['files'],
  what: Partial<PendingUpdate['event']>,
): void {
  const id = Date.now().toString(36);
  const event: PendingUpdate['event'] = {
    type: 'plan-updated',
    id,
    reopened: [],
    moves: [],
    changes: [],
    hasNewChecks: false,
    ...what,
  };
  const pending: PendingUpdate = { files, backup: `${LOGS_DIR}/before-update-${id}`, event };
  writeAtomic(pendingUpdateFile(place.dir), JSON.stringify(pending));
  finishUpdate(place, recorder);
}

export function finishUpdate({ dir }: JobPlace, recorder: Recorder): void {
  const pending: PendingUpdate | null = fs.readJsonSync(pendingUpdateFile(dir), { throws: false });
  if (!pending) return;
  if (recorder.state.lastUpdateId !== pending.event.id) recorder.emit(pending.event);
  for (const [name, text] of Object.entries(pending.files)) {
    const [path, copy] = [join(dir, name), join(dir, pending.backup, name)];
    if (fs.existsSync(path) && !fs.existsSync(copy)) fs.copySync(path, copy);
    if (text === null) fs.removeSync(path);
    else writeAtomic(path, text, name.endsWith('.sh') ? 0o755 : undefined);
  }
  fs.removeSync(pendingUpdateFile(dir));
}
