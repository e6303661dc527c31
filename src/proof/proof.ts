import type { CommitContext, Wording } from '../engine/evidence/commits/commit-work.js';
import { commitLeftovers, leftoversOf } from '../engine/evidence/commits/commit-work.js';
import type { Red } from '../engine/loop/goal.js';
import { readGateScript } from '../job/gate-script.js';
import type { Phase } from '../job/job.js';
import { FINAL } from '../job/journal/events.js';
import type { JobState } from '../job/journal/state.js';
import type { Settings } from '../job/settings/setting-table.js';
import { lastLines, listSome, oneLine } from '../system/text.js';
import type { GateContext } from './gate.js';
import { type Gate, runGate } from './gate.js';
import { findWeakening, testDefinitionOf } from './weakening.js';

export interface ProofContext extends GateContext, Pick<CommitContext, 'render'> {
  state: JobState;
  settings: GateContext['settings'] & CommitContext['settings'] & Pick<Settings, 'verify' | 'strict'>;
}

export function gateOf({ name, gate, checklist }: Phase): Gate {
  return { name, label: `The gate of ${name}`, script: { file: gate }, checklist };
}

function gateCommands({ job, settings }: Pick<ProofContext, 'job' | 'settings'>, phase: string): string[] {
  const phases = job.phases.filter(({ name }) => phase === FINAL || name === phase);
  return [...phases.flatMap(({ gate }) => readGateScript(gate).commands), ...job.checks, ...settings.verify];
}

/** Notes how the tree stands as a phase begins. */
export async function beginPhase(run: ProofContext, phase: string, title: string): Promise<void> {
  const { head } = await run.workspace.current();
  run.recorder.emit({
    type: 'phase-start',
    phase,
    title,
    head,
    testDefinition: await testDefinitionOf(run.workspace.dir, gateCommands(run, phase)),
  });
}

/** The evidence for a phase: its work is committed, its gate is green, and its tests are what they were. */
export async function proveWork(run: ProofContext, phase: string, gate: Gate | undefined): Promise<Red | undefined> {
  const { lastTurn } = run.state.phase(phase);
  const wording = lastTurn?.commitRefusal ? { tasks: lastTurn.ticked, phase } : leftoversOf(run.render, phase);
  const uncommitted = await commitForProof(run, wording);
  if (uncommitted) return uncommitted;
  const red = gate && (await runGate(run, gate, phase === FINAL ? 'final' : 'phase'));
  const weakened = await refuseWeakening(run, phase);
  return red ?? weakened;
}

/** Records weakened tests, which under `--strict` are a red gate. */
export async function refuseWeakening(run: ProofContext, phase: string): Promise<Red | undefined> {
  const findings = await recordWeakening(run, phase);
  if (findings.length === 0 || !run.settings.strict) return undefined;
  const output = findings.join('; ');
  return {
    summary: `--strict refuses weakened tests: ${output}.`,
    output,
    guidance: { template: 'weakened', data: { findings } },
  };
}

export async function recordWeakening(run: ProofContext, phase: string): Promise<string[]> {
  const { base, weakened } = run.state.phase(phase);
  const findings = base ? await findWeakening(run.workspace, base, gateCommands(run, phase)) : [];
  if (findings.join() !== weakened.join()) run.recorder.emit({ type: 'tests-weakened', phase, findings });
  return findings;
}

/** Commits what turns have left. Red if an agent must put something right first. */
export async function commitForProof(run: CommitContext, wording: Wording): Promise<Red | undefined> {
  const refusal = await commitLeftovers(run, wording);
  if (refusal) return refusedCommit(refusal);
  const marked = (run.state.heldBack.get(run.workspace.name)?.files ?? []).flatMap(({ path, why }) =>
    why === 'conflict' ? path : [],
  );
  if (marked.length === 0) return undefined;
  const files = listSome(marked);
  return {
    summary: `Conflict markers are left in ${files}.`,
    output: files,
    guidance: { template: 'markers', data: { files } },
  };
}

function refusedCommit(refusal: string): Red {
  const summary = `The work is in the tree, but git refused to commit it: ${oneLine(lastLines(refusal, 3))}`;
  return { summary, output: refusal, guidance: { template: 'commit-refused', data: { output: refusal } } };
}
