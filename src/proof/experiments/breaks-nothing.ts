// Breaks nothing: every test and step of the whole suite that passed before the work still runs and passes.

import { type Finding, failed, held, notRun, waived } from '../../job/journal/proof.js';
import { log as commitsOf, formatCommit, isBehind } from '../../system/git/history.js';
import type { Repository } from '../../system/git/repository.js';
import { displayPath } from '../../system/paths.js';
import { listSome, plural } from '../../system/text.js';
import { wantsFailure } from '../gate.js';
import { filesOf, firstIds, greenSteps, idsThat, lostTests, nameSome, type TestRun } from '../lab/test-run.js';
import { outputOf } from '../red.js';
import type { Outcome, ProofContext, Subject } from '../subject.js';
import { baselineOf, gatesForFiles, partThatIs, type SuitePart, suiteAt } from '../suite.js';
import { type Comparison, changedOldTests } from './old-tests.js';

export async function breaksNothing(run: ProofContext, subject: Subject, onCommit: TestRun): Promise<Outcome> {
  const old = await suiteAt(run, subject.base);
  const added = (await suiteAt(run, subject.commit)).filter((part) => !partThatIs(old, part));
  const compared: Comparison[] = [];
  for (const part of [...old, ...added]) compared.push(await compare(run, subject, part, old.includes(part)));
  const breaking = compared.find(({ broken }) => broken.length > 0);
  const blamed = await (breaking ? blame(run, subject, breaking) : breaksLaterWork(run, subject));
  if (blamed) return blamed;

  const changed = await changedOldTests(run, subject, onCommit, compared);
  const unsteady = compared.flatMap((one) => one.unsteady);
  if (changed?.result === 'failed' || unsteady.length === 0) return { finding: changed ?? summaryOf(compared) };
  const why = `${nameSome(unsteady)} passed before the work, and now ${unsteady.length === 1 ? 'fails' : 'fail'} with and without it`;
  const fix = 'If a service was down, start it and run `ralphss verify`.';
  return { finding: notRun(why, { tests: firstIds(unsteady), fix }) };
}

/**
 * The base of a phase that was opened again lacks that phase's first work, so the tests of the phases that were built on it
 * fail there. They are compared with the last proven commit, where they passed.
 */
async function breaksLaterWork(run: ProofContext, subject: Subject): Promise<Outcome | undefined> {
  const { phase, base, commit } = subject;
  const { repository } = run.workspace;
  const { judgedCommit: proven } = run.state.proofs;
  const isOpenedAgain = phase && base !== run.state.phase(phase.name).base?.head;
  if (!isOpenedAgain || !proven || !repository || !(await isBehind(repository, proven, commit))) return undefined;
  const sinceProven = { ...subject, base: proven };
  for (const part of await suiteAt(run, proven)) {
    const compared = await compare(run, sinceProven, part, true);
    if (compared.broken.length > 0) return blame(run, sinceProven, compared);
  }
  return undefined;
}

function brokenIn({ gate }: Subject, before: TestRun | undefined, now: TestRun): string[] {
  const [wasFailing, wasPassing] = [
    new Set(before?.failures),
    new Set(before && [...before.passed, ...greenSteps(before)]),
  ];
  // A baseline that could not load or start may hide old failures, and a gate with `!` asks for new failures.
  const mayBeUnknown = wantsFailure(gate) || (!!before && before.errors.length + before.redSteps.length > 0);
  return now.failures.filter((name) => !wasFailing.has(name) && (!mayBeUnknown || wasPassing.has(name)));
}

