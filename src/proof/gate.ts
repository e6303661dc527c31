import { join } from 'node:path';
import { filesOf } from '../engine/evidence/checkpoints/checkpoint.js';
import type { Workspace } from '../engine/evidence/workspace.js';
import type { Red } from '../engine/loop/goal.js';
import type { Script, ScriptContext } from '../engine/turn/script.js';
import { describeFailure, runInWorkspace } from '../engine/turn/script.js';
import { parseGateScript } from '../job/gate-script.js';
import type { GateEnd } from '../job/journal/events.js';
import type { JobState } from '../job/journal/state.js';
import { gateLog } from '../job/layout.js';
import type { Clock } from '../system/clock.js';
import { readTextIfPresent } from '../system/files.js';
import { displayPath } from '../system/paths.js';
import { OutputLog } from '../system/process/streams.js';

export interface Gate {
  name: string;
  /** For people: "The gate of phase-1". */
  label: string;
  script: Script;
  checklist?: string;
}

export interface GateContext extends ScriptContext {
  state: ScriptContext['state'] & Pick<JobState, 'gateCount'>;
  clock: Pick<Clock, 'now'>;
}

/** The gate commands that have passed on one version of a workspace. */
const passes = new WeakMap<Workspace, { version: number; units: Set<string> }>();

function unitsOf({ script }: Gate): string[] {
  const text = 'file' in script ? (readTextIfPresent(script.file) ?? '') : script.text;
  const { units, code } = parseGateScript(text);
  // A script that looks at where it is, or at which phase it is in, may mean something else in another.
  const placeBound = /\$0|BASH_SOURCE|RALPHSS_(PHASE|CHECKLIST)/;
  const body = code.filter((line) => !line.includes('RALPHSS_WORKDIR'));
  return units ?? [`${body.some((line) => placeBound.test(line)) ? JSON.stringify(script) : ''}${body.join('\n')}`];
}

/** Whether all that the gate would run has passed on the tree as it is now. */
export async function hasJustPassed(workspace: Workspace, gate: Gate): Promise<boolean> {
  await workspace.current();
  const passed = passes.get(workspace);
  return passed?.version === workspace.version && unitsOf(gate).every((unit) => passed.units.has(unit));
}

/** Runs a gate and records what it showed. Resolves to nothing when it is green. */
export async function runGate(run: GateContext, gate: Gate, purpose: GateEnd['purpose']): Promise<Red | undefined> {
  const { job, settings, clock, workspace } = run;
  run.recorder.emit({ type: 'gate-start', gate: gate.name, purpose });
  const log = gateLog(run.state.gateCount, gate.name);
  const output = new OutputLog(join(job.dir, log));
  const began = clock.now();
  const { result, before } = await runInWorkspace(run, {
    script: gate.script,
    label: gate.label,
    owner: 'by-product',
    env: run.environment({ PHASE: gate.name, CHECKLIST: gate.checklist }),
    onOutput: (chunk) => output.write(chunk),
  });
  output.close();
  const durationMs = clock.now() - began;

  // Taken afterwards, so that the gate's own by-products do not make the tree a new one.
  const { version } = workspace;
  const known = passes.get(workspace);
  const units = known?.version === version ? known.units : new Set<string>();
  for (const unit of result.passed ? unitsOf(gate) : []) units.add(unit);
  passes.set(workspace, { version, units });
  const userFiles = workspace.repository ? filesOf(before, 'user').slice(0, 100) : [];
  // A gate that was interrupted has shown nothing.
  if (!run.signal.aborted)
    run.recorder.emit({ type: 'gate-end', gate: gate.name, purpose, ...result, durationMs, log, userFiles });
  if (result.passed) return undefined;

  const how = describeFailure(result, settings.gateTimeout);
  const data = {
    label: gate.label,
    how,
    tail: result.tail,
    file: 'file' in gate.script && gate.script.file,
    log: join(job.dir, log),
  };
  return {
    summary: `${gate.label} ${how}; its output is in ${displayPath(job.root, data.log)}.`,
    output: `${how}\n${result.tail}`,
    guidance: { template: 'red-gate', data },
  };
}
