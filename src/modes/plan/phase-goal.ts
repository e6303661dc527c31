import { agentChain } from '../../agents/registry.js';
import type { Workspace } from '../../engine/evidence/workspace.js';
import type { Goal, Prompt, PromptFacts } from '../../engine/loop/goal.js';
import type { LoopContext } from '../../engine/loop/iterate.js';
import { lifecycleAt } from '../../engine/loop/steps.js';
import { countTasks, openTasks, readChecklist } from '../../job/checklist.js';
import { readGateScript } from '../../job/gate-script.js';
import type { Job, Phase } from '../../job/job.js';
import { isReviewOn } from '../../job/review-scope.js';
import { numberedTasks } from '../../job/tasks.js';
import { readTextIfPresent } from '../../system/files.js';
import { clip } from '../../system/text.js';

const TASKS_IN_PROMPT = 3;
const LONGEST_GATE = 2000;

/** What to ask of the agent in a phase. */
export function phaseGoal(run: LoopContext, phase: Phase, worker: number): Omit<Goal, 'prove' | 'cap'> {
  return {
    phase: phase.name,
    access: 'work',
    checklist: phase.checklist,
    lifecycle: lifecycleAt(run, { phase: phase.name, worker }),
    worker,
    agents: () => agentChain(run.settings, run.job.phases.find(({ name }) => name === phase.name)?.agent),
    workLeft: () => openTasks(readChecklist(phase.checklist)).length > 0,
    prompt: (facts) => phasePrompt(run, phase, facts),
  };
}

export interface PromptContext extends Pick<LoopContext, 'job' | 'settings' | 'render'> {
  workspace: Pick<Workspace, 'repository'>;
}

export function phasePrompt(
  run: PromptContext,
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
