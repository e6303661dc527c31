import { agentChain } from '../../agents/registry.js';
import type { Goal } from '../../engine/loop/goal.js';
import type { LoopContext } from '../../engine/loop/iterate.js';
import { lifecycleAt } from '../../engine/loop/steps.js';
import { type ChecklistTask, countTasks, openTasks, parseChecklist } from '../../job/checklist.js';
import type { Phase } from '../../job/job.js';
import { readTextIfPresent } from '../../system/files.js';
import { clip } from '../../system/text.js';

const TASKS_IN_PROMPT = 40;

/** What to ask of the agent in a phase. */
export function phaseGoal(run: LoopContext, phase: Phase, worker: number): Omit<Goal, 'prove' | 'cap'> {
  let parsed: { text?: string; tasks: ChecklistTask[] } = { tasks: [] };
  const tasks = (): ChecklistTask[] => {
    const text = readTextIfPresent(phase.checklist);
    if (text !== parsed.text) parsed = { text, tasks: parseChecklist(text ?? '') };
    return parsed.tasks;
  };
  return {
    phase: phase.name,
    access: 'work',
    checklist: phase.checklist,
    lifecycle: lifecycleAt(run, { phase: phase.name, worker }),
    worker,
    agents: () => agentChain(run.settings, run.job.phases.find(({ name }) => name === phase.name)?.agent),
    workLeft: () => openTasks(tasks()).length > 0,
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
        needsTest: settings.proof === 'full' && phase.expect !== 'green',
        hasGit: Boolean(run.workspace.repository),
        next: next?.block,
        later: later.slice(0, TASKS_IN_PROMPT).map((task) => clip(task.text, 200)),
        more: Math.max(0, later.length - TASKS_IN_PROMPT),
      });
      return { header, text, task: next?.text };
    },
  };
}
