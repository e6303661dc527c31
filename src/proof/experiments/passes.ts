// Passes: the gate exits 0 in a clean checkout of the commit.

import { basename, join } from 'node:path';
import { parseManifest } from '../../ecosystems/node/manifest.js';
import { readChecklist } from '../../job/checklist.js';
import { findsProjectByPath } from '../../job/gate-script.js';
import type { Job } from '../../job/job.js';
import { type Finding, failed, formatCounts, held, notRun, waived } from '../../job/journal/proof.js';
import { GUIDE_FILES } from '../../job/layout.js';
import { readTextIfPresent } from '../../system/files.js';
import { formatCommit } from '../../system/git/history.js';
import { listSome, plural } from '../../system/text.js';
import { findRemedy } from '../baseline.js';
import { commandsOf, type Gate, isProjectsOwn, textOf } from '../gate.js';
import { cannotStart, firstIds, nameSome, type TestRun } from '../lab/test-run.js';
import { howItFailed, redOf } from '../red.js';
import type { Outcome, ProofContext, Subject } from '../subject.js';
import { baselinesAt, partThatIs, type SuitePart, suiteAt } from '../suite.js';
import { type UsersBreak, usersBreakIn } from '../users-break.js';
import { uncommittedFiles } from '../work.js';

export interface Passing extends Outcome {
  /** The gate's result on the commit. */
  onCommit: TestRun;
}

const SETUP_FIX =
  'Name the files that it needs in .worktreeinclude, or have --setup make them. Then run `ralphss verify`.';
const RUN_FIX = 'Make the gate run a test to its end, or correct the gate.';
const PATH_FIX = 'Have the gate find the project by $RALPHSS_WORKDIR, and run `ralphss verify`.';
const ASKS_FOR_ALL = /\b(fix|repair)\w* .{0,30}\b(failing|broken|red) (tests?|suite)\b/i;

/** If the lab cannot be used, returns the finding to record for each experiment that needs the lab. */
export function whyNoLab({ settings, lab }: ProofContext, gate: Gate, hasCommits: boolean): Finding | undefined {
  if (settings.proof === 'gate') return waived('--proof gate leaves it out');
  if (!hasCommits) return waived('git has no commit to compare with');
  return findsProjectByPath(textOf(gate), lab.original)
    ? notRun('the gate finds the project by a path of its own', { fix: PATH_FIX })
    : undefined;
}

export async function passesInWorkTree(run: ProofContext, { gate, purpose }: Omit<Subject, 'work'>): Promise<Passing> {
  const onCommit = await run.lab.runInWorkTree(run, { gate, purpose });
  const { log } = onCommit;
  return onCommit.isGreen
    ? { onCommit, finding: held('the gate exits 0 in the work tree', { log }) }
    : { onCommit, finding: failed(`its gate ${howItFailed(run, onCommit)}`, { log }), red: redOf(run, gate, onCommit) };
}

export async function passes(run: ProofContext, subject: Subject): Promise<Passing> {
  const { lab } = run;
  const { commit, purpose, isFromNothing, isOfCommit } = subject;
  const part = isProjectsOwn(subject.gate) ? partThatIs(await suiteAt(run, commit), subject.gate) : undefined;
  const gate = { ...subject.gate, project: part?.project };
  const request = { gate, commit, isFromNothing };
  const isGood = async (result: TestRun): Promise<boolean> =>
    result.isGreen ||
    (!!part &&
      isForgivable(run.job, part, result) &&
      (await hasOnlyOldFailures(run, result, await usersBreakIn(run, subject, result))));

  const onCommit = await lab.run(run, { ...request, purpose });
  if (onCommit.obstacle) return { onCommit, finding: await obstructed(run, subject, onCommit) };
  if (await isGood(onCommit)) return { onCommit, finding: await passed(run, subject, onCommit) };
  if (onCommit.timedOut) return stillRed(run, subject, gate, onCommit);

  const second = await (isOfCommit
    ? lab.repeat(run, request)
    : lab.runInWorkTree(run, { gate, what: 'in the work tree' }));
  if (!(await isGood(second))) return stillRed(run, subject, gate, onCommit, second);

  const third = await lab.run(run, { ...request, purpose, isFresh: true });
  if (await isGood(third)) {
    run.recorder.report(`${gate.label} was red and then green on the same files. It is flaky, or a service was down.`);
    return { onCommit: third, finding: await passed(run, subject, third) };
  }
  if (isOfCommit) return stillRed(run, subject, gate, third);
  const edited = await (await lab.open(run)).copies.changedIn(run.workspace.top);
  const helps = async (): Promise<boolean> =>
    isGood(await lab.run(run, { ...request, what: 'after a build or an install' }));
  if (await findRemedy(run, { mayInstall: edited.length > 0 }, helps)) return passes(run, subject);
  return { onCommit: third, finding: await passesOnlyInWorkTree(run, third, edited) };
}

