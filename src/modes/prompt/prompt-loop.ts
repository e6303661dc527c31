import { join, resolve } from 'node:path';
import { agentChain } from '../../agents/registry.js';
import type { Goal, Prompt, PromptFacts } from '../../engine/loop/goal.js';
import { iterate } from '../../engine/loop/iterate.js';
import { holds, isDue, lifecycleAt, limitsOf, stepsOf } from '../../engine/loop/steps.js';
import { saysPhrase } from '../../engine/turn/agent-status.js';
import { readParts } from '../../engine/turn/prompt-parts.js';
import { countTasks, parseChecklist } from '../../job/checklist.js';
import type { Job } from '../../job/job.js';
import type { Ending } from '../../job/journal/ending.js';
import { MAIN, wasTurnedAway } from '../../job/journal/events.js';
import { traitsOf } from '../../job/kinds.js';
import { TASKS_FILE } from '../../job/layout.js';
import type { Settings } from '../../job/settings/setting-table.js';
import type { Step } from '../../job/steps.js';
import { templatesFor } from '../../job/templates.js';
import { readPrd, type Story } from '../../plan/formats/prd.js';
import { withoutPastedData } from '../../plan/pasted-data.js';
import { beginPhase } from '../../proof/prove-work.js';
import { errorMessage, UserError } from '../../system/errors.js';
import { readTextIfPresent } from '../../system/files.js';
import { clip, localDate, plural } from '../../system/text.js';
import type { ModeContext } from '../mode.js';
import { doubtOf, proveLoopWork, strictRefusal } from './loop-check.js';

const USUAL_PHRASE = '<promise>COMPLETE</promise>';

/** In a pipeline, the first agent step of the loop's body serves as the loop's turn. */
function mainStepOf(job: Job, settings: Settings): Step | undefined {
  return stepsOf(job, settings).find(({ event, prompt }) => event === 'loop-body' && prompt);
}

export function readStories(path: string): Story[] {
  const text = readTextIfPresent(path);
  if (text === undefined) throw new UserError(`There is no PRD at ${path}.`, 'Check the path given to --prd.');
  try {
    return readPrd(text).stories;
  } catch (error) {
    throw error instanceof UserError ? new UserError(`${path}: ${error.message}`, error.fix) : error;
  }
}

/** Builds the prompt of one iteration. No run is needed, so that `--dry-run` can show the prompt. */
export function loopPrompt(job: Job, settings: Settings, facts: PromptFacts & { workDir: string }): Prompt {
  const { stories, fault } = storiesOf(settings, facts.workDir);
  const next = stories?.find(({ passes }) => !passes);
  const prd = settings.prd && {
    path: settings.prd,
    fault,
    next,
    done: stories?.filter(({ passes }) => passes).length,
    total: stories?.length,
  };
  const prompt = readParts(mainStepOf(job, settings)?.prompt ?? job.prompt, job.root);
  const taskList = settings.keepTasks ? readTaskList(job.dir) : undefined;
  const made = composePrompt(job, settings, { ...facts, prompt, prd, taskList, phrase: settings.completion });
  return { ...made, task: next && `${next.id}: ${next.title}` };
}

/** The agent edits the PRD, so an unreadable PRD is reported to the agent instead of ending the run. */
function storiesOf({ prd }: Settings, workDir: string): { stories?: Story[]; fault?: string } {
  try {
    return prd ? { stories: readStories(resolve(workDir, prd)) } : {};
  } catch (error) {
    return { fault: errorMessage(error) };
  }
}

/** Unlike other steps, the main step follows the job's failure policy unless the step sets `on-failure`. */
function mainLimits(main: Step): Partial<Settings> {
  const { onFailure, maxFailures, ...timeout } = limitsOf(main);
  if (main['on-failure'] === 'continue') return { ...timeout, onFailure: 'continue' };
  return main['on-failure'] ? { ...timeout, onFailure, maxFailures } : timeout;
}

