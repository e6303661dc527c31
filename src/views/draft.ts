import { MARKS, stateOf } from '../job/checklist.js';
import type { Omission, Section } from '../plan/plan.js';
import type { DiscussionDraft } from '../scaffold/discussion-draft.js';
import type { DraftPhase, PlanDraft } from '../scaffold/plan-draft.js';
import type { StartedCommand } from '../scaffold/started-commands.js';
import { displayPath } from '../system/paths.js';
import { clip, plural } from '../system/text.js';
import { dim, type Lines, warn, warningLines } from './style.js';

/** What `scaffold --json` prints. Scripts rely on it. */
export function draftJson(draft: PlanDraft | DiscussionDraft): object {
  const { root, dir, kind, warnings } = draft;
  if ('rounds' in draft)
    return { dir: displayPath(root, dir), kind, verify: [], warnings, phases: [], rounds: draft.rounds };
  const { checks, phases } = draft;
  return {
    dir: displayPath(root, dir),
    kind,
    verify: checks,
    warnings,
    format: draft.plan.format,
    reading: draft.plan.reading,
    calls: draft.calls,
    commands: draft.commands,
    leftOut: draft.plan.omissions,
    sections: draft.plan.sections,
    doubts: draft.plan.doubts,
    phases: phases.map(({ name, title, dependsOn, gate, tasks }) => ({
      name,
      title,
      dependsOn,
      verify: gate,
      tasks: tasks.map(({ text, done, optional, aside }) => ({
        text,
        done,
        ...(optional && { optional }),
        ...(aside && { parked: true }),
      })),
    })),
  };
}

const at = (line?: number): string => (line ? `  (line ${line})` : '');

function gateLines({ gate, gateFrom, checks }: DraftPhase, detailed: boolean): Lines {
  if (gateFrom === 'nowhere') return warn('  gate: none');
  if (gateFrom === 'project') return gate.map((command) => dim(`  gate: ${command}  (the project's test command)`));
  const located = detailed && gateFrom === 'plan' ? checks : [];
  return gate.map((command, index) => dim(`  gate: ${command}${at(located[index]?.line)}`));
}

/** How a file was read, in paragraphs. `detailed` adds every task, what was left out, and line numbers. */
export function previewOf(draft: PlanDraft | DiscussionDraft, detailed: boolean): Lines[] {
  const warnings = warningLines(draft.warnings);
  if ('rounds' in draft) return [draft.rounds.map(({ name, title }) => `${name}: ${title}`), warnings];
  return [...planPreview(draft, detailed), [warnings, draft.plan.reading === 'rough' && AFTER_A_ROUGH_READING]];
}

const AFTER_A_ROUGH_READING =
  'Before the first task, the agent will read the plan. That may change the tasks, and turn other commands in the plan into gates. To choose the phases yourself, use --phases-at.';

const expectedCalls = ({ tasks, reviews }: PlanDraft['calls']): string =>
  `Expect ${plural(tasks + reviews, 'call')}${reviews > 0 ? `: ${plural(tasks, 'task')} and ${plural(reviews, 'review')}` : ''}. Repairs and hooks add to that.`;

const atLines = ([first, last]: Omission['lines']): string =>
  first === last ? `line ${first}` : `lines ${first}-${last}`;

export const omissionLines = (omissions: readonly Omission[]): string[] =>
  omissions.length > 0
    ? ['Left out:', ...omissions.map(({ lines, text, why }) => `  ${atLines(lines)}: ${text} (${why})`)]
    : [];

/** Commands are never cut short, because a stranger would hide something at the end of a long one. */
export const commandLines = (commands: readonly StartedCommand[]): string[] => [
  "Besides its checks and the project's own install, build and tests, the job runs these commands:",
  ...commands.map(({ setting, command }) => `  ${setting}: ${command.replaceAll('\n', '\n    ')}`),
];

function sectionLine({ line, role, phase, title }: Section): Lines {
  const text = `${String(line || '').padStart(6)}  ${(role === 'phase' && phase ? phase : role).padEnd(9)} ${clip(title, 80)}`;
  return role === 'context' ? dim(text) : text;
}

const leftOutLines = (leftOut: DraftPhase['leftOut']): Lines =>
  leftOut.map(({ command, reason, line }) => dim(`  left out: ${command}, because ${reason}${at(line)}`));

function phaseLines(phase: DraftPhase, previous: DraftPhase | undefined, detailed: boolean): Lines {
  const { name, title, tasks, dependsOn, line } = phase;
  const ticked = tasks.filter(({ done }) => done).length;
  const count = `${plural(tasks.length, 'task')}${ticked > 0 ? `, ${ticked} ticked` : ''}`;
  const after = dependsOn.join() === (previous?.name ?? '') ? '' : ` · after ${dependsOn.join(', ') || 'nothing'}`;
  const taskLines = tasks.map(
    (task) =>
      `  [${MARKS[stateOf(task)]}] ${clip(task.text, 100)}${task.optional ? ' · optional' : ''}${at(task.line)}`,
  );
  return [
    `${name}: ${title} · ${count}${after}${detailed ? at(line) : ''}`,
    detailed && taskLines,
    tasks.map(({ text, aside }) => aside && warn(`  parked, since only a person can do it: ${clip(text, 100)}`)),
    gateLines(phase, detailed),
    detailed && leftOutLines(phase.leftOut),
  ];
}

/** Sections that a model classed as context become no task, so the user is shown which they are. */
function contextLine({ sections, title: planTitle }: PlanDraft['plan']): Lines {
  const names = sections
    .filter(({ role, title }) => role === 'context' && title !== planTitle)
    .map(({ title, line }) => `${clip(title, 40)} (line ${line})`);
  return names.length > 0 && dim(`Context, with no task: ${names.join(', ')}`);
}

function planPreview({ plan, phases, checks, commands, calls }: PlanDraft, detailed: boolean): Lines[] {
  const eachPhase = phases.map((phase, index) => phaseLines(phase, phases[index - 1], detailed));
  const lineOf = (command: string): string => at(plan.checks.find((check) => check.command === command)?.line);
  return [
    detailed && [`Read as ${plan.format}, by line:`, plan.sections.map(sectionLine)],
    detailed && `Phases: ${plan.phasesAt}`,
    ...(detailed ? eachPhase : [eachPhase]),
    (checks.length > 0 || (detailed && plan.leftOut.length > 0)) && [
      'When all phases are done:',
      checks.map((command) => dim(`  check: ${command}${detailed ? lineOf(command) : ''}`)),
      detailed && leftOutLines(plan.leftOut),
    ],
    plan.manualChecks.length > 0 && [
      `${plural(plan.manualChecks.length, 'thing')} for a person to check, in MASTER_PLAN.md`,
      detailed && plan.manualChecks.map((text) => `  - ${clip(text, 100)}`),
    ],
    plan.reading === 'model' && !detailed && contextLine(plan),
    omissionLines(plan.omissions),
    (detailed || commands.length > 1) && commandLines(commands),
    expectedCalls(calls),
  ];
}
