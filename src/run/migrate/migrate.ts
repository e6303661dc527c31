import fs from 'fs-extra';
import { workDirIn } from '../../checkouts/worktrees.js';
import type { Workspaces } from '../../engine/evidence/workspaces.js';
import type { JobPlace } from '../../job/job.js';
import type { JobState } from '../../job/journal/state.js';
import { filesLeftByFormat1, format1SealDir, readFormat1Seal } from '../../job/migrate/format-1.js';
import { mayBeOld, migrateJobFile } from '../../job/migrate/job-file.js';
import { privateDirsOf } from '../../job/private-dir.js';
import { Seal } from '../../job/seal/seal.js';
import { Seals } from '../../job/seal/seals.js';
import { isDirectory } from '../../system/files.js';
import { repairWorktree } from '../../system/git/worktrees.js';
import { openWorkspaces } from '../open-workspaces.js';
import { adoptAgentFiles, checkpointBefore } from './checkpoints.js';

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
    const workspaces = await openWorkspaces(job, () => {});
    try {
      const { checkout } = workspaces;
      const worktrees = [...state.worktrees.values()].map(({ dir }) => dir).filter(isDirectory);
      for (const dir of worktrees) if (checkout.repository) await repairWorktree(checkout.repository, dir);
      const workDirs = [checkout.dir, ...worktrees.map((dir) => workDirIn(dir, checkout))].filter(isDirectory);
      if (left.size > 0) for (const dir of workDirs) await adoptAgentFiles(workspaces.at(dir), left);
      await convertSeals(job, state, seals, workspaces);
    } finally {
      await workspaces.close();
    }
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
