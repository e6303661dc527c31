import { commitLeftovers, commitMessage } from '../engine/evidence/ownership.js';
import type { Red } from '../engine/loop/goal.js';
import type { Run } from '../engine/run.js';
import { readGateScript } from '../job/gate-script.js';
import type { Phase } from '../job/job.js';
import { FINAL } from '../job/journal/events.js';
import { lastLines, oneLine } from '../system/text.js';
import { type Gate, runGate } from './gate.js';
import { findWeakening, testDefinitionOf } from './weakening.js';

export function gateOf({ name, gate, checklist }: Phase): Gate {
  return { name, label: `The gate of ${name}`, script: { file: gate }, checklist };
}

function gateCommands({ job, settings }: Run, phase: string): string[] {
  const phases = job.phases.filter(({ name }) => phase === FINAL || name === phase);
  return [...phases.flatMap(({ gate }) => readGateScript(gate).commands), ...job.checks, ...settings.verify];
}

/** Notes how the tree stands as a phase begins. */
export async function beginPhase(run: Run, phase: string, title: string): Promise<void> {
  const { head } = await run.tree();
  run.emit({
    type: 'phase-start',
    phase,
    title,
    head,
    testDefinition: await testDefinitionOf(run.workspace.dir, gateCommands(run, phase)),
  });
}

/** The evidence for a phase: its work is committed, its gate is green, and its tests are what they were. */
export async function proveWork(run: Run, phase: string, gate: Gate | undefined): Promise<Red | undefined> {
  const { lastTurn } = run.state.phase(phase);
  const subject = lastTurn?.commitRefusal ? commitMessage(lastTurn.ticked) : run.render('commit/leftovers', { phase });
  const refusal = await commitLeftovers(run, phase, subject);
  if (refusal) return refusedCommit(refusal);
  const red = gate && (await runGate(run, gate, phase === FINAL ? 'final' : 'phase'));
  const weakened = await refuseWeakening(run, phase);
  return red ?? weakened;
}

/** Records weakened tests, which under `--strict` are a red gate. */
export async function refuseWeakening(run: Run, phase: string): Promise<Red | undefined> {
  const findings = await recordWeakening(run, phase);
  if (findings.length === 0 || !run.settings.strict) return undefined;
  const output = findings.join('; ');
  return {
    summary: `--strict refuses weakened tests: ${output}.`,
    output,
    guidance: { template: 'weakened', data: { findings } },
  };
}

export async function recordWeakening(run: Run, phase: string): Promise<string[]> {
  const { base, weakened } = run.state.phase(phase);
  const findings = base ? await findWeakening(run.workspace, base, gateCommands(run, phase)) : [];
  if (findings.join() !== weakened.join()) run.emit({ type: 'tests-weakened', phase, findings });
  return findings;
}

export function refusedCommit(refusal: string): Red {
  const summary = `The work is in the tree, but git refused to commit it: ${oneLine(lastLines(refusal, 3))}`;
  return { summary, output: refusal, guidance: { template: 'commit-refused', data: { output: refusal } } };
}
