// Describes a failed run to the user and to the building agent.

import { join } from 'node:path';
import type { Red } from '../engine/loop/goal.js';
import { describeFailure } from '../engine/turn/script.js';
import { readTextIfPresent } from '../system/files.js';
import { displayPath } from '../system/paths.js';
import { plural } from '../system/text.js';
import { failingPart } from './failing-part.js';
import type { Gate } from './gate.js';
import { firstIds, nameSome, type TestRun } from './lab/test-run.js';
import type { ProofContext } from './subject.js';

/** Returns the end of a sentence, as in "The gate failed with exit code 1". */
export function howItFailed({ settings }: ProofContext, result: TestRun): string {
  const tests = result.failed.length > 0 ? ` (${nameSome(result.failed, 'fail')})` : '';
  if (result.exitCode !== 0) return describeFailure(result, settings.gateTimeout) + tests;
  const failed = result.failed.length;
  return `exited with 0 though ${failed > 0 ? `${plural(failed, 'test')} failed` : nameSome(result.errors)}`;
}

export function outputOf({ job }: ProofContext, result: TestRun): { log: string; tail: string } {
  const log = join(job.dir, result.log);
  return { log, tail: failingPart(readTextIfPresent(log) || result.tail) };
}

/** `notToRepair` are the failing tests that the user's own commits have broken. */
export function redOf(context: ProofContext, gate: Gate, result: TestRun, notToRepair: readonly string[] = []): Red {
  const how = howItFailed(context, result);
  const file = 'file' in gate.script && gate.script.file;
  const data = { label: gate.label, how, file, notToRepair: firstIds(notToRepair), ...outputOf(context, result) };
  return {
    summary: `${gate.label} ${how}; its output is in ${displayPath(context.job.root, data.log)}.`,
    output: `${how}\n${result.tail}`,
    guidance: { template: 'red-gate', data },
  };
}
