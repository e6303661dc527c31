import type { Landing } from '../../checkouts/landing.js';
import { finishRebase } from '../../checkouts/rebasing.js';
import { closeWorktree, openWorktree } from '../../checkouts/worktrees.js';
import type { Red } from '../../engine/loop/goal.js';
import { iterate } from '../../engine/loop/iterate.js';
import type { TaskState } from '../../job/checklist.js';
import { countTasks, openTasks, readChecklist, tasksThatAre } from '../../job/checklist.js';
import { skippedPhase } from '../../job/control/requests.js';
import type { Phase } from '../../job/job.js';
import type { Ending } from '../../job/journal/ending.js';
import { failed } from '../../job/journal/proof.js';
import { prepareLegacyPhase } from '../../job/legacy.js';
import { isAllOptional, isPhaseDone, waitOf } from '../../job/phase-standing.js';
import { commitPhase } from '../../proof/commit-first.js';
import { gateOf, isGeneral } from '../../proof/gate.js';
import { baseOf } from '../../proof/own-base.js';
import { beginPhase, proveWork } from '../../proof/prove-work.js';
import { followUp } from '../../review/follow-up.js';
import { recordPointers } from '../../review/pointers.js';
import type { ModeContext } from '../mode.js';
import { followUser, landWork, rebaseForProof } from './land.js';
import { endPhase, gateToProve, whyNoCheck } from './phase-end.js';
import { phaseGoal, repairLimits, usualCap } from './phase-goal.js';
import { proveAndReview } from './review.js';

/** A phase's cap on turns in this run, and how many it has had. */
export interface CapUse {
  cap: number;
  spent: number;
}

export interface PhaseContext {
  worker: number;
  landing: Landing;
  caps: Map<string, CapUse>;
}

/** Takes one phase as far as it can go without a person. */
export async function runPhase(
  base: ModeContext,
  phase: Phase,
  { worker, landing, caps }: PhaseContext,
): Promise<Ending | undefined> {
  const { name } = phase;
  if (isAllOptional(phase)) return void base.recorder.emit({ type: 'phase-end', phase: name, result: 'skipped' });
  const counts = countTasks(readChecklist(phase.checklist));
  if (counts.skipped && counts.open + counts.done === 0)
    return void base.recorder.emit({ type: 'phase-end', ...skippedPhase(name) });
  // A phase that began in a worktree ends there, even in a run without --parallel.
  const worktree =
    base.settings.parallel > 1 || base.otherMachines || base.state.worktrees.has(name)
      ? await openWorktree(base, name)
      : undefined;
  if (worktree && 'reason' in worktree) return worktree;
  const run = worktree?.run ?? base;
  // The user may have skipped it while its worktree was being made.
  if (worktree && isPhaseDone(phase, run.state)) return undefined;
  if (!worktree) await followUser(run, name);
  prepareLegacyPhase(run.job, phase);
  await beginPhase(run, name, phase.title);

  const has = (state: TaskState): boolean => tasksThatAre(state, phase).length > 0;
  const isCalledOff = (): boolean => run.state.phase(name).end?.result === 'skipped';
  const proveGate = async (mayAsk = false): Promise<Red | undefined> => {
    const due = (await commitPhase(run, name)) ?? (await followUp(run, phase, mayAsk));
    if (due) return due;
    const noCheck = whyNoCheck(phase);
    const isPartial = has('parked') || has('skipped');
    return proveWork(run, {
      phase: name,
      gate: gateToProve(phase),
      base: await baseOf(run, name),
      // While tasks are parked, the gate need not fail without the work. That is tested once they are done.
      expect: has('parked') || noCheck ? 'any' : (phase.expect ?? 'red'),
      noCheck,
      mayAsk: mayAsk && !noCheck && !isPartial,
      // The gate may need a parked or skipped task, which no turn can do. The project's own tests must still pass.
      mayBeRed: isPartial && !(await isGeneral(run, gateOf(phase))),
      isFromNothing: run.job.phases.every((other) => other.name === name || isPhaseDone(other, run.state)),
    });
  };
  const prove = async (_last: unknown, hasTurnLeft: boolean): Promise<Red | Ending | undefined> => {
    const red =
      (await finishRebase(run)) ??
      (await rebaseForProof(run, name)) ??
      (await proveAndReview(run, phase, {
        worker,
        prove: () => proveGate(hasTurnLeft),
        isPutOff: () => has('parked'),
      }));
    if (red || has('parked')) return red;
    return worktree && openTasks(readChecklist(phase.checklist)).length === 0
      ? landing.land(worktree, name, proveGate)
      : undefined;
  };
  const { cap, spent } = caps.get(name) ?? { cap: usualCap(phase), spent: 0 };
  const { ending, iterations } = await iterate(run, {
    ...phaseGoal(run, phase, worker),
    prove,
    isCalledOff,
    get overrides() {
      return has('open') ? undefined : repairLimits(run.job);
    },
    spent,
    cap: () => run.settings.maxIterations ?? cap,
  });
  caps.set(name, { cap, spent: iterations });
  if (ending || isCalledOff()) return ending;
  if (run.state.ledger.awaitingRedo.has(name)) {
    const finding = failed('nothing has changed since you asked for it again', { fix: 'Try a clearer note.' });
    run.recorder.emit({ type: 'finding', phase: name, claim: 'needsWork', finding });
  }
  await recordPointers(run, name);
  endPhase(run, phase);
  if (waitOf(phase, run.state) !== 'holding') await closeWorktree(base, name);
  await landWork(base);
  return undefined;
}
