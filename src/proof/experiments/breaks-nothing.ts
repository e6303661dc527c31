// Breaks nothing: every test and step of the whole suite that passed before the work still runs and passes.

import type { Red } from '../../engine/loop/goal.js';
import { type Finding, failed, held, notRun, waived } from '../../job/journal/proof.js';
import type { Review } from '../../job/journal/review.js';
import { isBehind } from '../../job/standing.js';
import { log as commitsOf, formatCommit } from '../../system/git/history.js';
import type { Repository } from '../../system/git/repository.js';
import { displayPath } from '../../system/paths.js';
import { plural } from '../../system/text.js';
import { wantsFailure } from '../gate.js';
import {
  failuresOf,
  firstIds,
  idsThat,
  isGreen,
  lostTests,
  nameSome,
  redSteps,
  type TestRun,
} from '../lab/test-run.js';
import { outputOf } from '../red.js';
import type { ProofContext, Subject } from '../subject.js';
import { baselineOf, gatesForFiles, isSamePart, runPart, type SuitePart, suiteAt } from '../suite.js';
import { changedTestsFinding, inOldForm } from './old-tests.js';

interface Comparison {
  part: SuitePart;
  /** Missing for a suite that the work added. */
  before?: TestRun;
  now: TestRun;
  /** The tests and steps that fail now and did not fail before. */
  broken: string[];
  /** Tests that passed before, and are skipped or gone now. */
  lost: string[];
  /** Tests that seemed broken, but fail on the base too when it is run again. */
  unsteady: string[];
}

export async function runBeforeWork(run: ProofContext, base: string | undefined): Promise<TestRun[]> {
  const runs: TestRun[] = [];
  for (const part of await suiteAt(run, base)) runs.push(await baselineOf(run, part, base));
  return runs;
}

export async function breaksNothing(
  run: ProofContext,
  subject: Subject,
  onCommit: TestRun,
  ordered: Review['changedTests'],
): Promise<{ finding: Finding; red?: Red }> {
  const old = await suiteAt(run, subject.base);
  const added = (await suiteAt(run, subject.commit)).filter((part) => !old.some((other) => isSamePart(part, other)));
  const compared: Comparison[] = [];
  for (const part of [...old, ...added]) compared.push(await compare(run, subject, part, old.includes(part)));
  const breaking = compared.find(({ broken }) => broken.length > 0);
  if (breaking) return blame(run, subject, breaking);
  const ofLaterWork = await breaksLaterWork(run, subject);
  if (ofLaterWork) return ofLaterWork;

  const oldForm = await inOldForm(run, subject, { onCommit, suite: compared });
  const lost = [...new Set([...compared.flatMap((one) => one.lost), ...oldForm.lost])];
  const before = compared.flatMap((one) => one.before ?? []);
  const changed =
    oldForm.failing.length + lost.length > 0 && changedTestsFinding(subject, { ...oldForm, lost }, { before, ordered });
  if (changed && changed.result === 'failed') return { finding: changed };
  const unsteady = compared.flatMap((one) => one.unsteady);
  if (unsteady.length === 0) return { finding: changed || summaryOf(compared) };
  const why = `${nameSome(unsteady)} passed before the work, and now ${unsteady.length === 1 ? 'fails' : 'fail'} with and without it`;
  return {
    finding: notRun(why, {
      tests: firstIds(unsteady),
      fix: 'If a service was down, start it and run `ralphss verify`.',
    }),
  };
}

/**
 * The base of a phase that was opened again lacks that phase's first work, so the tests of the phases that were built on it
 * fail there. They are compared with the last proven commit, where they passed.
 */