async function compare(run: ProofContext, subject: Subject, part: SuitePart, isOld: boolean): Promise<Comparison> {
  const { base, commit, purpose, isFromNothing } = subject;
  const before = isOld ? await baselineOf(run, part, base) : undefined;
  if (before?.timedOut) return { part, before, now: before, broken: [], lost: [], unsteady: [] };
  const now = await run.lab.run(run, { gate: part, commit, isFromNothing, purpose });
  const [broken, lost] = [brokenIn(subject, before, now), before ? lostTests(before, now) : []];
  if (broken.length + lost.length === 0 || now.timedOut) return { part, before, now, broken, lost, unsteady: [] };

  const control = before && (await run.lab.repeat(run, { gate: part, commit: base, what: 'before the work' }));
  const again = await run.lab.repeat(run, { gate: part, commit });
  const [brokenAgain, controlled] = [brokenIn(subject, before, again), brokenIn(subject, control, again)];
  const lostAgain = control ? lostTests(control, again) : [];
  const seenTwice = broken.filter((name) => brokenAgain.includes(name));
  const flaky = broken.filter((name) => !brokenAgain.includes(name));
  if (flaky.length > 0)
    run.recorder.report(`These failed once and then passed on the same files: ${listSome(flaky, 10)}.`);
  return {
    part,
    before,
    now: seenTwice.length === 0 && again.failures.length > now.failures.length ? now : again,
    broken: seenTwice.filter((name) => controlled.includes(name)),
    unsteady: seenTwice.filter((name) => !controlled.includes(name)),
    lost: lost.filter((id) => lostAgain.includes(id)),
  };
}

/** Bisects the work's commits to find the first commit on which the failure appears. */
async function blame(run: ProofContext, subject: Subject, { part, now, broken }: Comparison): Promise<Outcome> {
  const { base, commit = '' } = subject;
  const repository = run.workspace.repository as Repository;
  const commits = await commitsOf(repository, '--first-parent', commit, ...(base ? [`^${base}`] : []));
  const [name = ''] = broken;
  const [gate = part] = gatesForFiles([part], filesOf(now, [name]));
  let [good, bad] = [-1, commits.length - 1];
  while (bad - good > 1) {
    const middle = Math.floor((good + bad) / 2);
    const { sha = '' } = commits[middle] ?? {};
    const { failures } = await run.lab.run(run, { gate, commit: sha, what: `on ${sha.slice(0, 7)}` });
    if (failures.includes(name)) bad = middle;
    else good = middle;
  }
  const culprit = formatCommit(commits[bad] ?? { sha: commit, subject: '' }).trim();
  // An error is a sentence already, such as "a.js does not load".
  const tests = broken.filter((one) => !now.errors.includes(one));
  const why = `${tests.length > 0 ? nameSome(tests, 'fail') : nameSome(broken)} since ${culprit}`;
  const data = { label: part.label, names: broken.slice(0, 30), culprit, ...outputOf(run, now) };
  return {
    finding: failed(why, { tests: firstIds(broken), log: now.log, fix: 'Fix the code, and run again.' }),
    red: {
      summary: `${part.label} is broken: ${why}. Its output is in ${displayPath(run.job.root, data.log)}.`,
      output: broken.join('\n'),
      guidance: { template: 'broken', data },
    },
  };
}

/** Describes how much of the suite was judged, and what could not be judged. */
function summaryOf(compared: readonly Comparison[]): Finding {
  if (compared.length === 0) return waived('the project has no test command');
  const baselines = compared.flatMap(({ before }) => before ?? []);
  const passedBefore = idsThat('passed', baselines).length;
  const stillFailing = compared.flatMap(({ now }) => now.failures);
  const green = compared.flatMap(({ now }) => greenSteps(now));
  if (passedBefore === 0 && green.length === 0)
    return waived(`the whole suite did not pass a test before the work either (${nameSome(stillFailing)})`);
  const hidden = compared.some(({ part, now }) => part.project.mayHideSteps && !now.isGreen && now.steps.length === 1);
  const sentences = [
    passedBefore === 0 && `${nameSome(green)} passes`,
    passedBefore === 1 && 'the test that passed before still passes',
    passedBefore > 1 && `all ${plural(passedBefore, 'test')} that passed before still pass`,
    stillFailing.length > 0 && `Not passing before either: ${nameSome(stillFailing)}`,
    hidden && 'Any step after that did not run',
  ];
  return held(sentences.filter(Boolean).join('. '), { log: compared[0]?.now.log });
}
