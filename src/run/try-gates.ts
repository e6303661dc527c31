// `check --gates`: runs each gate whose work is still to do. The gate should fail, and for the right reason.

import { join } from 'node:path';
import { placementOf } from '../checkouts/placement.js';
import { openWorkspaces } from '../engine/evidence/workspaces.js';
import { countTasks, readChecklist } from '../job/checklist.js';
import type { JobPlace } from '../job/job.js';
import type { JobState } from '../job/journal/state.js';
import { privateDirsOf } from '../job/private-dir.js';
import { Seals } from '../job/seal/seals.js';
import type { WrittenSettings } from '../job/settings/setting-table.js';
import { tipOfJob, usersTip } from '../job/standing.js';
import { planChecksOf } from '../modes/plan/final-check.js';
import { hasCheck } from '../modes/plan/phase-end.js';
import { findRemedy } from '../proof/baseline.js';
import type { Gate } from '../proof/gate.js';
import { checksGate, gateKey, gateOf } from '../proof/gate.js';
import type { Problem } from '../proof/gate-syntax.js';
import type { TestRun } from '../proof/lab/test-run.js';
import { cannotStart } from '../proof/lab/test-run.js';
import { inScratchDir } from '../system/git/entries.js';
import type { Repository } from '../system/git/repository.js';
import { lastLines } from '../system/text.js';
import { withIdleJob } from './changes/idle-job.js';
import type { Run } from './run.js';
import { createRun } from './run.js';

export interface GateTrial {
  flags: WrittenSettings;
  signal: AbortSignal;
  onProgress(line: string): void;
}

/** The gates run where a run would start them: in the lab, or under the guard if the job works in place. */
export function tryGates(place: JobPlace, { flags, signal, onProgress }: GateTrial): Promise<Problem[]> {
  return withIdleJob(place, async ({ job, state, recorder, lock }) => {
    const { seals, copies: copiesDir } = privateDirsOf(job);
    const parts = { job, flags, part: {}, recorder, lock, seals: new Seals(job, seals), copiesDir, signal, stop() {} };
    const run = createRun({ ...parts, workspaces: await openWorkspaces(job) }, { job });
    const { repository, top } = run.workspace;
    const isInPlace = (await placementOf(run)) === 'in-place';
    if (isInPlace) await lock.addTree(top);
    const commit = repository && !isInPlace ? await startOf(repository, state) : undefined;
    const open = job.phases.filter((phase) => hasCheck(phase) && countTasks(readChecklist(phase.checklist)).open > 0);
    const checks = planChecksOf(job, run.settings);
    const earlierWarnings = state.warnings.size;
    const problems: Problem[] = [];
    // Many phases may have one gate.
    const results = new Map<string, TestRun>();
    try {
      for (const gate of [...open.map(gateOf), ...(checks.length > 0 ? [checksGate(checks)] : [])]) {
        if (!results.has(gateKey(gate))) onProgress(`${gate.label}: running…`);
        const result = results.get(gateKey(gate)) ?? (await tryGate(run, gate, commit));
        results.set(gateKey(gate), result);
        onProgress(`${gate.label}: ${result.isGreen ? 'green' : 'red'} before the work`);
        const [what, fix] = faultOf(gate, result) ?? [];
        if (what) problems.push({ level: 'warning', message: `${gate.label} ${what}`, fix });
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      await run.lab.close(job, !state.run);
    }
    const ofGuard = [...state.warnings].slice(earlierWarnings);
    return [...problems, ...ofGuard.map((message): Problem => ({ level: 'warning', message }))];
  });
}

/** A job that lands takes up the user's new commits, such as a script that a gate was missing. */
const startOf = async (repository: Repository, state: JobState): Promise<string | undefined> =>
  state.landing ? usersTip(repository, state.landing) : (await tipOfJob(repository, state)).tip;

/** With no `commit`, the gate runs in the work tree. */
function tryGate(run: Run, gate: Gate, commit: string | undefined): Promise<TestRun> {
  return inScratchDir(async (dir) => {
    const request = { gate, commit, privateLog: join(dir, 'gate.log') };
    if (!commit) return run.lab.runInWorkTree(run, request);
    const attempt = (): Promise<TestRun> => run.lab.run(run, request);
    // The missing program may be one that the project's build writes.
    const canStart = async (): Promise<boolean> => !cannotStart(await attempt());
    if (!(await canStart())) await findRemedy(run, { mayInstall: false }, canStart);
    return attempt();
  });
}

function faultOf({ checklist }: Gate, result: TestRun): [what: string, fix: string] | undefined {
  if (result.obstacle) return [`has no checkout to run in: ${result.obstacle.why}`, 'Check --setup and the lock file.'];
  if (result.timedOut) return ['timed out.', 'A gate must end by itself: no servers, no watch mode.'];
  if (cannotStart(result))
    return [`cannot start:\n${lastLines(result.tail, 3)}`, 'Install or commit that command, unless a task creates it.'];
  const fix = 'Unless the phase changes no behaviour, add a check that only the finished work passes.';
  return result.isGreen && checklist ? ['already passes, before any work.', fix] : undefined;
}
