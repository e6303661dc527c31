// Still passes: on a later commit, a finished phase's gate is green, and the tests that proved the phase still run.

import type { Red } from '../../engine/loop/goal.js';
import type { Phase } from '../../job/job.js';
import { type Finding, failed, held } from '../../job/journal/proof.js';
import { gateOf } from '../gate.js';
import { firstIds, idsThat, nameSome } from '../lab/test-run.js';
import { checkGate } from '../prove.js';
import type { ProofContext, Subject } from '../subject.js';

export async function stillPasses(
  run: ProofContext,
  phase: Phase,
  { isOfCommit }: Pick<Subject, 'isOfCommit'>,
): Promise<{ finding: Finding; red?: Red }> {
  const { head: commit } = await run.workspace.current();
  const where = commit ? `on ${commit.slice(0, 7)}` : 'on the final tree';
  const { finding, red, onCommit } = await checkGate(run, {
    gate: gateOf(phase),
    purpose: 'final',
    commit,
    isOfCommit,
    isFromNothing: true,
  });
  const { log } = finding;
  const fix =
    'Fix the code. If a later change made this gate obsolete, set `recheck = false` for the phase in job.toml.';
  if (finding.result !== 'held')
    return {
      red,
      finding: { ...finding, why: `${where}, ${finding.why}`, fix: finding.fix ?? fix, request: undefined, commit },
    };

  // A test that a later phase changed is a matter of that phase's verdict.
  const answeredFor = run.job.phases.flatMap(({ name }) => run.state.proofs.of(name).proof?.breaksNothing?.tests ?? []);
  const passing = idsThat('passed', onCommit);
  const lastPart = (id: string): string | undefined => id.split(/ > |::/).at(-1);
  const names = new Set(passing.map(lastPart));
  const proving = run.state.proofs.of(phase.name).proof?.needsWork?.tests ?? [];
  const missing = proving.filter((id) => !names.has(lastPart(id)) && !answeredFor.includes(id));
  const why = `${where}, what proved the work no longer passes: ${nameSome(missing)}`;
  return {
    finding:
      missing.length > 0
        ? failed(why, { log, fix, commit, tests: firstIds(missing) })
        : held(`its gate passes ${where} too`, { log, commit }),
  };
}