async function passed(run: ProofContext, subject: Subject, result: TestRun): Promise<Finding> {
  const { work } = subject;
  const { log, rewritten, counts, isGreen, failures } = result;
  const files = rewritten.filter((path) => work.sources.includes(path) || work.tests.includes(path));
  if (files.length > 0) {
    const why = `the gate itself rewrites ${listSome(files)}, and that version is not in the commit`;
    return failed(why, { files, log, fix: 'Run the gate, and commit what it writes.', request: 'commit-missing' });
  }
  if (counts?.passed === 0 && !work.isEmpty)
    return failed('its gate ran no test', { log, fix: RUN_FIX, request: 'run-tests' });
  if (isGreen)
    return held(`the gate exits 0 on the commit's own files${counts ? ` (${formatCounts(counts)})` : ''}`, { log });
  const users = await usersBreakIn(run, subject, result);
  if (users) run.recorder.report(`${describeBreak(users)}. No agent was asked to repair that.`);
  const why = `${plural(counts?.passed ?? 0, 'test')} pass, and all that fails did so before the ${users ? 'work' : 'job'}`;
  return held(`${why}: ${nameSome(failures)}`, { log, tests: firstIds(failures) });
}

/** The agent is shown the output of `second`, since the agent can reproduce that run in its work tree. */
async function stillRed(
  run: ProofContext,
  subject: Subject,
  gate: Gate,
  onCommit: TestRun,
  second = onCommit,
): Promise<Passing> {
  const { log, failures } = onCommit;
  const why = `its gate ${howItFailed(run, onCommit)}`;
  if (onCommit.exitCode === 0 && onCommit.failed.length === 0)
    return { onCommit, finding: failed(why, { log, fix: RUN_FIX, request: 'run-tests' }) };
  const program = missingProgramOf(run, gate, second);
  if (program) {
    const fix = `Install ${program} or correct the gate, and run \`ralphss verify\`. A review takes one more run.`;
    const finding = failed(`its gate needs ${program}, which is not installed`, {
      log,
      fix,
      request: 'missing-program',
    });
    return { onCommit, finding, red: redOf(run, gate, second) };
  }
  const found = await usersBreakIn(run, subject, onCommit);
  const users = found && !planWantsFixed(run.job, found.tests) ? found : undefined;
  const red = redOf(run, gate, second, users?.tests);
  if (!(await hasOnlyOldFailures(run, onCommit, users))) return { onCommit, red, finding: failed(why, { log }) };
  if (users) {
    const fix = 'Make those tests pass in your checkout, commit, and run `ralphss verify`.';
    return { onCommit, finding: failed(describeBreak(users), { log, tests: firstIds(users.tests), fix }) };
  }
  const finding = failed(`its gate fails only on what failed before the job too: ${nameSome(failures)}`, {
    log,
    tests: firstIds(failures),
    fix: 'If the plan is not meant to fix that, give the phase a narrower check and run again.',
    request: 'old-failures',
  });
  return { onCommit, red, finding };
}

/** A program that the gate or a package script names, and that is not on PATH. No repair of the code brings it there. */
function missingProgramOf({ workspace }: ProofContext, gate: Gate, result: TestRun): string | undefined {
  if (!cannotStart(result)) return undefined;
  const { scripts } = parseManifest(readTextIfPresent(join(workspace.dir, 'package.json')) ?? '');
  const words = [...commandsOf(gate), ...Object.values(scripts ?? {})].join(' ').split(/[\s;&|()]+/);
  // Shells word and translate the last part of "line 5: NAME: command not found" in their own ways.
  const named = [...result.tail.matchAll(/(?:\d|sh): ([\w.+-]+): [^:\n]+$/gm)].map(([, name]) => name);
  return words.find((word) => named.includes(word));
}

