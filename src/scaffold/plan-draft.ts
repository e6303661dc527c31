import { join, relative } from 'node:path';
import fs from 'fs-extra';
import { agentNames } from '../agents/registry.js';
import { findVirtualenv } from '../ecosystems/python.js';
import { detectToolchains } from '../ecosystems/registry.js';
import { type ChecklistTask, taskLine, withoutBoxes } from '../job/checklist.js';
import { GUIDE_FILES, PHASE_FILES, PHASES_DIR, READING_FILE } from '../job/layout.js';
import { isReviewOn } from '../job/review-scope.js';
import type { WrittenSettings } from '../job/settings/setting-table.js';
import { layered, resolveSettings } from '../job/settings/settings.js';
import { explained, HIDES_EXIT_CODE, irreversibleCommandIn, objectionTo } from '../plan/commands/objections.js';
import { cannotFail } from '../plan/commands/shell.js';
import { withoutPastedData } from '../plan/pasted-data.js';
import { needsPerson } from '../plan/person.js';
import type { Plan, PlanPhase, PlanTask } from '../plan/plan.js';
import { Repository } from '../system/git/repository.js';
import { shellCommand } from '../system/process/shell.js';
import { listSome } from '../system/text.js';
import { type Draft, type DraftFile, newDraft, sourceRecord } from './draft.js';
import { jobName } from './name.js';
import { projectFacts } from './project-facts.js';
import { type ReadingRecord, type ReadPlan, readPlan } from './readings.js';
import type { Source } from './source.js';
import { type StartedCommand, startedCommands } from './started-commands.js';

export interface DraftOptions {
  /** The project. */
  cwd: string;
  name?: string;
  phasesAt?: string;
  /** A reading of the plan that the user has supplied. */
  reading?: ReadingRecord;
  /** Written into `job.toml`, over the plan's front matter. */
  settings?: WrittenSettings;
  /** Gates for phases that state none, by phase name. */
  gates?: Record<string, string>;
  /** For an update: maps each phase's name in the plan to its name in the existing job. */
  names?: ReadonlyMap<string, string>;
}

export interface DraftPhase extends PlanPhase {
  tasks: (PlanTask & Pick<ChecklistTask, 'aside'>)[];
  agent?: string;
  expectsGreen: boolean;
  gate: string[];
  gateFrom: 'plan' | 'user' | 'project' | 'nowhere';
}

export interface PlanDraft extends Draft {
  kind: 'loop';
  /** The plan's file, as the user named it. Missing for standard input. */
  sourceName?: string;
  plan: Plan;
  phases: DraftPhase[];
  /** The commands that run on the final tree, in addition to the phases' gates. */
  checks: string[];
  /** The other commands that the job will start, such as its agent and its hooks. */
  commands: StartedCommand[];
  /** The agent calls to expect, if nothing needs repair. */
  calls: { tasks: number; reviews: number };
  /** Why no model has read a plan that needs a reading. The reason is in `warnings` too. */
  unreadBecause?: string;
}

/** Longer context stays in `specs/requirements.md`, rather than being paid for on every turn. */
const LONGEST_CONTEXT = 3000;

