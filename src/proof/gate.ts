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
import { gateEnvironment } from './gate-environment.js';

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

/** What gates have shown on one version of a workspace's files. */
interface Shown {
  version: number;
  /** Commands. */
  passed: Set<string>;
  /** By all of a gate's commands. */
  failed: Map<string, { end: GateEnd; timeoutMs: number }>;
}

const shown = new WeakMap<Workspace, Shown>();

function shownOn(workspace: Workspace): Shown {
  const [known, { version }] = [shown.get(workspace), workspace];
  const current = known?.version === version ? known : { version, passed: new Set<string>(), failed: new Map() };
  shown.set(workspace, current);
  return current;
}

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
  return unitsOf(gate).every((unit) => shownOn(workspace).passed.has(unit));
}

/** Runs a gate and records what it showed. Resolves to nothing when it is green. */
export async function runGate(run: GateContext, gate: Gate, purpose: GateEnd['purpose']): Promise<Red | undefined> {
  const { settings, workspace, recorder } = run;
  const units = unitsOf(gate);
  const key = units.join('\n');
  await workspace.current();
  const earlier = shownOn(workspace).failed.get(key);
  if (earlier?.end.timedOut && earlier.timeoutMs >= settings.gateTimeout) {
    const end = { ...earlier.end, gate: gate.name, purpose, durationMs: 0, reused: true };
    recorder.emit({ type: 'gate-end', ...end });
    return redOf(run, gate, end);
  }

  const end = await execute(run, gate, purpose);
  // A gate that was interrupted has shown nothing.
  if (!run.signal.aborted) recorder.emit({ type: 'gate-end', ...end });
  // Asked afterwards, so that the gate's own by-products do not make the tree a new one.
  const { passed, failed } = shownOn(workspace);
  if (!end.passed) {
    failed.set(key, { end, timeoutMs: settings.gateTimeout });
    return redOf(run, gate, end);
  }
  failed.delete(key);
  for (const unit of units) passed.add(unit);
  if (earlier)
    recorder.report(
      `${gate.label} was red and then green on the same files. It is flaky, or it depends on something that git ignores.`,
    );
  return undefined;
}

async function execute(run: GateContext, gate: Gate, purpose: GateEnd['purpose']): Promise<GateEnd> {
  const { job, clock, workspace } = run;
  run.recorder.emit({ type: 'gate-start', gate: gate.name, purpose });
  const log = gateLog(run.state.gateCount, gate.name);
  const output = new OutputLog(join(job.dir, log));
  const began = clock.now();
  const { result, before } = await runInWorkspace(run, {
    script: gate.script,
    label: gate.label,
    owner: 'by-product',
    env: { ...gateEnvironment(workspace.dir), ...run.environment({ PHASE: gate.name, CHECKLIST: gate.checklist }) },
    onOutput: (chunk) => output.write(chunk),
  });
  output.close();
  const userFiles = workspace.repository ? filesOf(before, 'user').slice(0, 100) : [];
  return { gate: gate.name, purpose, ...result, durationMs: clock.now() - began, log, userFiles };
}

function redOf({ job, settings }: GateContext, gate: Gate, result: GateEnd): Red {
  const how = describeFailure(result, settings.gateTimeout);
  const data = {
    label: gate.label,
    how,
    tail: result.tail,
    file: 'file' in gate.script && gate.script.file,
    log: join(job.dir, result.log),
  };
  return {
    summary: `${gate.label} ${how}; its output is in ${displayPath(job.root, data.log)}.`,
    output: `${how}\n${result.tail}`,
    guidance: { template: 'red-gate', data },
  };
}
