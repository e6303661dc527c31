import { join } from 'node:path';
import { agentChain } from '../../agents/registry.js';
import type { Job } from '../../job/job.js';
import type { Ending } from '../../job/journal/ending.js';
import { traitsOf } from '../../job/kinds.js';
import { stepLog } from '../../job/layout.js';
import type { Settings } from '../../job/settings/setting-table.js';
import { parseLayer } from '../../job/settings/settings.js';
import { hookSteps, inRunningOrder, type LifecycleEvent, type Step } from '../../job/steps.js';
import { brief } from '../../system/git/history.js';
import { OutputLog } from '../../system/process/streams.js';
import { changedPaths } from '../evidence/checkpoints/checkpoint.js';
import { readParts, toPart } from '../turn/prompt-parts.js';
import { describeFailure, runInWorkspace, type ScriptResult } from '../turn/script.js';
import { backOff } from './decide.js';
import type { Lifecycle, Site } from './goal.js';
import { iterate, type LoopContext } from './iterate.js';

const DEFAULT_RETRIES = 2;

/** Lists the job's steps and the steps from the hook settings, in running order. */
export function stepsOf(job: Job, settings: Settings): Step[] {
  if (!traitsOf(job).writes) return [];
  return inRunningOrder([...job.steps, ...hookSteps(settings, (word) => toPart(word, job.root))]);
}

/** Returns the settings that a step overrides while it runs. */
export function limitsOf(step: Step): Partial<Settings> {
  const { timeout } =
    step.timeout === undefined
      ? {}
      : parseLayer({ source: `the step "${step.name}"`, values: { timeout: step.timeout } });
  const tries = step['on-failure'] === 'retry' ? (step.retries ?? DEFAULT_RETRIES) + 1 : 1;
  return { ...(timeout !== undefined && { timeout }), onFailure: 'retry', maxFailures: tries };
}

/** Builds the steps around each iteration. `main` is the pipeline step that the goal's turn carries out. */
export function lifecycleAt(run: LoopContext, site: Site, main?: Step): Lifecycle {
  const split = (): [before: Step[], after: Step[]] => {
    const steps = stepsOf(run.job, run.settings).filter(({ event }) => event.startsWith('loop-'));
    const at = steps.findIndex(({ name, event }) => (main ? name === main.name : event === 'loop-end'));
    return at === -1 ? [steps, []] : [steps.slice(0, at), steps.slice(main ? at + 1 : at)];
  };
  return {
    async before(isFirst) {
      const { delay = 0, jitter = 0 } = run.settings;
      if (!isFirst && delay + jitter > 0)
        await run.availability.wait(run.clock.now() + Math.max(0, delay + jitter * (2 * Math.random() - 1)), 'delay');
      return runSteps(run, split()[0], site);
    },
    after: () => runSteps(run, split()[1], site),
  };
}

export function runEvent(run: LoopContext, event: LifecycleEvent): Promise<Ending | undefined> {
  const steps = stepsOf(run.job, run.settings).filter((step) => step.event === event);
  return runSteps(run, steps, { phase: event });
}

export async function runSteps(run: LoopContext, steps: readonly Step[], site: Site): Promise<Ending | undefined> {
  for (const step of steps) {
    if (!(await isDue(run, step))) continue;
    const ending =
      step.command === undefined ? await runAgentStep(run, step, site) : await runCommandStep(run, step, site);
    if (run.interruption) return run.interruption;
    if (ending && (ending.reason !== 'failures' || step['on-failure'] !== 'continue')) return ending;
  }
  return run.interruption;
}

/** Runs a condition such as `--stop-when`, and returns whether the command passed. */
export async function holds(run: LoopContext, command: string): Promise<boolean> {
  return (await runInWorkspace(run, { script: { text: command }, label: 'A condition', owner: 'by-product' })).result
    .passed;
}

export async function isDue(run: LoopContext, { when, name }: Step): Promise<boolean> {
  if (when === undefined || (await holds(run, when))) return true;
  if (!run.interruption) run.recorder.emit({ type: 'step-skipped', step: name });
  return false;
}

async function runAgentStep(run: LoopContext, step: Step, site: Site): Promise<Ending | undefined> {
  const { ending } = await iterate(run, {
    ...site,
    step: step.name,
    access: 'work',
    overrides: limitsOf(step),
    cap: () => 0,
    agents: () => agentChain(run.settings, step.agent),
    workLeft: (last) => !last || last.failure !== undefined,
    prove: async () => undefined,
    prompt: () => ({ header: `STEP ${step.name}`, text: readParts(step.prompt ?? [], run.job.root), isVerbatim: true }),
  });
  return ending?.reason === 'failures'
    ? { ...ending, message: `The step "${step.name}" failed. ${ending.message}` }
    : ending;
}

async function runCommandStep(run: LoopContext, step: Step, site: Site): Promise<Ending | undefined> {
  const { timeout = run.settings.gateTimeout, maxFailures = 1 } = limitsOf(step);
  for (let tries = 1; ; tries++) {
    const result = await runCommand(run, step, site, timeout);
    if (result.passed || run.interruption) return undefined;
    if (tries < maxFailures) {
      await run.availability.wait(run.clock.now() + backOff(tries, run.settings.retryDelay), 'error');
      continue;
    }
    const how = describeFailure(result, timeout);
    run.notes.set(step.name, {
      template: 'step-failed',
      data: { name: step.name, command: step.command, how, tail: result.tail },
    });
    return {
      reason: 'failures',
      message: `The step "${step.name}" ${how}.`,
      fix: "Read its output in the job's logs folder, fix the cause, and run again.",
    };
  }
}

async function runCommand(
  run: LoopContext,
  { name, command = '', role }: Step,
  { phase }: Site,
  timeoutMs: number,
): Promise<ScriptResult> {
  const { workspace, clock } = run;
  run.recorder.emit({ type: 'step-start', step: name, command });
  const log = stepLog(run.state.stepCount);
  const output = new OutputLog(join(run.job.dir, log));
  const began = clock.now();
  const { result, before, after, history } = await runInWorkspace(run, {
    script: { text: command },
    label: `The step "${name}"`,
    owner: role ? 'by-product' : 'agent',
    ...(role === 'setup' && { launcher: undefined }),
    timeoutMs,
    onOutput: (chunk) => output.write(chunk),
  });
  output.close();
  // When a hook such as a formatter edits files that the agent changed, the edits count as the agent's work.
  const formatted = changedPaths(before, after).filter(
    (path) =>
      role === 'hook' &&
      workspace.touched.has(path) &&
      after.files.get(path)?.owner === 'by-product' &&
      after.files.get(path)?.base,
  );
  await workspace.setOwner(formatted, 'agent');
  run.recorder.emit({
    type: 'step-end',
    step: name,
    phase,
    ...result,
    durationMs: clock.now() - began,
    log,
    commits: brief(history.commits),
  });
  return result;
}
