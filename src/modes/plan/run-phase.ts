// Takes one phase from its first prompt to its verdict.

import { agentChain } from '../../agents/registry.js';
import { finishRebase, type Land } from '../../checkouts/rebasing.js';
import { closeWorktree, openWorktree } from '../../checkouts/worktrees.js';
import type { Workspace } from '../../engine/evidence/workspace.js';
import type { Goal, Prompt, PromptFacts, Red } from '../../engine/loop/goal.js';
import { iterate, type LoopContext } from '../../engine/loop/iterate.js';
import { lifecycleAt } from '../../engine/loop/steps.js';
import { countTasks, openTasks, readChecklist, type TaskState, tasksThatAre } from '../../job/checklist.js';
import { skippedPhase } from '../../job/control/requests.js';
import { readGateScript } from '../../job/gate-script.js';
import type { Job, Phase } from '../../job/job.js';
import type { Ending } from '../../job/journal/ending.js';
import { failed } from '../../job/journal/proof.js';
import { prepareLegacyPhase } from '../../job/legacy.js';
import { isAllOptional, isPhaseDone, waitOf } from '../../job/phase-standing.js';
import { isReviewOn } from '../../job/review-scope.js';
import { numberedTasks } from '../../job/tasks.js';
import { commitPhase } from '../../proof/commit-first.js';
import { gateOf, isGeneral } from '../../proof/gate.js';
import { beginPhase } from '../../proof/prove-work.js';
import { followUp } from '../../review/follow-up.js';
import { recordPointers } from '../../review/pointers.js';
import { readTextIfPresent } from '../../system/files.js';
import { clip } from '../../system/text.js';
import type { ModeContext } from '../mode.js';
import { followUser, landWork, rebaseForProof } from './land.js';
import { endPhase, provePhase } from './phase-end.js';
import { proveAndReview } from './review.js';

export interface PhaseContext {
  worker: number;
  land: Land;
  /** Each phase's cap on turns in this run, and how many it has had. */
  caps: Map<string, { cap: number; spent: number }>;
}

/** Takes one phase as far as it can go without a person. */
export async function runPhase(
  base: ModeContext,
  phase: Phase,
  { worker, land, caps }: PhaseContext,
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
  const run = worktree ?? base;
  // The user may have skipped it while its worktree was being made.
  if (worktree && isPhaseDone(phase, run.state)) return undefined;
  if (!worktree) await followUser(run, name);
  prepareLegacyPhase(run.job, phase);
  await beginPhase(run, name, phase.title);

  const has = (state: TaskState): boolean => tasksThatAre(state, phase).length > 0;
  const workLeft = (): boolean => openTasks(readChecklist(phase.checklist)).length > 0;
  const isCalledOff = (): boolean => run.state.phase(name).end?.result === 'skipped';
  const proveGate = async (mayAsk = false): Promise<Red | undefined> => {
    const due = (await commitPhase(run, name)) ?? (await followUp(run, phase, mayAsk));
    if (due) return due;
    const isPartial = has('parked') || has('skipped');
    return provePhase(run, phase, {
      // While tasks are parked, the gate need not fail without the work. That is tested once they are done.
      expect: has('parked') ? 'any' : undefined,
      mayAsk: mayAsk && !isPartial,
      // The gate may need a parked or skipped task, which no turn can do. The project's own tests must still pass.
      mayBeRed: isPartial && !(await isGeneral(run, gateOf(phase))),
      isFromNothing: run.job.phases.every((other) => other.name === name || isPhaseDone(other, run.state)),
    });
  };
  const prove = async (_last: unknown, hasTurnLeft: boolean): Promise<Red | Ending | undefined> => {
    const red =
      (await finishRebase(run)) ??
      (await rebaseForProof(run, name)) ??
      (await proveAndReview(run, phase, worker, () => proveGate(hasTurnLeft)));
    if (red || has('parked') || !worktree || workLeft()) return red;
    return land(worktree, name, proveGate);
  };
  const { cap, spent } = caps.get(name) ?? { cap: usualCap(phase), spent: 0 };
  const { ending, iterations } = await iterate(run, {
    phase: name,
    worker,
    access: 'work',
    checklist: phase.checklist,
    lifecycle: lifecycleAt(run, { phase: name, worker }),
    agents: () => agentChain(run.settings, run.job.phases.find((one) => one.name === name)?.agent),
    prompt: (facts) => phasePrompt(run, phase, facts),
    workLeft,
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

const TASKS_IN_PROMPT = 3;
const LONGEST_GATE = 2000;

export function phasePrompt(
  run: Pick<LoopContext, 'job' | 'settings' | 'render'> & { workspace: Pick<Workspace, 'repository'> },
  phase: Phase,
  { iteration, cap, guidance, summaries }: PromptFacts,
): Prompt {
  const { job, settings } = run;
  const tasks = readChecklist(phase.checklist);
  const open = openTasks(tasks);
  const [next, ...later] = open;
  const place = { number: job.phases.findIndex(({ name }) => name === phase.name) + 1, total: job.phases.length };
  const header = run
    .render('prompt/header', { iteration, cap, ...place, ...countTasks(tasks), open: open.length })
    .trim();
  const gate = readGateScript(phase.gate).commands.join('\n');
  const values = {
    ...place,
    header,
    guidance,
    summaries,
    gate: clip(gate, LONGEST_GATE),
    gateFile: phase.gate,
    prompt: readTextIfPresent(phase.prompt)?.trim() ?? '',
    jobDir: job.dir,
    checklist: phase.checklist,
    protect: settings.protect,
    needsTest: settings.proof === 'full' && phase.expect !== 'green',
    isReviewed: isReviewOn(settings) && Boolean(run.workspace.repository),
    hasGit: Boolean(run.workspace.repository),
    next: next?.block,
    later: later.slice(0, TASKS_IN_PROMPT).map((task) => clip(task.text, 200)),
    more: Math.max(0, later.length - TASKS_IN_PROMPT),
  };
  const lasting = { text: run.render('prompt/brief', values).trimEnd(), turns: tasks.length };
  return { header, text: run.render('prompt/turn', values), lasting, task: next?.text };
}

/** The cap on a phase's turns in one run, if `-n` gives none. */
export const usualCap = (phase: Phase): number =>
  Math.max(30, 2 * openTasks(readChecklist(phase.checklist)).length + 10);

/** A failing gate may need a parked or skipped task, so repairs stop after the first one that changes nothing. */
export const repairLimits = (job: Job): Goal['overrides'] =>
  numberedTasks(job).some(({ aside }) => aside) ? { maxStalls: 1 } : undefined;