/** Runs a prompt, or a pipeline, again and again. */
export async function runPromptLoop(run: ModeContext): Promise<Ending> {
  const { job } = run;
  if (!traitsOf(job).hasOwnTurn && !stepsOf(job, run.settings).some(({ event }) => event.startsWith('loop-')))
    return { reason: 'done', message: 'Done.' };
  const main = mainStepOf(job, run.settings);
  const steps = lifecycleAt(run, { phase: MAIN }, main);
  let isStopMet = false;
  const turns = { taken: 0, failed: 0 };
  /** Why the loop would end now, if it would. */
  let why: string | undefined;
  const goal: Goal = {
    phase: MAIN,
    access: 'work',
    isOpenEnded: true,
    overrides: main && mainLimits(main),
    cap: () => run.settings.maxIterations ?? 0,
    agents: () => agentChain(run.settings, main?.agent),
    lifecycle: {
      before: steps.before,
      skipsTurn: async () => !traitsOf(job).hasOwnTurn && !(main && (await isDue(run, main))),
      async after() {
        const ending = await steps.after();
        const { stopWhen } = run.settings;
        isStopMet = !ending && stopWhen !== undefined && (await holds(run, stopWhen));
        return ending;
      },
    },
    workLeft(last) {
      const { prd, completion = USUAL_PHRASE } = run.settings;
      const { stories } = storiesOf(run.settings, run.workspace.dir);
      const done = stories?.filter(({ passes }) => passes).length ?? 0;
      const { tasks } = run.state.phase(MAIN);
      const listed = run.settings.keepTasks ? readTaskList(job.dir) : tasks;
      const now = stories ? { done, open: stories.length - done } : listed;
      if (now.done !== tasks.done || now.open !== tasks.open)
        run.recorder.emit({ type: 'tasks', phase: MAIN, done: now.done, open: now.open });
      const saysDone = last && !last.failure && (last.claim.exit === true || saysPhrase(last.text, completion));
      if (isStopMet) why = '--stop-when passed';
      else if (prd)
        why = stories && done === stories.length ? `the PRD marks all ${stories.length} stories as passing` : undefined;
      else why = saysDone ? 'the agent says that nothing is left' : undefined;
      return why === undefined;
    },
    afterTurn(turn) {
      if (wasTurnedAway(turn)) return;
      turns.taken++;
      if (turn.failure) turns.failed++;
    },
    prove: () => proveLoopWork(run),
    prompt: (facts) => loopPrompt(run.job, run.settings, { ...facts, workDir: run.workspace.dir }),
  };
  await beginPhase(run, MAIN, job.title);
  const { ending, iterations } = await iterate(run, goal);
  const { completion, stopWhen, verify, prd } = run.settings;
  const hasGoal = completion !== undefined || stopWhen !== undefined || verify.length > 0 || prd !== undefined;
  const count = plural(iterations, 'iteration');
  if (ending?.reason === 'cap' && turns.failed > 0 && turns.failed === turns.taken)
    return {
      reason: 'failures',
      message: `No turn succeeded, in ${count}.`,
      fix: "Read the turns' output in the job's logs folder, fix the cause, and run again.",
    };
  if (ending?.reason === 'cap')
    return hasGoal
      ? { ...ending, message: `${ending.message} The goal is not met.` }
      : { reason: 'done', message: `Done: ${count}${turns.failed > 0 ? `, of which ${turns.failed} failed` : ''}.` };
  const { changed, commits } = run.state.phase(MAIN);
  const isIdle = iterations > 0 && !changed && commits.length === 0;
  const doubt = isIdle ? ' Nothing was changed.' : doubtOf(run) ? ' The work is unverified.' : '';
  const message = `Done after ${count}: ${why}${verify.length > 0 ? ', and --verify passed' : ''}.${doubt}`;
  return ending ?? strictRefusal(run) ?? { reason: 'done', message };
}

interface LoopPromptData extends PromptFacts {
  /** The user's own words. */
  prompt: string;
  phrase?: string;
  prd?: object | '';
  taskList?: object;
  /** A queue's task. */
  task?: { name: string; path: string; text: string };
}

/** Wraps the user's prompt in the instructions of ralphss, unless `--no-auto-instruction` is set. */
export function composePrompt({ root, kind }: Job, settings: Settings, data: LoopPromptData): Prompt {
  const { autoInstruction, label, verify, proof, commit } = settings;
  const render = templatesFor(root);
  const header = render('prompt/loop-header', { ...data, label }).trim();
  if (!autoInstruction)
    return { header, text: [data.prompt, data.task?.text].filter(Boolean).join('\n\n'), isVerbatim: !data.task };
  const values = {
    ...data,
    header,
    label,
    prompt: withoutPastedData(data.prompt.trim()),
    isProven: verify.length > 0 && proof === 'full' && commit,
    isQueue: traitsOf({ kind }).takesTasks,
  };
  return {
    header,
    text: render('prompt/loop', values),
    lasting: { text: render('prompt/loop-brief', values).trimEnd() },
  };
}

interface TaskList {
  path: string;
  open: number;
  done: number;
  lastSummary?: string;
  today: string;
}

/** Reads the `tasks.md` that the agent of a prompt job maintains. */
function readTaskList(jobDir: string): TaskList {
  const path = join(jobDir, TASKS_FILE);
  const text = readTextIfPresent(path) ?? '';
  const summary = text.split(/^(?=#)/m).findLast((section) => /^#.*\d{4}-\d\d-\d\d/.test(section));
  const lastSummary = summary && clip(summary.trim(), 2000);
  return { path, ...countTasks(parseChecklist(text)), lastSummary, today: localDate(new Date()) };
}
