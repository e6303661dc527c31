import { MARKS, stateOf } from '../job/checklist.js';
import type { Omission, Section } from '../plan/plan.js';
import type { DiscussionDraft } from '../scaffold/discussion-draft.js';
import type { DraftPhase, PlanDraft } from '../scaffold/plan-draft.js';
import type { StartedCommand } from '../scaffold/started-commands.js';
import { displayPath } from '../system/paths.js';
import { clip, plural } from '../system/text.js';
import type { Line } from './style.js';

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

const at = (line: number): string => (line ? `  (line ${line})` : '');

function gateLines({ gate, gateFrom, checks }: DraftPhase, detailed: boolean): Line[] {
  if (gateFrom === 'nowhere') return [{ text: '  gate: none', tone: 'warn' }];
  const note = (index: number): string => {
    if (gateFrom === 'project') return "  (the project's test command)";
    return detailed && gateFrom === 'plan' ? at(checks[index]?.line ?? 0) : '';
  };
  return gate.map((command, index) => ({ text: `  gate: ${command}${note(index)}`, tone: 'dim' }));
}

/** How a file was read. `detailed` adds every task, what was left out, and line numbers. */
export function previewOf(draft: PlanDraft | DiscussionDraft, detailed: boolean): Line[][] {
  const body =
    'rounds' in draft
      ? [draft.rounds.map(({ name, title }) => ({ text: `${name}: ${title}` }))]
      : planPreview(draft, detailed);
  const warnings = draft.warnings.map((warning): Line => ({ text: `! ${warning}`, tone: 'warn' }));
  const next = 'rounds' in draft || draft.plan.reading !== 'rough' ? [] : [{ text: AFTER_A_ROUGH_READING }];
  return [...body, [...warnings, ...next]].filter((lines) => lines.length > 0);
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
  'Besides its checks, the job runs these commands:',
  ...commands.map(({ setting, command }) => `  ${setting}: ${command.replaceAll('\n', '\n    ')}`),
];

const sectionLine = ({ line, role, phase, title }: Section): Line => ({
  text: `${String(line || '').padStart(6)}  ${(role === 'phase' && phase ? phase : role).padEnd(9)} ${clip(title, 80)}`,
  tone: role === 'context' ? 'dim' : undefined,
});

function planPreview({ plan, phases, checks, commands, calls }: PlanDraft, detailed: boolean): Line[][] {
  const more = (lines: Line[]): Line[] => (detailed ? lines : []);
  const leftOut = (list: DraftPhase['leftOut']): Line[] =>
    more(
      list.map(({ command, reason, line }) => ({
        text: `  left out: ${command}, because ${reason}${at(line)}`,
        tone: 'dim',
      })),
    );
  const phaseLines = phases.map((phase, index): Line[] => {
    const { name, title, tasks, dependsOn, line } = phase;
    const ticked = tasks.filter(({ done }) => done).length;
    const count = `${plural(tasks.length, 'task')}${ticked > 0 ? `, ${ticked} ticked` : ''}`;
    const after =
      dependsOn.join() === (phases[index - 1]?.name ?? '') ? '' : ` · after ${dependsOn.join(', ') || 'nothing'}`;
    const taskLines = tasks.map((task) => ({
      text: `  [${MARKS[stateOf(task)]}] ${clip(task.text, 100)}${task.optional ? ' · optional' : ''}${at(task.line)}`,
    }));
    return [
      { text: `${name}: ${title} · ${count}${after}${detailed ? at(line) : ''}` },
      ...more(taskLines),
      ...tasks.flatMap(({ text, aside }): Line[] =>
        aside ? [{ text: `  parked, since only a person can do it: ${clip(text, 100)}`, tone: 'warn' }] : [],
      ),
      ...gateLines(phase, detailed),
      ...leftOut(phase.leftOut),
    ];
  });
  const lineOf = (command: string): number =>
    (detailed && plan.checks.find((check) => check.command === command)?.line) || 0;
  const whole = [
    ...checks.map((command): Line => ({ text: `  check: ${command}${at(lineOf(command))}`, tone: 'dim' })),
    ...leftOut(plan.leftOut),
  ];
  // Sections that a model classed as context become no task, so the user is shown which they are.
  const context =
    plan.reading === 'model' && !detailed
      ? plan.sections.filter(({ role, title }) => role === 'context' && title !== plan.title)
      : [];
  const manual = more(plan.manualChecks.map((text) => ({ text: `  - ${clip(text, 100)}` })));
  return [
    more([{ text: `Read as ${plan.format}, by line:` }, ...plan.sections.map(sectionLine)]),
    more([{ text: `Phases: ${plan.phasesAt}` }]),
    ...(detailed ? phaseLines : [phaseLines.flat()]),
    whole.length > 0 ? [{ text: 'On the final tree:' }, ...whole] : [],
    plan.manualChecks.length > 0
      ? [{ text: `${plural(plan.manualChecks.length, 'thing')} for a person to check, in MASTER_PLAN.md` }, ...manual]
      : [],
    context.length > 0
      ? [
          {
            text: `Context, with no task: ${context.map(({ title, line }) => `${clip(title, 40)} (line ${line})`).join(', ')}`,
            tone: 'dim',
          },
        ]
      : [],
    omissionLines(plan.omissions).map((text) => ({ text })),
    detailed || commands.length > 1 ? commandLines(commands).map((text) => ({ text })) : [],
    [{ text: expectedCalls(calls) }],
  ];
}
