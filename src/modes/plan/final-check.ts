import { agentChain } from '../../agents/registry.js';
import type { Goal, Red } from '../../engine/loop/goal.js';
import type { LoopContext } from '../../engine/loop/iterate.js';
import { iterate } from '../../engine/loop/iterate.js';
import { gateLine, readGateScript } from '../../job/gate-script.js';
import type { Job } from '../../job/job.js';
import type { Ending } from '../../job/journal/ending.js';
import { FINAL, PLAN_CHECKS } from '../../job/journal/events.js';
import { gateHashOf, isAllOptional } from '../../job/overview.js';
import type { Settings } from '../../job/settings/setting-table.js';
import { type Gate, hasJustPassed, runGate } from '../../proof/gate.js';
import type { ProofContext } from '../../proof/proof.js';
import { beginPhase, gateOf, proveWork } from '../../proof/proof.js';
import { hashOf } from '../../system/text.js';

const REPAIR_TURNS = 3;

export function planChecksOf(job: Job, settings: Pick<Settings, 'verify'>): string[] {
  return [...new Set([...job.checks, ...settings.verify])];
}

/** Changes when any check of the job does, which makes a finished job worth checking again. */
export function checksHashOf(job: Job, settings: Pick<Settings, 'verify'>): string {
  return hashOf(JSON.stringify([planChecksOf(job, settings), job.phases.map(gateHashOf)]));
}

export function planGate(commands: readonly string[]): Gate {
  const text = ['set -euo pipefail', ...commands.map(gateLine)].join('\n');
  return { name: PLAN_CHECKS, label: "The plan's own check", script: { text } };
}

/** Proves the final tree: a later phase may have broken an earlier one. Resolves to nothing when all is green. */
export async function finalCheck(run: LoopContext): Promise<Ending | undefined> {
  const repairsSpent = new Map<string, number>();
  for (;;) {
    const failed = await firstRed(run);
    if (!failed || run.interruption) return run.interruption;
    const { gate, red } = failed;
    await beginPhase(run, FINAL, 'Final check');
    const spent = repairsSpent.get(gate.name) ?? 0;
    const { ending, iterations } = await iterate(run, repairGoal(run, gate, red, spent));
    if (ending) return explained(ending, gate);
    // A repair can break another gate, so all are asked again.
    repairsSpent.set(gate.name, Math.max(iterations, spent + 1));
  }
}

async function firstRed(run: ProofContext): Promise<{ gate: Gate; red: Red } | undefined> {
  for (const phase of run.job.phases) {
    const gate = gateOf(phase);
    if (!phase.recheck || isAllOptional(phase) || readGateScript(phase.gate).commands.length === 0) continue;
    const red = (await hasJustPassed(run.workspace, gate)) ? creditPass(run, gate) : await runGate(run, gate, 'final');
    if (red) return { gate, red };
  }
  const checks = planChecksOf(run.job, run.settings);
  if (checks.length === 0) return undefined;
  const due: string[] = [];
  for (const check of checks) if (!(await hasJustPassed(run.workspace, planGate([check])))) due.push(check);
  const gate = planGate(checks);
  const red = due.length === 0 ? creditPass(run, gate) : await runGate(run, planGate(due), 'final');
  return red && { gate, red };
}

/** Keeps the record true for a gate that is not run again, where it says nothing or says red. */
function creditPass(run: Pick<ProofContext, 'state' | 'recorder'>, { name }: Gate): undefined {
  if (run.state.gates.get(name)?.passed) return;
  const shown = { passed: true, reused: true, timedOut: false, durationMs: 0, log: '', tail: '', userFiles: [] };
  run.recorder.emit({ type: 'gate-end', gate: name, purpose: 'final', ...shown });
}

function repairGoal(run: LoopContext, gate: Gate, known: Red, spent: number): Goal {
  return {
    phase: FINAL,
    access: 'work',
    spent,
    cap: () => REPAIR_TURNS,
    agents: () => agentChain(run.settings),
    workLeft: () => false,
    prove: async (last) => (last ? proveWork(run, FINAL, gate) : known),
    prompt({ iteration, cap, guidance }) {
      const header = run.render('prompt/final-header', { iteration, cap }).trim();
      const { job, state, settings } = run;
      const data = { header, guidance, summaries: state.summaries, jobDir: job.dir, protect: settings.protect };
      return { header, text: run.render('prompt/final-repair', data) };
    },
  };
}

function explained(ending: Ending, { name }: Gate): Ending {
  if (!['cap', 'stall', 'gate', 'blocked'].includes(ending.reason)) return ending;
  return {
    reason: ending.reason === 'blocked' ? 'blocked' : 'gate',
    message: `The final check is red. ${ending.message}`,
    fix:
      name === PLAN_CHECKS
        ? 'Fix the code, or `checks` in job.toml if the check is wrong.'
        : `If a later phase made this gate obsolete, set \`recheck = false\` for ${name} in job.toml. If not, fix the code.`,
  };
}
