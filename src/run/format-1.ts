// Format 1 had no checkpoints. It knew files by their hashes, and kept its seals in the state folder.

import { join } from 'node:path';
import fs from 'fs-extra';
import type { Checkpoint } from '../engine/evidence/checkpoints/checkpoint.js';
import { NAMED_ONLY } from '../engine/evidence/checkpoints/checkpoint.js';
import type { Workspace } from '../engine/evidence/workspace.js';
import { CHECKOUT } from '../engine/evidence/workspaces.js';
import type { JobPlace } from '../job/job.js';
import { JournalReader } from '../job/journal/journal.js';
import type { JobState } from '../job/journal/state.js';
import { format1SealDir } from '../job/private-dir.js';
import { printOf, readOriginal } from '../job/seal/originals.js';
import { Seal } from '../job/seal/seal.js';
import { changesBetween, MODES } from '../system/git/entries.js';
import { hasObject } from '../system/git/history.js';
import { hashOf } from '../system/text.js';

interface Manifest {
  turn: number;
  facts: {
    phase: string;
    before: { head?: string; branch?: string; loose: Record<string, string> };
    userFiles: string[];
  };
  workDir: string;
  protect: string[];
  guarded: string[];
  copies: Record<string, { print: string; mode: number }>;
}

const manifestOf = (jobDir: string, turn: number): Manifest | null =>
  fs.readJsonSync(join(format1SealDir(jobDir), `turn-${turn}.json`), { throws: false });

function printOnDisk(path: string): string {
  const stat = fs.lstatSync(path, { bigint: true, throwIfNoEntry: false });
  if (stat?.isSymbolicLink()) return hashOf(`link:${fs.readlinkSync(path)}`);
  const wasHashed = !stat || (stat.isFile() && stat.size <= 8n * 2n ** 20n);
  return wasHashed ? printOf(readOriginal(path)) : hashOf(`${stat.size}:${stat.mtimeNs}`);
}

/** A workspace's first checkpoint takes all for the user's. The journal says what earlier turns had left there. */
export async function adoptFormat1Files({
  job,
  state,
  workspace,
}: {
  job: JobPlace;
  state: Pick<JobState, 'turnCount'>;
  workspace: Workspace;
}): Promise<void> {
  if (state.turnCount === 0 || (await workspace.hasCheckpoints())) return;
  const left = new Map<string, string>();
  new JournalReader(job.dir, (event) => {
    if ('uncommitted' in event) for (const [path, print] of Object.entries(event.uncommitted)) left.set(path, print);
  }).read();
  if (left.size === 0) return;
  const agents = [...(await workspace.checkpoint()).files].filter(([path, { now }]) => {
    const whole = join(workspace.top, path);
    const print = left.get(workspace.name === CHECKOUT ? path : whole);
    return print !== undefined && (print === now?.id || print === printOnDisk(whole));
  });
  await workspace.revise(new Map(agents.map(([path]) => [path, { owner: 'agent' }])));
}

export function format1Seal(job: JobPlace, turn: number): Seal | undefined {
  const manifest = manifestOf(job.dir, turn);
  if (!manifest) return undefined;
  const { facts, workDir, protect, guarded, copies } = manifest;
  const originals = Object.entries(copies).map(
    ([path, { print, mode }]) =>
      [path, { bytes: fs.readFileSync(join(format1SealDir(job.dir), print)), mode }] as const,
  );
  return new Seal(job, { turn, phase: facts.phase, workDir, protect, checkpoint: '' }, new Map(originals), guarded);
}

/** The workspace before a turn that format 1 never closed, as far as its seal tells. */
export async function format1Checkpoint(
  job: JobPlace,
  workspace: Workspace,
  seal: Seal,
  time: number,
): Promise<Checkpoint | undefined> {
  const { before, userFiles } = manifestOf(job.dir, seal.sealed.turn)?.facts ?? {};
  if (!before) return undefined;
  const now = await workspace.checkpoint();
  const { repository } = workspace;
  const isKnown = repository && before.head && (await hasObject(repository, before.head));
  const inHead = new Map(
    (isKnown ? await changesBetween(repository, undefined, before.head) : []).map(({ path, to }) => [path, to]),
  );
  return workspace.adopt(async (store) => {
    // It never looked at these, so they are taken to be as they were.
    const files = new Map([...now.files].filter(([, { isIgnored, inside }]) => isIgnored || inside));
    for (const [path, print] of Object.entries(before.loose)) {
      const whole = join(workspace.top, path);
      const [copy, base, current] = [seal.originals.get(whole), inHead.get(path), now.files.get(path)];
      const kept = copy && {
        mode: Number(copy.mode) & 0o100 ? MODES.program : MODES.file,
        id: await store.add(copy.bytes),
      };
      const same = print === printOnDisk(whole) ? current : undefined;
      const lost = print === 'absent' ? undefined : { mode: NAMED_ONLY.unkept, id: '' };
      const owner = userFiles?.includes(path) || !repository ? 'user' : 'agent';
      if (!path.endsWith('/')) files.set(path, { ...same, base, now: same?.now ?? kept ?? lost, owner });
    }
    for (const [path, file] of now.files) if (path in now.inner || path.endsWith('/')) files.set(path, file);
    return { ...now, head: before.head, branch: before.branch, time, files, operation: undefined };
  });
}
