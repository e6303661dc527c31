import { join, resolve } from 'node:path';
import { Landing } from '../../branches/landing.js';
import { finishRebase } from '../../branches/rebasing.js';
import { closeWorktree, openWorktree } from '../../branches/worktrees.js';
import type { Red } from '../../engine/loop/goal.js';
import { iterate } from '../../engine/loop/iterate.js';
import { answerMessages } from '../../engine/loop/messages.js';
import type { Run } from '../../engine/run.js';
import { openTasks, readChecklist } from '../../job/checklist.js';
import { isGeneralGate, readGateScript } from '../../job/gate-script.js';
import type { Phase } from '../../job/job.js';
import type { Ending } from '../../job/journal/ending.js';
import { FINAL } from '../../job/journal/events.js';
import { prepareLegacyPhase } from '../../job/legacy.js';
import { gateHashOf, isAllOptional, isPhaseDone } from '../../job/overview.js';
import { runGate } from '../../proof/gate.js';
import { beginPhase, gateOf, proveWork, recordWeakening } from '../../proof/proof.js';
import { testCommands } from '../../system/project.js';
import { plural } from '../../system/text.js';
import { finalCheck } from './final-check.js';
import { phaseGoal } from './phase-goal.js';
import { reviewPhase } from './review.js';
import { runInOrder } from './schedule.js';

/** Runs a plan: each phase to its gate, then the final check. */
export async function runPhases(run: Run): Promise<Ending> {
  await checkBaseline(run);
  // A phase can open again, when a later turn unticks or adds a task; it does not get a new allowance for that.
  const allowances = new Map<string, Allowance>();
  const landing = await Landing.on(run);
  // A crash can fall between a phase's landing and the removal of its worktree.
  for (const phase of run.job.phases)
    if (run.state.worktrees.has(phase.name) && isPhaseDone(phase, run.state)) await closeWorktree(run, phase.name);
  const work = async (phase: Phase, worker: number): Promise<Ending | undefined> =>
    refusedAsUnverified(run) ?? runPhase(run, phase, { worker, landing, allowances });
  for (;;) {
    const ending = (await runInOrder(run, work)) ?? refusedAsUnverified(run) ?? (await finalCheck(run));
    if (ending) return ending;
    // One that came during the last gates is not left unanswered.
    const late = await answerMessages(run, { phase: FINAL });
    if (late.ending) return late.ending;
    if (late.answered > 0) continue;
    if (!run.job.phases.every((phase) => isPhaseDone(phase, run.state))) continue;
    for (const phase of run.job.phases) if (!run.state.phase(phase.name).end) await endPhase(run, phase);
    return refusedAsUnverified(run) ?? doneEnding(run);
  }
}

/** A suite that is red before any work would have the agent repair what it did not break. */
async function checkBaseline(run: Run): Promise<void> {
  if (run.state.hasBaseline || run.state.turnCount > 0) return;
  const general = await testCommands(run.job.root);
  const leaning = run.job.phases.find(
    ({ gate, checklist }) =>
      isGeneralGate(readGateScript(gate), general) && openTasks(readChecklist(checklist)).length > 0,
  );
  if (!leaning || !(await runGate(run, gateOf(leaning), 'baseline')) || run.interruption) return;
  const [command] = readGateScript(leaning.gate).commands;
  run.recorder.notice(
    'warning',
    `\`${command}\` is already red, before any work. ${leaning.name} cannot end until it passes.`,
  );
}

interface Allowance {
  cap: number;
  spent: number;
}

interface PhaseContext {
  worker: number;
  landing: Landing;
  allowances: Map<string, Allowance>;
}

