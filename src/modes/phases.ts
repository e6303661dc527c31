import { join, resolve } from 'node:path';
import { agentChain } from '../agents/registry.js';
import { runGate } from '../engine/gate.js';
import type { Goal } from '../engine/goal.js';
import { iterate } from '../engine/iterate.js';
import type { Run } from '../engine/run.js';
import { lifecycleAt } from '../engine/steps.js';
import { type ChecklistTask, countTasks, openTasks, parseChecklist, readChecklist } from '../job/checklist.js';
import type { Ending } from '../job/ending.js';
import { isGeneralGate, readGateScript } from '../job/gate-script.js';
import type { Phase } from '../job/job.js';
import { prepareLegacyPhase } from '../job/legacy.js';
import { gateHashOf, isAllOptional, isPhaseDone } from '../job/overview.js';
import { readTextIfPresent } from '../system/files.js';
import { inDependencyOrder } from '../system/order.js';
import { testCommands } from '../system/project.js';
import { clip, plural } from '../system/text.js';
import { finalCheck } from './final-check.js';
import { beginPhase, gateOf, proveWork, recordWeakening } from './proof.js';

const TASKS_IN_PROMPT = 40;

/** Runs a plan: each phase to its gate, then the final check. */
export async function runPhases(run: Run): Promise<Ending> {
  await checkBaseline(run);
  // A phase can open again, when a later turn unticks or adds a task; it does not get a new allowance for that.
  const goals = new Map<string, Goal>();
  for (;;) {
    // Asked afresh each time: a task can be added to a finished phase, or a phase to the job, during the run.
    const phases = inDependencyOrder(run.job.phases);
    const next = phases.find((phase) => !isPhaseDone(phase, run.state));
    const ending = refusedAsUnverified(run) ?? (next ? await runPhase(run, next, goals) : await finalCheck(run));
    if (ending) return ending;
    if (next || !run.job.phases.every((phase) => isPhaseDone(phase, run.state))) continue;
    for (const phase of run.job.phases) if (!run.state.phase(phase.name).end) await endPhase(run, phase);
    return refusedAsUnverified(run) ?? doneEnding(run);
  }
}

/** A suite that is red before any work would have the agent repair what it did not break. */
async function checkBaseline(run: Run): Promise<void> {
  if (run.state.hasBaseline || run.state.turnCount > 0) return;
  const general = testCommands(run.job.root);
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

async function runPhase(run: Run, phase: Phase, goals: Map<string, Goal>): Promise<Ending | undefined> {
  if (isAllOptional(phase)) return void run.emit({ type: 'phase-end', phase: phase.name, result: 'skipped' });
  prepareLegacyPhase(run.job, phase);
  await beginPhase(run, phase.name, phase.title);
  const goal = goals.get(phase.name) ?? phaseGoal(run, phase);
  const { ending, iterations } = await iterate(run, goal);
  goals.set(phase.name, { ...goal, spent: iterations });
  if (ending) {
    if (!run.interruption) await recordWeakening(run, phase.name);
    return ending;
  }
  await endPhase(run, phase);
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

function phaseGoal(run: Run, phase: Phase): Goal {
  let parsed: { text?: string; tasks: ChecklistTask[] } = { tasks: [] };
  const tasks = (): ChecklistTask[] => {
    const text = readTextIfPresent(phase.checklist);
    if (text !== parsed.text) parsed = { text, tasks: parseChecklist(text ?? '') };
    return parsed.tasks;
  };
  const roomyCap = Math.max(30, 2 * openTasks(tasks()).length + 10);
  return {
    phase: phase.name,
    access: 'work',
    checklist: phase.checklist,
    lifecycle: lifecycleAt(run, { phase: phase.name }),
    cap: () => run.settings.maxIterations ?? roomyCap,
    agents: () => agentChain(run.settings, run.job.phases.find(({ name }) => name === phase.name)?.agent),
    workLeft: () => openTasks(tasks()).length > 0,
    prove: () => proveWork(run, phase.name, readGateScript(phase.gate).commands.length > 0 ? gateOf(phase) : undefined),
    prompt({ iteration, cap, guidance }) {
      const { job, state, settings } = run;
      const [next, ...later] = openTasks(tasks());
      const place = { number: job.phases.findIndex(({ name }) => name === phase.name) + 1, total: job.phases.length };
      const header = run.render('prompt/header', { iteration, cap, ...place, ...countTasks(tasks()) }).trim();
      const text = run.render('prompt/turn', {
        header,
        guidance,
        summaries: state.summaries,
        prompt: readTextIfPresent(phase.prompt)?.trim() ?? '',
        jobDir: job.dir,
        checklist: phase.checklist,
        protect: settings.protect,
        hasGit: Boolean(run.workspace.repository),
        next: next?.block,
        later: later.slice(0, TASKS_IN_PROMPT).map((task) => clip(task.text, 200)),
        more: Math.max(0, later.length - TASKS_IN_PROMPT),
      });
      return { header, text, task: next?.text };
    },
  };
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
  const provesNothing = isGeneralGate(script, testCommands(run.job.root)) && !(await hasChangedTree(run, phase));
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
