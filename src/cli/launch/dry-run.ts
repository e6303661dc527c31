import { stepsOf } from '../../engine/loop/steps.js';
import type { Job } from '../../job/job.js';
import type { Settings } from '../../job/settings/setting-table.js';
import { templatesFor } from '../../job/templates.js';
import { loopPrompt } from '../../modes/prompt/prompt-loop.js';
import { modeOf } from '../../run/modes.js';
import { shellCommand } from '../../system/process/shell.js';
import { print, printJson } from '../../views/style.js';

async function firstCall(job: Job, settings: Settings): Promise<{ command: string[]; prompt: string } | undefined> {
  const [agent] = modeOf(job).agents(job, settings);
  if (!agent) return undefined;
  const { root, dir: jobDir } = job;
  const facts = { iteration: 1, cap: settings.maxIterations ?? 0, guidance: [], summaries: [], workDir: root };
  const prompt = loopPrompt(job, settings, facts).text;
  const call = { prompt, cwd: root, root, jobDir, access: 'work', settings, render: templatesFor(root) } as const;
  return { command: (await agent.commandLine?.(call)) ?? [agent.name], prompt };
}

/** Shows what a job without a plan would run. */
export async function showDryRun(job: Job, settings: Settings, json = false): Promise<undefined> {
  const [steps, call] = [stepsOf(job, settings), await firstCall(job, settings)];
  if (json) return void printJson({ steps, ...call });
  const lines = steps.map(
    ({ event, name, command, agent }) =>
      `  ${event.padEnd(11)}${name}: ${command ?? `a turn of ${agent ?? 'the agent'}`}`,
  );
  if (lines.length > 0) print(['Steps, in order:', ...lines, '']);
  if (call) print([`Command: ${shellCommand(call.command)}`, '', 'Prompt:', call.prompt]);
  return undefined;
}
