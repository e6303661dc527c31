// Runs the whole suite before the first turn, so that the user learns at once what fails or cannot start.

import { join } from 'node:path';
import type { Ending } from '../job/journal/ending.js';
import { readTextIfPresent } from '../system/files.js';
import { clip, lastLines, oneLine, plural } from '../system/text.js';
import type { Gate } from './gate.js';
import { findRemedy } from './lab/remedies.js';
import {
  cannotStart,
  failuresOf,
  idsThat,
  isGreen,
  nameSome,
  redSteps,
  type StepRun,
  type TestRun,
} from './lab/test-run.js';
import { type MissingContext, missingForGates, missingForSuite } from './missing-files.js';
import { howItFailed } from './red.js';
import type { ProofContext } from './subject.js';
import { baselineOf, partWithin, type SuitePart, suiteAt } from './suite.js';

/** Returns an ending if one of the gates could never pass. If the user runs again anyway, this only warns. */
export async function checkBaseline(run: MissingContext, gates: readonly Gate[]): Promise<Ending | undefined> {
  const { head } = await run.workspace.current();
  const isNews = (ending: Ending | undefined): boolean => !!ending && !run.state.endings.has(ending.message);
  const unready = await missingForGates(run, gates);
  if (isNews(unready)) return unready;
  for (const part of await suiteAt(run, head)) {
    const result = await baselineWithRemedy(run, part, head);
    if (isGreen(result)) continue;
    const missing = result.timedOut || result.obstacle ? undefined : await missingForSuite(run, part, head);
    if (isNews(missing)) return missing;
    const { label } = part.gate;
    const stuck = stuckStep(part, result);
    if (!stuck && !result.obstacle) {
      run.recorder.report(describeRed(run, label, result));
      continue;
    }
    const cause = result.obstacle?.why ?? `\`${stuck?.command}\` says: ${complaintIn(run, result)}`;
    const message = `${label} cannot start. ${cause}`;
    const install = part.project.packages ? ` (\`${part.project.packages.install}\` does not install it)` : '';
    const fix = result.obstacle ? 'Correct --setup.' : `Install what is missing${install}.`;
    const isNeeded = result.obstacle || gates.some((gate) => partWithin([part], gate));
    if (isNeeded && !run.state.endings.has(message))
      return {
        reason: 'setup',
        message,
        fix: `${fix} No turn was spent. If a task in the plan will fix that, just run again.`,
      };
    run.recorder.report(`${message}. ${fix} Until then, only the tests that do run are judged.`);
  }
  return undefined;
}

/** Finds a step whose program is missing, or whose test runner died before it looked for tests. */
function stuckStep({ project }: SuitePart, result: TestRun): StepRun | undefined {
  const hasNoRunner = !project.isScript && !result.tests && !result.timedOut;
  return result.steps.find(cannotStart) ?? (hasNoRunner ? redSteps(result)[0] : undefined);
}

/** Runs the suite part, and tries a build or an install if that makes more tests pass. */
async function baselineWithRemedy(run: ProofContext, part: SuitePart, commit: string | undefined): Promise<TestRun> {
  let best = await baselineOf(run, part, commit);
  if (isGreen(best) || best.timedOut || best.obstacle) return best;
  const passed = (result: TestRun): number => idsThat('passed', result).length;
  const isStuck = (result: TestRun): boolean => stuckStep(part, result) !== undefined;
  const mayInstall = isStuck(best) || (await run.lab.open(run)).copies.packages.length === 0;
  await findRemedy(run, { mayInstall: mayInstall && (isStuck(best) || best.errors.length > 0) }, async () => {
    const result = await baselineOf(run, part, commit);
    const isBetter =
      isGreen(result) || passed(result) > passed(best) || (isStuck(best) && !isStuck(result) && !result.obstacle);
    if (isBetter) best = result;
    return isBetter;
  });
  return best;
}

function complaintIn(run: ProofContext, result: TestRun): string {
  const output = readTextIfPresent(join(run.job.dir, result.log)) ?? result.tail;
  const line = /^.*(not found|not find|No such file|No module|Permission denied).*$/im.exec(output)?.[0];
  return clip(oneLine(line ?? lastLines(output, 3)), 300);
}

function describeRed(run: ProofContext, label: string, result: TestRun): string {
  const isNamed = result.steps.length > 1 || redSteps(result).length === 0;
  if (!isNamed)
    return `${label} ${howItFailed(run, result)} before any work, and names no test. Its output is in ${result.log}.`;
  const failures = failuresOf(result);
  return `${label} has ${plural(failures.length, 'failure')} before any work: ${nameSome(failures, 10)}.`;
}
