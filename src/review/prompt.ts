import { posix } from 'node:path';
import type { Prompt } from '../engine/loop/goal.js';
import { commandsOf } from '../proof/gate.js';
import type { ProofContext } from '../proof/subject.js';
import { suiteAt } from '../proof/suite.js';
import { tasksRemovedBy } from '../proof/taken-back.js';
import { emptyTree } from '../system/git/entries.js';
import { isBehind } from '../system/git/history.js';
import type { Repository } from '../system/git/repository.js';
import { clip } from '../system/text.js';
import type { Assignment } from './assignment.js';

const LONGEST_DIFF = 60_000;
const LONGEST_PLAN = 30_000;
const MOST_PATHS = 200;
const MOST_TESTS = 40;
const LOCK_FILE = /[.-]lock(\.json|\.yaml|b)?$|^go\.sum$/;

/** `planFile` is the reviewer's copy of the plan. The rules and the plan come first, as they are the same each time. */
export async function reviewPrompt(run: ProofContext, assignment: Assignment, planFile: string): Promise<Prompt> {
  const { phase, proof, commit, paths, plan, tasks, due, earlier } = assignment;
  const repository = run.workspace.repository as Repository;
  const start = assignment.base ?? (await emptyTree(repository));
  // A later round is shown the changes since the previous round, including work that was reverted.
  const base = earlier.commit && (await isBehind(repository, earlier.commit, commit)) ? earlier.commit : start;
  const shown = paths.filter((path) => !LOCK_FILE.test(posix.basename(path))).slice(0, MOST_PATHS);
  const diff = shown.length > 0 ? await repository.diff(`${base}..${commit}`, ['--find-renames'], shown) : '';
  const { rounds, refusals } = run.state.reviews.of(phase.name);
  const header = `REVIEW ${rounds + 1}/${run.settings.reviewRounds} · ${phase.name}`;
  const lasting = run
    .render('prompt/review-rules', { plan: plan.length <= LONGEST_PLAN && plan.trim(), planFile })
    .trimEnd();
  const oldTests = proof.breaksNothing?.request === 'restore-tests' && proof.breaksNothing;
  const own = run.render('prompt/review', {
    ...assignment,
    header,
    base: base.slice(0, 12),
    start: start.slice(0, 12),
    tasks: tasks.map(({ block }, at) => ({
      number: at + 1,
      text: block.replace(/^\s*\S+ \[.\]\*? */, ''),
      isDue: due.includes(at + 1),
    })),
    earlier: earlier.requirements,
    removed: await tasksRemovedBy(run, phase.name, { end: start, tip: commit }),
    gate: commandsOf(assignment.gate).join('\n'),
    suite: (await suiteAt(run, commit)).map(({ label }) => label),
    neededTests: proof.needsWork?.result === 'held' ? (proof.needsWork.tests ?? []).slice(0, MOST_TESTS) : [],
    oldTests: oldTests && { files: oldTests.files?.slice(0, MOST_TESTS), tests: oldTests.tests?.slice(0, MOST_TESTS) },
    diff: clip(diff, LONGEST_DIFF),
    isDiffCut: diff.length > LONGEST_DIFF || shown.length < paths.length,
    refusal: refusals.at(-1) && { text: clip(refusals.at(-1)?.text ?? '', 12_000), faults: refusals.at(-1)?.faults },
  });
  return { header, text: `${lasting}\n\n${own}`, lasting: { text: lasting, turns: run.job.phases.length } };
}