const describeBreak = ({ tests, commit }: UsersBreak): string =>
  `${nameSome(tests, 'fail')} since your own commit ${formatCommit(commit)}`;

/** Whether each failure of a run is the user's, or also failed in the suite before the job. They are matched by name. */
async function hasOnlyOldFailures(run: ProofContext, result: TestRun, users?: UsersBreak): Promise<boolean> {
  const isNamed = (one: TestRun): boolean => !one.timedOut && !one.obstacle && !one.hasUnnamedFailure;
  if (!isNamed(result)) return false;
  const old = new Set((await baselinesAt(run, run.state.start?.head)).filter(isNamed).flatMap((one) => one.failures));
  return result.failures.every((name) => old.has(name) || users?.tests.includes(name));
}

/**
 * Whether a run of the project's own test command, in which only old failures are left, can stand for a pass. A crash,
 * code that does not load and a step that never ran hide other tests, so none of them is forgiven.
 */
function isForgivable(job: Job, { project }: SuitePart, result: TestRun): boolean {
  return (
    result.errors.length === 0 &&
    !result.steps.some(cannotStart) &&
    !(project.mayHideSteps && result.steps.length === 1) &&
    result.passed.length > 0 &&
    !planWantsFixed(job, result.failed)
  );
}

/** Whether the plan names one of the failing tests, or asks for all failing tests to be fixed. */
function planWantsFixed(job: Job, tests: readonly string[]): boolean {
  const tasks = job.phases.flatMap(({ checklist }) => readChecklist(checklist).map(({ block }) => block));
  const plan = [readTextIfPresent(join(job.dir, GUIDE_FILES.spec)), ...tasks].join('\n');
  const words = (text: string): string => ` ${text.replace(/[^\p{L}\p{N}_]+/gu, ' ').trim()} `;
  const planWords = words(plan);
  const isNamed = (test: string): boolean =>
    test.split(/::| [>›] /).some((part) => planWords.includes(words(basename(part))));
  return tests.some((test) => ASKS_FOR_ALL.test(plan) || isNamed(test));
}

/** An install that fails is the work's fault only if the same install works without the work. */
async function obstructed(run: ProofContext, { base }: Subject, { obstacle, log }: TestRun): Promise<Finding> {
  if (obstacle?.step === 'setup') {
    const fix = 'Correct --setup, and run `ralphss verify`.';
    return notRun(`--setup cannot prepare a new checkout: ${obstacle.why}`, { log, fix });
  }
  if (!(await run.lab.canInstall(run, base))) {
    const fix = 'Run `ralphss verify` when that install works.';
    return notRun(`the packages have changed, and cannot be installed here: ${obstacle?.why}`, { log, fix });
  }
  const why = `its packages cannot be installed from the commit: ${obstacle?.why}`;
  const fix = 'Update the lock file, commit it, and run `ralphss verify`.';
  return failed(why, { log, fix, request: 'declare-packages' });
}

async function passesOnlyInWorkTree(run: ProofContext, { log }: TestRun, edited: string[]): Promise<Finding> {
  const { copies } = await run.lab.open(run);
  const { agents, others } = await uncommittedFiles(run);
  const lead = "the gate passes in the work tree, but not on the commit's own files";
  const fix = 'Commit what it needs, and run `ralphss verify`.';
  const missing = agents.filter((path) => !edited.includes(path.replace(/\/$/, '')));
  if (missing.length > 0)
    return failed(`${lead}. Not in the commit: ${listSome(missing, 10)}`, {
      log,
      fix,
      files: missing.slice(0, 50),
      request: 'commit-missing',
    });
  if (edited.length > 0)
    return failed(`${lead}. Changed during the job, and in no commit: ${listSome(edited)}`, {
      log,
      files: edited,
      fix: 'Another checkout will not have that change. Move it into committed files, and run `ralphss verify`.',
      request: 'declare-packages',
    });
  const unknown = others.filter((path) => !copies.has(path));
  const also = unknown.length > 0 ? `. The work tree also has ${listSome(unknown, 10)}` : '';
  return failed(`${lead}${also}`, { log, files: unknown.slice(0, 50), fix: SETUP_FIX });
}
