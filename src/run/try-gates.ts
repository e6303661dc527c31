import { launcherFor } from '../engine/turn/confine.js';
import { variables } from '../engine/turn/environment.js';
import { runScript } from '../engine/turn/script.js';
import { countTasks, readChecklist } from '../job/checklist.js';
import { readGateScript } from '../job/gate-script.js';
import type { Job } from '../job/job.js';
import { journalFile } from '../job/layout.js';
import { holdJobFiles } from '../job/seal/job-files.js';
import type { Settings } from '../job/settings/setting-table.js';
import { planChecksOf } from '../modes/plan/final-tree.js';
import { checksGate, gateKey, gateOf } from '../proof/gate.js';
import type { Problem } from '../proof/gate-syntax.js';
import { environmentIn } from '../proof/lab/run-commands.js';
import { lastLines } from '../system/text.js';

const CANNOT_START = new Set([126, 127]);

/** Runs each gate whose work is still to do. It should fail, and for the right reason. */
export async function tryGates(
  job: Job,
  settings: Settings,
  signal: AbortSignal,
  onProgress: (line: string) => void,
): Promise<Problem[]> {
  const pending = job.phases.filter(({ checklist }) => countTasks(readChecklist(checklist)).open > 0);
  const gates = pending.filter(({ gate }) => readGateScript(gate).commands.length > 0).map(gateOf);
  const checks = planChecksOf(job, settings);
  const findings: Problem[] = [];
  const results = new Map<string, Awaited<ReturnType<typeof runScript>>>();
  for (const gate of checks.length > 0 ? [...gates, checksGate(checks)] : gates) {
    if (!results.has(gateKey(gate))) onProgress(`${gate.label}: running…`);
    const env = {
      ...environmentIn(job.root, { top: job.root, original: job.root }),
      ...variables({ WORKDIR: job.root, JOB_DIR: job.dir, PHASE: gate.name, CHECKLIST: gate.checklist }),
    };
    const restoreJob = holdJobFiles(job, [journalFile(job.dir)]);
    // Many phases may have one gate.
    const result =
      results.get(gateKey(gate)) ??
      (await runScript(gate.script, {
        cwd: job.root,
        env,
        signal,
        launcher: launcherFor({ job, settings, workspace: { dir: job.root } }),
        timeoutMs: settings.gateTimeout,
      }));
    results.set(gateKey(gate), result);
    onProgress(`${gate.label}: ${result.passed ? 'green' : 'red'} before the work`);
    const warn = (what: string, fix: string): number =>
      findings.push({ level: 'warning', message: `${gate.label} ${what}`, fix });
    if (restoreJob())
      warn('deletes the job, which is now restored without its raw logs.', 'Have it leave .ralphss alone.');
    if (result.timedOut) warn('timed out.', 'A gate must end by itself: no servers, no watch mode.');
    else if (CANNOT_START.has(result.exitCode ?? 0)) {
      warn(`cannot start:\n${lastLines(result.tail, 3)}`, 'Install that command, unless a task creates it.');
    } else if (result.passed && gate.checklist) {
      warn(
        'already passes, before any work.',
        'Unless the phase changes no behaviour, add a check that only the finished work passes.',
      );
    }
  }
  return findings;
}
