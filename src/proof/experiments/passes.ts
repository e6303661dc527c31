// Passes: the gate exits 0 in a clean checkout of the commit.

import type { Red } from '../../engine/loop/goal.js';
import { type Finding, failed, formatCounts, held, notRun } from '../../job/journal/proof.js';
import { listSome, plural } from '../../system/text.js';
import { gateKey, isProjectsOwn } from '../gate.js';
import type { LabRequest } from '../lab/lab.js';
import { findRemedy } from '../lab/remedies.js';
import { countsOf, failuresOf, firstIds, idsThat, isGreen, nameSome, type TestRun } from '../lab/test-run.js';
import { isForgivable, onlyOldFailures } from '../old-failures.js';
import { howItFailed, redOf } from '../red.js';
import type { ProofContext, Subject } from '../subject.js';
import { partThatIs, runPart, suiteAt } from '../suite.js';
import { runInWorkTree, uncommittedFiles } from '../work-tree.js';

export interface Passing {
  finding: Finding;
  /** The gate's result on the commit. */
  onCommit: TestRun;
  /** A failure that the building agent has to repair. */
  red?: Red;
}

const SETUP_FIX =
  'Name the files that it needs in .worktreeinclude, or have --setup make them. Then run `ralphss verify`.';
const RUN_FIX = 'Make the gate run a test to its end, or correct the gate.';

/** Resolves to `again` if the lab found that it needs a build or an install, which voids its earlier results. */
export async function passes(run: ProofContext, subject: Subject): Promise<Passing | 'again'> {
  const { gate, commit, purpose, isFromNothing } = subject;
  const part = isProjectsOwn(gate) ? partThatIs(await suiteAt(run, commit), gate) : undefined;
  const inLab = (more?: Partial<LabRequest>): Promise<TestRun> => {
    const request = { gate, commit, isFromNothing, occasion: { purpose }, ...more };
    return part ? runPart(run, part, request) : run.lab.run(run, request);
  };
  const isGood = async (result: TestRun): Promise<boolean> =>
    isGreen(result) || (!!part && isForgivable(run.job, part, result) && !!(await onlyOldFailures(run, result)));

  const onCommit = await inLab();
  if (onCommit.obstacle) return { onCommit, finding: await obstructed(run, subject, onCommit) };
  if (await isGood(onCommit)) return { onCommit, finding: passed(subject, onCommit) };
  if (onCommit.timedOut) return stillRed(run, subject, onCommit, onCommit);

  const steps = part && run.lab.splitSuites.has(gateKey(gate)) ? part.project.steps : undefined;
  const second = subject.isOfCommit
    ? await inLab({ attempt: 2, occasion: { what: 'once more' } })
    : await runInWorkTree(run, gate, { what: 'in the work tree' }, steps);
  if (!(await isGood(second))) return stillRed(run, subject, onCommit, second);

  const third = await inLab({ isFresh: true });
  if (await isGood(third)) {
    run.recorder.report(`${gate.label} was red and then green on the same files. It is flaky, or a service was down.`);
    return { onCommit: third, finding: passed(subject, third) };
  }
  if (subject.isOfCommit) return stillRed(run, subject, third, third);
  const edited = await (await run.lab.open(run)).copies.changedIn(run.workspace.top);
  const helps = async (): Promise<boolean> =>
    isGood(await inLab({ occasion: { what: 'after a build or an install' } }));
  if (await findRemedy(run, { mayInstall: edited.length > 0 }, helps)) return 'again';
  return { onCommit: third, finding: await passesOnlyInWorkTree(run, third, edited) };
}

function passed({ work }: Subject, result: TestRun): Finding {
  const { log } = result;
  const files = result.rewritten.filter((path) => work.sources.includes(path) || work.tests.includes(path));
  if (files.length > 0) {
    const why = `the gate itself rewrites ${listSome(files)}, and that version is not in the commit`;
    return failed(why, { files, log, fix: 'Run the gate, and commit what it writes.', request: 'commit-missing' });
  }
  const counts = countsOf(result);
  if (counts?.passed === 0 && work.sources.length + work.tests.length > 0)
    return failed('its gate ran no test', { log, fix: RUN_FIX, request: 'run-tests' });
  if (isGreen(result))
    return held(`the gate exits 0 on the commit's own files${counts ? ` (${formatCounts(counts)})` : ''}`, { log });
  const old = failuresOf(result);
  const why = `${plural(counts?.passed ?? 0, 'test')} pass, and all that fails did so before the job: ${nameSome(old)}`;
  return held(why, { log, tests: firstIds(old) });
}

/** The agent is shown the output of `second`, since the agent can reproduce that run in its work tree. */
async function stillRed(run: ProofContext, { gate }: Subject, onCommit: TestRun, second: TestRun): Promise<Passing> {
  const { log } = onCommit;
  const red = redOf(run, gate, second);
  if (onCommit.exitCode === 0 && idsThat('failed', onCommit).length === 0)
    return {
      onCommit,
      finding: failed(`its gate ${howItFailed(run, onCommit)}`, { log, fix: RUN_FIX, request: 'run-tests' }),
    };
  const old = await onlyOldFailures(run, onCommit);
  if (!old) return { onCommit, red, finding: failed(`its gate ${howItFailed(run, onCommit)}`, { log }) };
  const finding = failed(`its gate fails only on what failed before the job too: ${nameSome(old)}`, {
    log,
    tests: firstIds(old),
    fix: 'If the plan is not meant to fix that, give the phase a narrower check and run again.',
    request: 'old-failures',
  });
  return { onCommit, red, finding };
}

/** An install that fails is the work's fault only if the same install works without the work. */
async function obstructed(run: ProofContext, { base }: Subject, { obstacle, log }: TestRun): Promise<Finding> {
  if (obstacle?.step === 'setup')
    return notRun(`--setup cannot prepare a new checkout: ${obstacle.why}`, {
      log,
      fix: 'Correct --setup, and run `ralphss verify`.',
    });
  return (await run.lab.canInstall(run, base))
    ? failed(`its packages cannot be installed from the commit: ${obstacle?.why}`, {
        log,
        fix: 'Update the lock file, commit it, and run `ralphss verify`.',
        request: 'declare-packages',
      })
    : notRun(`the packages have changed, and cannot be installed here: ${obstacle?.why}`, {
        log,
        fix: 'Run `ralphss verify` when that install works.',
      });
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
