import { join } from 'node:path';
import { ownersOf } from '../engine/evidence/ownership.js';
import type { Red } from '../engine/loop/goal.js';
import type { Run } from '../engine/run.js';
import { launcherFor } from '../engine/turn/confine.js';
import { parseGateScript } from '../job/gate-script.js';
import type { GateEnd } from '../job/journal/events.js';
import { gateLog } from '../job/layout.js';
import { holdJobFiles } from '../job/seal/job-files.js';
import { readTextIfPresent } from '../system/files.js';
import { displayPath } from '../system/paths.js';
import { type ProcessOptions, runProcess } from '../system/process/process.js';
import { OutputLog, Tail } from '../system/process/streams.js';
import { clip, formatDuration, lastLines, printable } from '../system/text.js';
import { treeKey } from '../system/workspace.js';

/** A script on disk, or one made for the occasion. */
export type Script = { file: string } | { text: string };

export interface Gate {
  name: string;
  /** For people: "The gate of phase-1". */
  label: string;
  script: Script;
  checklist?: string;
}

// `test -f x` and `grep -q` fail in silence, which would leave the agent guessing.
const NAME_THE_FAILURE = `trap 'ralphss_code=$?; case $- in *e*) [ "$BASH_COMMAND" = ". \\"\\$0\\"" ] || echo "failed with exit code $ralphss_code: $BASH_COMMAND" >&2;; esac' ERR`;

export type ScriptResult = Pick<GateEnd, 'passed' | 'exitCode' | 'timedOut' | 'tail'>;

/** Runs a check with no stdin, and keeps the end of its output. */
export async function runScript(
  script: Script,
  options: Omit<ProcessOptions, 'command' | 'args'>,
): Promise<ScriptResult> {
  const tail = new Tail(2 ** 15);
  const args =
    'file' in script ? [`${NAME_THE_FAILURE}\n. "$0"`, script.file] : [`${NAME_THE_FAILURE}\n${script.text}`];
  const { exitCode, timedOut, startError } = await runProcess({
    ...options,
    command: 'bash',
    args: ['-c', ...args],
    onOutput(chunk, stream) {
      tail.push(chunk);
      options.onOutput?.(chunk, stream);
    },
  });
  const lines = lastLines(printable(startError ?? tail.text()), 80).split('\n');
  const passed = exitCode === 0 && !timedOut && !options.signal?.aborted;
  return { passed, exitCode, timedOut, tail: lines.map((line) => clip(line, 400)).join('\n') };
}

/** Runs a script in the run's workspace, confined and under the gate's time limit unless `options` say otherwise. */
export async function runInWorkspace(
  run: Run,
  script: Script,
  options: Pick<ProcessOptions, 'env' | 'launcher' | 'timeoutMs' | 'onOutput'> = {},
): Promise<ScriptResult> {
  const restoreJob = holdJobFiles(run.job);
  const result = await runScript(script, {
    cwd: run.workspace.dir,
    launcher: launcherFor(run),
    env: run.environment({}),
    signal: run.signal,
    timeoutMs: run.settings.gateTimeout,
    onSpawn: (child) => run.lock.recordChild(child),
    ...options,
  });
  run.recorder.restoreJournal();
  if (restoreJob())
    run.recorder.report('A check or a hook deleted the job. It is restored, without its earlier raw logs.');
  return result;
}

export function describeFailure({ timedOut, exitCode }: ScriptResult, timeoutMs: number): string {
  return timedOut ? `timed out after ${formatDuration(timeoutMs)}` : `failed with exit code ${exitCode ?? 'none'}`;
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
export async function hasJustPassed(run: Run, gate: Gate): Promise<boolean> {
  return run.passed.tree === treeKey(await run.tree()) && unitsOf(gate).every((unit) => run.passed.units.has(unit));
}

/** Runs a gate and records what it showed. Resolves to nothing when it is green. */
export async function runGate(run: Run, gate: Gate, purpose: GateEnd['purpose']): Promise<Red | undefined> {
  const { job, settings, clock } = run;
  const before = await run.tree();
  run.emit({ type: 'gate-start', gate: gate.name, purpose });
  const log = gateLog(run.state.gateCount, gate.name);
  const output = new OutputLog(join(job.dir, log));
  const began = clock.now();
  const result = await runInWorkspace(run, gate.script, {
    env: run.environment({ PHASE: gate.name, CHECKLIST: gate.checklist }),
    onOutput: (chunk) => output.write(chunk),
  });
  output.close();
  const durationMs = clock.now() - began;

  // Taken afterwards, so that the gate's own by-products do not make the tree a new one.
  const tree = treeKey(await run.look());
  if (run.passed.tree !== tree) run.passed = { tree, units: new Set() };
  for (const unit of result.passed ? unitsOf(gate) : []) run.passed.units.add(unit);
  const userFiles = ownersOf(run, before).userFiles.slice(0, 100);
  // A gate that was interrupted has shown nothing.
  if (!run.signal.aborted)
    run.emit({ type: 'gate-end', gate: gate.name, purpose, ...result, durationMs, log, userFiles });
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