async function runPhase(
  base: Run,
  phase: Phase,
  { worker, landing, allowances }: PhaseContext,
): Promise<Ending | undefined> {
  const { name } = phase;
  if (isAllOptional(phase)) return void base.emit({ type: 'phase-end', phase: name, result: 'skipped' });
  // A phase that began in a worktree ends there, even in a run without --parallel.
  const worktree =
    base.settings.parallel > 1 || base.state.worktrees.has(name) ? await openWorktree(base, name) : undefined;
  if (worktree && 'reason' in worktree) return worktree;
  const run = worktree?.lane ?? base;
  prepareLegacyPhase(run.job, phase);
  await beginPhase(run, name, phase.title);

  const isOpen = (): boolean => openTasks(readChecklist(phase.checklist)).length > 0;
  const proveGate = (): Promise<Red | undefined> =>
    proveWork(run, name, readGateScript(phase.gate).commands.length > 0 ? gateOf(phase) : undefined);
  const prove = async (): Promise<Red | Ending | undefined> =>
    (worktree && (await finishRebase(worktree))) ??
    (await proveGate()) ??
    (await reviewPhase(run, phase, worker)) ??
    (worktree && !isOpen() ? landing.land(worktree, name, proveGate) : undefined);
  const { cap, spent } = allowances.get(name) ?? {
    cap: Math.max(30, 2 * openTasks(readChecklist(phase.checklist)).length + 10),
    spent: 0,
  };
  const { ending, iterations } = await iterate(run, {
    ...phaseGoal(run, phase, worker),
    prove,
    spent,
    cap: () => run.settings.maxIterations ?? cap,
  });
  allowances.set(name, { cap, spent: iterations });
  if (ending) {
    if (!run.interruption) await recordWeakening(run, name);
    return ending;
  }
  await endPhase(run, phase);
  await closeWorktree(base, name);
  return undefined;
}

async function endPhase(run: Run, phase: Phase): Promise<void> {
  const why = await whyUnverified(run, phase);
  run.emit({
    type: 'phase-end',
    phase: phase.name,
    result: why ? 'unverified' : 'verified',
    why,
    gateHash: gateHashOf(phase),
  });
}

/** What counts is the net change: not a file that came and went, and not ticks in the plan itself. */
async function hasChangedTree({ state, workspace, job }: Run, phase: Phase): Promise<boolean> {
  const { changed, base } = state.phase(phase.name);
  if (!changed || !base?.head || !workspace.repository) return changed;
  const paths = (await workspace.repository.diff(`${base.head}..HEAD`, ['--name-only', '-z']))
    .split('\0')
    .filter(Boolean);
  return workspace.work(paths).some((path) => join(workspace.top, path) !== resolve(job.root, job.source?.path ?? ''));
}

async function whyUnverified(run: Run, phase: Phase): Promise<string | undefined> {
  const script = readGateScript(phase.gate);
  if (script.commands.length === 0) return 'it has no check';
  const provesNothing = isGeneralGate(script, await testCommands(run.job.root)) && !(await hasChangedTree(run, phase));
  return provesNothing ? "its only check is the project's test command, and nothing changed" : undefined;
}

function unverifiedPhases({ job, state }: Run): Phase[] {
  return job.phases.filter(
    (phase) => state.phase(phase.name).end?.result === 'unverified' && isPhaseDone(phase, state),
  );
}

function refusedAsUnverified(run: Run): Ending | undefined {
  const [phase] = run.settings.strict ? unverifiedPhases(run) : [];
  const why = phase && run.state.phase(phase.name).end?.why;
  return (
    phase && {
      reason: 'unverified',
      message: `--strict refuses ${phase.name}: ${why}.`,
      fix: 'Give its verify.sh a check of its own.',
    }
  );
}

function doneEnding(run: Run): Ending {
  const [unproven, total] = [
    unverifiedPhases(run).length,
    run.job.phases.filter((phase) => !isAllOptional(phase)).length,
  ];
  if (unproven === 0) return { reason: 'done', message: `Done: ${plural(total, 'phase')}, verified.` };
  return {
    reason: 'done',
    message: `Done, with ${unproven} of ${plural(total, 'phase')} unverified.`,
    fix: 'Look at that work yourself, or add a check to its verify.sh and run again.',
  };
}
