import { basename, join } from 'node:path';
import fs from 'fs-extra';
import { stepsOf } from '../../engine/loop/steps.js';
import type { Job, JobPlace } from '../../job/job.js';
import type { Part } from '../../job/journal/events.js';
import { traitsOf } from '../../job/kinds.js';
import { loadJob } from '../../job/load.js';
import { changedPlanOf } from '../../job/overview.js';
import { describeQuestion } from '../../job/questions.js';
import type { Settings, WrittenSettings } from '../../job/settings/setting-table.js';
import { settingsToday } from '../../job/settings-today.js';
import { templatesFor } from '../../job/templates.js';
import { loopPrompt } from '../../modes/prompt/prompt-loop.js';
import { ROUGH } from '../../plan/parse.js';
import { type Forecast, forecastOf } from '../../run/forecast.js';
import { modeOf } from '../../run/modes.js';
import { requirePart } from '../../run/preflight.js';
import { asFlagged } from '../../run/run.js';
import type { Draft } from '../../scaffold/draft.js';
import { isRough, recordOfJob } from '../../scaffold/readings.js';
import { startedCommands } from '../../scaffold/started-commands.js';
import { inScratchDir } from '../../system/git/entries.js';
import { shellCommand } from '../../system/process/shell.js';
import { formatDollars, plural } from '../../system/text.js';
import { commandLines } from '../../views/draft.js';
import { bold, flatten, indented, type Line, type Lines, print, printJson } from '../../views/style.js';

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
  return void print(
    lines.length > 0 && ['Steps, in order:', lines, ''],
    call && [`Command: ${shellCommand(call.command)}`, '', 'Prompt:', call.prompt],
  );
}

/** Shows what `run` would do with a job, or with the draft of one, which is written nowhere in the project. */
export async function showForecast(
  target: JobPlace | Draft,
  flags: WrittenSettings,
  options: Part & { json?: boolean },
): Promise<void> {
  const show = async (place: JobPlace): Promise<void> => {
    const job = asFlagged(loadJob(place), flags);
    const settings = settingsToday(job, flags);
    if (!traitsOf(job).hasGates && traitsOf(job).writes) return showDryRun(job, settings, options.json);
    const { prompt, ...rest } = forecastOf(job, settings, requirePart(job, options));
    const forecast = { ...rest, prompt: prompt?.replaceAll(place.dir, () => target.dir) };
    const commands = startedCommands({ root: job.root, flags, job: job.settings });
    const warnings = isRough(recordOfJob(job))
      ? [`${ROUGH} A run has it read first, which may change the tasks and gates.`]
      : [];
    if (options.json) return void printJson({ ...forecast, commands, warnings });
    const notes = [job.phases.length > 0 && commandLines(commands), warnings.map((warning) => `! ${warning}`)];
    print(bold(job.name), forecastLines(forecast, flatten(notes), changedPlanOf(job)));
  };
  if (!('files' in target)) return show(target);
  await inScratchDir((dir) => {
    const render = templatesFor(target.root);
    for (const { path, template, data } of target.files) fs.outputFileSync(join(dir, path), render(template, data));
    return show({ dir, root: target.root, name: basename(target.dir) });
  });
}

function forecastLines(forecast: Forecast, notes: Line[], changedPlan: string | undefined): Lines {
  const { prompt, gates, checks, calls, cost, budget, questions } = forecast;
  const all = [...gates, ...(checks.length > 0 ? [{ phase: 'the whole plan', commands: checks }] : [])];
  const most = calls.most ? `, and repairs can make that up to ${calls.most}` : '';
  return [
    !!prompt && ['', 'The next prompt:', '', indented(prompt.trimEnd())],
    all.length > 0 && ['', 'The gates:'],
    all.map(({ phase, commands }) => `  ${phase}: ${commands.join('; ') || 'none, so it can only end unverified'}`),
    notes.length > 0 && ['', notes],
    questions.length > 0 && ['', 'Waiting for you:'],
    questions.map((question) => `  ${question.number}. ${describeQuestion(question)}`),
    '',
    `Expect ${plural(calls.expected, 'call')}${calls.reviews > 0 ? ` (${plural(calls.reviews, 'review')} among them)` : ''}${most}.`,
    cost
      ? `That may cost ${formatDollars(cost.low)} to ${formatDollars(cost.high)}, going by ${plural(cost.turns, 'past turn')} in this project.`
      : calls.expected > 0 && 'This project has too few priced turns of that agent to tell the cost.',
    !!budget && `The job has no budget. --max-cost ${budget} leaves room for repairs.`,
    changedPlan && `${changedPlan} has changed since this job was made. Add --update to use the new text.`,
    'No agent was called.',
  ];
}