async function breaksLaterWork(
  run: ProofContext,
  subject: Subject,
): Promise<{ finding: Finding; red: Red } | undefined> {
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

function differences(
  { gate }: Subject,
  before: TestRun | undefined,
  now: TestRun,
): Pick<Comparison, 'broken' | 'lost'> {
  const [wasFailing, wasPassing] = [new Set(before && failuresOf(before)), new Set(idsThat('passed', before))];
  // A baseline that could not load or start may hide old failures, and a gate with `!` asks for new failures.
  const mayBeUnknown = wantsFailure(gate) || (!!before && before.errors.length + redSteps(before).length > 0);
  const wasGreenStep = (name: string): boolean =>
    !!before?.steps.some(({ command, exitCode }) => exitCode === 0 && name === `\`${command}\``);
  const isBroken = (name: string): boolean =>
    !wasFailing.has(name) && (!mayBeUnknown || wasPassing.has(name) || wasGreenStep(name));
  return { broken: failuresOf(now).filter(isBroken), lost: before ? lostTests(before, now) : [] };
}

async function compare(run: ProofContext, subject: Subject, part: SuitePart, isOld: boolean): Promise<Comparison> {
  const { base, commit, purpose, isFromNothing } = subject;
  const before = isOld ? await baselineOf(run, part, base) : undefined;
  const clean = { part, before, broken: [], lost: [], unsteady: [] };
  if (before?.timedOut) return { ...clean, now: before };
  const now = await runPart(run, part, { commit, isFromNothing, occasion: { purpose } });
  const first = differences(subject, before, now);
  if (first.broken.length + first.lost.length === 0 || now.timedOut) return { ...clean, now, ...first };

  const control =
    before &&
    (await runPart(run, part, { commit: base, attempt: 2, occasion: { what: 'before the work, once more' } }));
  const again = await runPart(run, part, { commit, attempt: 2, occasion: { what: 'once more' } });
  const [second, controlled] = [differences(subject, before, again), differences(subject, control, again)];
  const seenTwice = first.broken.filter((name) => second.broken.includes(name));
  const flaky = first.broken.filter((name) => !seenTwice.includes(name));
  if (flaky.length > 0)
    run.recorder.report(`These failed once and then passed on the same files: ${nameSome(flaky, 10)}.`);
  return {
    ...clean,
    now: seenTwice.length === 0 && failuresOf(again).length > failuresOf(now).length ? now : again,
    broken: seenTwice.filter((name) => controlled.broken.includes(name)),
    unsteady: seenTwice.filter((name) => !controlled.broken.includes(name)),
    lost: first.lost.filter((id) => controlled.lost.includes(id)),
  };
}

/** Bisects the work's commits to find the first commit on which the failure appears. */
async function blame(
  run: ProofContext,
  { base, commit = '' }: Subject,
  { part, now, broken }: Comparison,
): Promise<{ finding: Finding; red: Red }> {
  const repository = run.workspace.repository as Repository;
  const commits = await commitsOf(repository, '--first-parent', commit, ...(base ? [`^${base}`] : []));
  const files = now.tests?.flatMap(({ id, file }) => (id === broken[0] && file) || []) ?? [];
  const [narrow] = gatesForFiles(run, [part], files) ?? [];
  let [good, bad] = [-1, commits.length - 1];
  while (bad - good > 1) {
    const middle = Math.floor((good + bad) / 2);
    const { sha = '' } = commits[middle] ?? {};
    const request = { commit: sha, occasion: { what: `on ${sha.slice(0, 7)}` } };
    const result = await (narrow ? run.lab.run(run, { ...request, gate: narrow }) : runPart(run, part, request));
    if (failuresOf(result).includes(broken[0] ?? '')) bad = middle;
    else good = middle;
  }
  const culprit = formatCommit(commits[bad] ?? { sha: commit, subject: '' }).trim();
  const why = `${nameSome(broken)} ${broken.length === 1 ? 'fails' : 'fail'} since ${culprit}`;
  const data = { label: part.gate.label, names: broken.slice(0, 30), culprit, ...outputOf(run, now) };
  return {
    finding: failed(why, { tests: firstIds(broken), log: now.log, fix: 'Fix the code, and run again.' }),
    red: {
      summary: `${part.gate.label} is broken: ${why}. Its output is in ${displayPath(run.job.root, data.log)}.`,
      output: broken.join('\n'),
      guidance: { template: 'broken', data },
    },
  };
}

/** Describes how much of the suite was judged, and what could not be judged. */
function summaryOf(compared: readonly Comparison[]): Finding {
  if (compared.length === 0) return waived('the project has no test command');
  const passedBefore = idsThat('passed', ...compared.map(({ before }) => before)).length;
  const stillFailing = compared.flatMap(({ now }) => failuresOf(now));
  const green = compared.flatMap(({ now }) =>
    now.steps.flatMap(({ command, exitCode }) => (exitCode === 0 ? `\`${command}\`` : [])),
  );
  const log = compared[0]?.now.log;
  const hidden = compared.some(({ part, now }) => part.project.mayHideSteps && !isGreen(now) && now.steps.length === 1);
  if (passedBefore === 0 && green.length === 0)
    return waived(`the whole suite did not pass a test before the work either (${nameSome(stillFailing)})`);
  const judged =
    passedBefore === 0
      ? `${nameSome(green)} passes`
      : `${passedBefore === 1 ? 'the test' : `all ${plural(passedBefore, 'test')}`} that passed before still ${passedBefore === 1 ? 'passes' : 'pass'}`;
  const notes = [
    stillFailing.length > 0 && `Not passing before either: ${nameSome(stillFailing)}`,
    hidden && 'Any step after that did not run',
  ];
  return held([judged, ...notes].filter(Boolean).join('. '), { log });
}
