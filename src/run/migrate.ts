import { join } from 'node:path';
import fs from 'fs-extra';
import { workDirIn } from '../checkouts/worktrees.js';
import { type Checkpoint, type LooseFile, NAMED_ONLY, pathsWhere } from '../engine/evidence/checkpoints/checkpoint.js';
import { CHECKOUT, type Workspace } from '../engine/evidence/workspace.js';
import { openWorkspaces, type Workspaces } from '../engine/evidence/workspaces.js';
import type { JobPlace } from '../job/job.js';
import type { JobState } from '../job/journal/state.js';
import {
  type Format1Facts,
  filesLeftByFormat1,
  format1Print,
  format1SealDir,
  readFormat1Seal,
} from '../job/migrate/format-1.js';
import { mayBeOld, migrateJobFile } from '../job/migrate/job-file.js';
import { privateDirsOf } from '../job/private-dir.js';
import { Seal } from '../job/seal/seal.js';
import { Seals } from '../job/seal/seals.js';
import { isDirectory } from '../system/files.js';
import { changesBetween, type Entry, MODES } from '../system/git/entries.js';
import { hasObject } from '../system/git/history.js';
import { repairWorktree } from '../system/git/worktrees.js';

/** Format 1's seals had no heartbeat. An agent whose runner was killed is assumed to work no longer than this. */
const ORPHAN_LIFE_MS = 10 * 60_000;

/**
 * Brings what an earlier release stored to today's format. The caller holds the job's lock, so no run is disturbed.
 * Every step can be repeated and the format number is written last, so the next command finishes a killed migration.
 */
export async function migrate(job: JobPlace, state: JobState): Promise<void> {
  const seals = new Seals(job, privateDirsOf(job).seals);
  const left = mayBeOld(job) ? filesLeftByFormat1(job) : new Map<string, string>();
  if (left.size > 0 || isDirectory(format1SealDir(job.dir))) {
    const workspaces = await openWorkspaces(job);
    const { checkout } = workspaces;
    const worktrees = [...state.worktrees.values()].map(({ dir }) => dir).filter(isDirectory);
    for (const dir of worktrees) if (checkout.repository) await repairWorktree(checkout.repository, dir);
    const workDirs = [checkout.dir, ...worktrees.map((dir) => workDirIn(dir, checkout))].filter(isDirectory);
    if (left.size > 0) for (const dir of workDirs) await adoptAgentFiles(workspaces.at(dir), left);
    await convertSeals(job, state, seals, workspaces);
    fs.removeSync(format1SealDir(job.dir));
  }
  migrateJobFile(job, state, seals);
}

async function convertSeals(job: JobPlace, state: JobState, seals: Seals, workspaces: Workspaces): Promise<void> {
  for (const { turn, time } of state.openTurns.values()) {
    const old = seals.recover(turn) ? undefined : readFormat1Seal(job, turn);
    if (!old) continue;
    const { sealed, originals, guarded } = old.seal;
    const before = isDirectory(sealed.workDir)
      ? await checkpointBefore(workspaces.at(sealed.workDir), old, Date.parse(time))
      : undefined;
    const seal = new Seal(job, { ...sealed, checkpoint: before?.id ?? '' }, originals, guarded);
    seals.write(seal, Date.parse(state.lastEventAt ?? time) + ORPHAN_LIFE_MS);
  }
}

/**
 * A first checkpoint treats every file as the user's. Files that are unchanged since the agent left them become the
 * agent's.
 */
async function adoptAgentFiles(workspace: Workspace, left: ReadonlyMap<string, string>): Promise<void> {
  const agents = pathsWhere(await workspace.checkpoint(), (_, path) => {
    const whole = join(workspace.top, path);
    const print = left.get(workspace.name === CHECKOUT ? path : whole);
    return print !== undefined && print === format1Print(whole);
  });
  await workspace.setOwner(agents, 'agent');
}

/** Format 1 took no checkpoint before a turn, so this works one out from the hashes and copies in the turn's seal. */
async function checkpointBefore(
  workspace: Workspace,
  { seal, facts: { before, userFiles } }: { seal: Seal; facts: Format1Facts },
  time: number,
): Promise<Checkpoint> {
  workspace.scope.protect = () => seal.sealed.protect;
  const now = await workspace.checkpoint();
  const { repository } = workspace;
  const isKnown = repository && before.head && (await hasObject(repository, before.head));
  const inHead = new Map(
    (isKnown ? await changesBetween(repository, undefined, before.head) : []).map(({ path, to }) => [path, to]),
  );
  return workspace.adopt(async (store) => {
    const sealedCopy = async (path: string): Promise<Entry | undefined> => {
      const copy = seal.originals.get(join(workspace.top, path));
      return copy && { mode: Number(copy.mode) & 0o100 ? MODES.program : MODES.file, id: await store.add(copy.bytes) };
    };
    const files = new Map<string, LooseFile>();
    // Format 1 recorded ignored and nested files only if they were sealed, so the others are assumed to be unchanged.
    for (const [path, file] of now.files) {
      if (!file.isIgnored && !file.inside) continue;
      const copy = await sealedCopy(path);
      files.set(path, copy ? { ...file, now: copy } : file);
    }
    for (const [path, print] of Object.entries(before.loose)) {
      if (path.endsWith('/')) continue;
      const same = print === format1Print(join(workspace.top, path)) ? now.files.get(path) : undefined;
      const lost = print === 'absent' ? undefined : { mode: NAMED_ONLY.unkept, id: '' };
      const owner = userFiles?.includes(path) || !repository ? 'user' : 'agent';
      files.set(path, { ...same, base: inHead.get(path), now: same?.now ?? (await sealedCopy(path)) ?? lost, owner });
    }
    for (const [path, file] of now.files) if (path in now.inner || path.endsWith('/')) files.set(path, file);
    return { ...now, head: before.head, branch: before.branch, time, files, operation: undefined };
  });
}
