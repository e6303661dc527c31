// Records each run of a gate in the journal.

import type { GateEnd } from '../../job/journal/events.js';
import type { Reporter } from '../../job/journal/recorder.js';
import type { JobState } from '../../job/journal/state.js';
import { experimentLog, gateLog } from '../../job/layout.js';
import type { Gate } from '../gate.js';
import { countsOf, isGreen, type TestRun } from './test-run.js';

/**
 * Says why a gate runs. A run with a `purpose` becomes the gate's official result. Any other run is an experiment that
 * `what` describes, as in "without the work". A run with a `privateLog` is not recorded at all.
 */
export type Occasion = { purpose: GateEnd['purpose'] } | { what: string } | { privateLog: string };

interface RecordContext {
  state: Pick<JobState, 'gateCount' | 'experimentCount' | 'gates'>;
  recorder: Reporter;
  signal: AbortSignal;
}

/** A command that was interrupted has shown nothing, so the whole proof is given up. */
class Interrupted extends Error {}

function endOf(run: TestRun): Omit<GateEnd, 'gate' | 'purpose'> {
  const { exitCode, timedOut, durationMs, log, tail } = run;
  return { passed: isGreen(run), exitCode, timedOut, durationMs, log, tail, counts: countsOf(run) };
}

export async function recorded(
  { state, recorder, signal }: RecordContext,
  { name: gate, label }: Gate,
  occasion: Occasion,
  execute: (log: string) => Promise<TestRun>,
): Promise<TestRun> {
  if ('purpose' in occasion) recorder.emit({ type: 'gate-start', gate, ...occasion });
  const ownLog =
    'purpose' in occasion ? gateLog(state.gateCount, gate) : experimentLog(state.experimentCount + 1, gate);
  const run = await execute('privateLog' in occasion ? occasion.privateLog : ownLog);
  if (signal.aborted) throw new Interrupted();
  const end = endOf(run);
  const { passed, durationMs, counts, log } = end;
  if ('purpose' in occasion) recorder.emit({ type: 'gate-end', gate, ...occasion, ...end });
  if ('what' in occasion)
    recorder.emit({ type: 'experiment', gate, label, ...occasion, passed, durationMs, counts, log });
  return run;
}

/** Records a cached result if the journal would otherwise show an outdated result for the gate. */
export function recordReuse({ state, recorder }: RecordContext, gate: Gate, occasion: Occasion, run: TestRun): TestRun {
  const isStanding = 'purpose' in occasion && occasion.purpose !== 'baseline';
  const last = state.gates.get(gate.name);
  if (isStanding && !(last?.passed && isGreen(run)) && (last?.log !== run.log || run.timedOut))
    recorder.emit({ type: 'gate-end', gate: gate.name, ...occasion, ...endOf(run), durationMs: 0, reused: true });
  return run;
}