const EXPECTS_GREEN = /^[\s>*_`#-]*expect[*_`]*\s*[:=][\s*_`"']*green\b/im;
/** Other tools use an "Agent:" label for other things, so the line counts only if it names a known agent. */
const AGENT_LINE = /^(?:[-*+] )?\**agent\**:\**[ `]*([^`*\n]+)/im;
const CANNOT_FAIL = 'cannot fail, so it proves nothing. Make it exit with an error when the work is not done.';

export async function draftPlanJob(source: Source, options: DraftOptions): Promise<PlanDraft> {
  const { cwd, phasesAt, reading } = options;
  return draftOfPlan(source, readPlan(source, fs.realpathSync(cwd), reading ?? { phasesAt }), options);
}

export async function draftOfPlan(
  source: Source,
  { plan, record }: ReadPlan,
  options: DraftOptions,
): Promise<PlanDraft> {
  const root = fs.realpathSync(options.cwd);
  if (withoutPastedData(source.text) !== source.text)
    plan.warnings.push(
      'A pasted image is left out of the prompts. To let the agent see it, save it as a file and link to that.',
    );
  const frontMatter = { source: `the front matter of ${source.name}`, values: plan.settings };
  const sources = { root, flags: options.settings, job: frontMatter };
  const settings = resolveSettings(sources);
  const toolchains = await detectToolchains(root);
  const virtualenv = findVirtualenv(root);
  const activate = virtualenv && shellCommand(['source', relative(root, join(virtualenv, 'bin', 'activate'))]);
  const projectTest = toolchains.flatMap(({ test }) => test ?? []).slice(0, 1);

  const named = (name: string): string => options.names?.get(name) ?? name;
  const phases = plan.phases.map((phase): DraftPhase => {
    const asked = options.gates?.[phase.name];
    const choices: [DraftPhase['gateFrom'], string[]][] = [
      ['plan', phase.checks.map(({ command }) => command)],
      ['user', asked ? [asked] : settings.verify],
      ['project', projectTest],
    ];
    const [gateFrom, gate] = choices.find(([, commands]) => commands.length > 0) ?? ['nowhere', []];
    const text = [phase.text, ...phase.tasks.map(({ details }) => details)].join('\n');
    const agent = AGENT_LINE.exec(text)?.[1]?.trim();
    const isAgent = agent
      ?.split(',')
      .every((member) => /^\s*api:/.test(member) || agentNames(settings).includes(member.trim().split(':')[0] ?? ''));
    const tasks = phase.tasks.map((task) =>
      !task.done && !task.optional && (task.forPerson ?? needsPerson(task.text))
        ? { ...task, aside: 'parked' as const }
        : task,
    );
    const inJob = { name: named(phase.name), dependsOn: phase.dependsOn.map(named) };
    const expectsGreen = EXPECTS_GREEN.test(text);
    return { ...phase, ...inJob, tasks, gate, gateFrom, agent: isAgent ? agent : undefined, expectsGreen };
  });

  const planChecks = plan.checks.map(({ command }) => command);
  const checks = [...new Set([...planChecks, ...settings.verify])];
  const { title, manualChecks } = plan;
  const jobFile = {
    kind: 'loop' as const,
    title,
    source: sourceRecord(root, source),
    settings: layered(plan.settings, options.settings),
    checks: planChecks,
    branchName: plan.branchName,
    manualChecks,
    phases,
  };
  const files: DraftFile[] = [
    { path: GUIDE_FILES.masterPlan, template: 'job/MASTER_PLAN.md', data: { title, phases, checks, manualChecks } },
    { path: GUIDE_FILES.agent, template: 'job/AGENT.md', data: { toolchains, activate } },
    { path: GUIDE_FILES.spec, template: 'job/requirements.md', data: { text: source.text } },
    ...(record ? [{ path: READING_FILE, template: 'job/reading.json', data: { json: JSON.stringify(record) } }] : []),
    ...phases.flatMap((phase, index) => phaseFiles(plan, phase, index)),
  ];
  const openTasks = phases.map(({ tasks }) =>
    tasks.filter(({ done, optional, aside }) => !done && !optional && !aside),
  );
  return {
    ...newDraft(root, jobName(source, title, options.name), jobFile, files),
    sourceName: source.path || source.url ? source.name : undefined,
    plan,
    phases,
    checks,
    commands: startedCommands(sources),
    calls: {
      tasks: openTasks.flat().length,
      reviews:
        isReviewOn(settings) && Repository.around(root) ? openTasks.filter((tasks) => tasks.length > 0).length : 0,
    },
    warnings: warningsFor(root, plan, phases, settings.verify),
  };
}

function phaseFiles(plan: Plan, phase: DraftPhase, index: number): DraftFile[] {
  const at = (file: string): string => `${PHASES_DIR}/${phase.name}/${file}`;
  const place = { ...phase, number: index + 1, total: plan.phases.length, planTitle: plan.title };
  const context = plan.context.length > LONGEST_CONTEXT ? '' : plan.context.replace(/^# .*\n*/, '');
  const tasks = phase.tasks.map((task, position) => ({
    line: taskLine(task),
    details: withoutBoxes(task.details.replace(/(^|\n)(?=[^\n])/g, '$1  ')),
    heading: task.group !== phase.tasks[position - 1]?.group && task.group,
  }));
  const own = new Set(phase.leftOut.map(({ command }) => command));
  const planWide = place.number === place.total ? plan.leftOut.filter(({ command }) => !own.has(command)) : [];
  const gate = { ...place, isProjectTest: phase.gateFrom === 'project', leftOut: [...phase.leftOut, ...planWide] };
  const bullets = (items: string[]): string[] => items.map((item) => withoutBoxes(`- ${item}`));
  return [
    {
      path: at(PHASE_FILES.prompt),
      template: 'job/PROMPT.md',
      data: { ...place, text: withoutBoxes(phase.text), context: withoutBoxes(context) },
    },
    {
      path: at(PHASE_FILES.checklist),
      template: 'job/fix_plan.md',
      data: { ...place, tasks, criteria: bullets(phase.criteria), manualSteps: bullets(phase.manualSteps) },
    },
    { path: at(PHASE_FILES.gate), template: 'job/verify.sh', data: gate, executable: true },
  ];
}

function warningsFor(root: string, plan: Plan, phases: readonly DraftPhase[], verify: readonly string[]): string[] {
  const unchecked = phases.filter(({ gateFrom }) => gateFrom === 'nowhere').map(({ name }) => name);
  const projectTest = phases.find(({ gateFrom }) => gateFrom === 'project')?.gate ?? [];
  const doubtful = [...verify, ...projectTest].flatMap((command) => {
    const objection = objectionTo(command, projectFacts(root));
    const whose = verify.includes(command) ? '--verify' : "The project's test command";
    return objection && objection.reason !== HIDES_EXIT_CODE
      ? `${whose} \`${command}\` is used as a check, but may never pass: ${explained(objection)}.`
      : [];
  });
  const noCheck =
    `No check for ${listSome(unchecked)}, and the project has no test command: such a phase can only end unverified. ` +
    'Add a Verify: line to the plan, or pass --verify.';
  const irreversible = phases.flatMap(({ tasks }) =>
    tasks.flatMap(({ text, details, done, optional, line }) => {
      const command = !done && !optional && irreversibleCommandIn(`${text}\n${details}`);
      return command
        ? `${line ? `Line ${line}: a` : 'A'} task has \`${command}\`, which the agent may run unattended. To do that task yourself, mark it (human).`
        : [];
    }),
  );
  const checks = [...phases.flatMap(({ gate }) => gate), ...plan.checks.map(({ command }) => command), ...verify];
  const alwaysPassing = [...new Set(checks)].filter(cannotFail).map((command) => `\`${command}\` ${CANNOT_FAIL}`);
  return [...plan.warnings, ...irreversible, ...doubtful, ...alwaysPassing, ...(unchecked.length > 0 ? [noCheck] : [])];
}
