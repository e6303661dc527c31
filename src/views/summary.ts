import { MAIN } from '../job/journal/events.js';
import { traitsOf } from '../job/kinds.js';
import type { Overview } from '../job/overview.js';
import { listedStatus } from '../job/overview.js';
import type { PhaseOverview } from '../job/phase-overview.js';
import { formatCommit } from '../system/git/history.js';
import { displayPath } from '../system/paths.js';
import { withOwnCommand } from '../system/process/shell.js';
import { clip, formatTime, lastLines, plural } from '../system/text.js';
import { type Attention, attentionFor, commandFor, notesFor, whatIsLeft, whereWorkIs } from './attention.js';
import { formatSpend, formatTasks } from './figures.js';
import { receiptOf } from './receipt.js';
import { indented, type Line } from './style.js';

const MARKS: Record<PhaseOverview['status'], [mark: string, tone: Line['tone']]> = {
  verified: ['✓', 'good'],
  skipped: ['–', 'dim'],
  done: ['✓', 'good'],
  unverified: ['?', 'warn'],
  approved: ['✓', 'plain'],
  started: ['…', 'plain'],
  pending: ['·', 'dim'],
};

/**
 * What to do about the last run's ending, if that still applies. Questions and unverified phases get separate advice.
 */
export const adviceOf = ({ status, ending }: Overview): string | undefined =>
  ending?.questions || ending?.isUnverified || (status === 'stopped' && ending?.reason === 'done')
    ? undefined
    : ending?.fix;

export function headline(overview: Overview): Line {
  const { status, ending, pid, waitingUntil, updatedAt } = overview;
  if (status === 'new') return { text: 'Not started.' };
  if (status === 'running') return { text: `Running (pid ${pid}).` };
  if (status === 'paused')
    return { text: `Paused (pid ${pid}). Edits that you make now count as yours.`, tone: 'warn' };
  if (status === 'stopped' && (ending?.reason === 'answered' || ending?.reason === 'part'))
    return { text: ending.message };
  if (status === 'stopped' && ending?.questions)
    return overview.questions.length > 0
      ? { text: `Stopped for you: ${plural(overview.questions.length, 'question')}.`, tone: 'warn' }
      : { text: 'Stopped, and ready to go on: no question is open any more.' };
  if (status === 'waiting')
    return { text: `Waiting until ${formatTime(waitingUntil ?? '')} (pid ${pid}).`, tone: 'warn' };
  if (status === 'crashed')
    return { text: `The run was killed. Its last activity was at ${formatTime(updatedAt ?? '')}.`, tone: 'bad' };
  if (status === 'done')
    return { text: ending?.message ?? 'Done.', tone: listedStatus(overview) === 'unverified' ? 'warn' : 'good' };
  if (ending?.reason === 'done') {
    const { open } = overview.tasks;
    const tasks = `${plural(open, 'task')} ${open === 1 ? 'is' : 'are'} open again.`;
    return {
      text: open > 0 ? tasks : 'The job has changed since it finished, and must be proven again.',
      tone: 'warn',
    };
  }
  const saysSo =
    ending?.message.startsWith('Stopped') || (ending?.workDone && ending.message.startsWith(ending.workDone));
  return { text: `${saysSo ? '' : 'Stopped. '}${ending?.message}`, tone: 'bad' };
}

export interface SummaryOptions {
  cwd: string;
  /** Also list the commits, and every item of the lists. */
  verbose: boolean;
  /** What starts or continues the job. */
  command: string;
}

export function listOf(
  { heading, items, advice }: Omit<Attention, 'kind'>,
  { verbose, cwd }: Omit<SummaryOptions, 'command'>,
  { most = 10, tone = 'warn' }: { most?: number; tone?: Line['tone'] } = {},
): Line[] {
  const shown = verbose ? items : items.slice(0, most).map((item) => clip(item, 1500));
  return [
    { text: `${heading}:`, tone },
    ...shown.map((item) => ({ text: `  - ${withOwnCommand(item, cwd)}` })),
    ...(items.length > shown.length
      ? [{ text: `  and ${items.length - shown.length} more`, tone: 'dim' } as const]
      : []),
    ...(advice ? [{ text: `  ${withOwnCommand(advice, cwd)}` }] : []),
  ];
}

/** Where a job stands, in paragraphs: `status`, and the end of every run. */
export function summaryOf(overview: Overview, { cwd, verbose, command }: SummaryOptions): Line[][] {
  const { phases, status, lastWords, holdout } = overview;
  const isOver = status === 'stopped' || status === 'crashed';
  const list = (heading: string, items: string[], most: number): Line[] =>
    listOf({ heading, items }, { verbose, cwd }, { most, tone: 'plain' });
  const commits = [...phases.flatMap((phase) => phase.commits), ...overview.otherCommits];
  const fix = (isOver || status === 'done') && adviceOf(overview);
  const next =
    isOver || status === 'new'
      ? `${isOver ? 'Continue' : 'Start'} with: ${command}`
      : withOwnCommand(`${commandFor(overview, status === 'done' ? 'report' : 'logs -f')} shows more.`, cwd);
  const paragraphs: Line[][] = [
    [headline(overview), ...(fix ? [{ text: withOwnCommand(fix, cwd) }] : [])],
    phases.flatMap((phase) => [
      phaseLine(phase, traitsOf(overview).unit === 'tasks' && phase.tasks.open + phase.tasks.done > 0),
      ...(verbose ? receiptOf(phase.proof).map((text): Line => ({ text: `    ${text}`, tone: 'dim' })) : []),
    ]),
    verbose && overview.otherCommits.length > 0 && overview.otherProof
      ? list('The commits outside the phases', receiptOf(overview.otherProof), 10)
      : [],
    holdout
      ? [{ text: `The held-out tests ${holdout.passed ? 'pass' : 'fail'}. Their output is in ${holdout.log}` }]
      : [],
    whereWorkIs(overview).map((text) => ({ text: withOwnCommand(text, cwd) })),
    overview.outputs.map((path) => ({ text: `Read ${displayPath(cwd, path)}` })),
    commits.length > 0 ? list(plural(commits.length, 'commit'), commits.map(formatCommit), 10) : [],
    isOver && whatIsLeft(overview).length > 0 ? list('Left to do', whatIsLeft(overview), 5) : [],
    ...[...attentionFor(overview), ...notesFor(overview)].map((need) => listOf(need, { verbose, cwd })),
    lastWords ? [{ text: "The agent's last words:" }, { text: indented(lastLines(lastWords, 8)), tone: 'dim' }] : [],
    status === 'new'
      ? []
      : [{ text: formatSpend(overview.spend, overview.elapsedMs, overview.billedKeys), tone: 'dim' }],
    [{ text: next, tone: 'bold' }],
  ];
  return paragraphs.filter((lines) => lines.length > 0);
}

function phaseLine({ name, title, status, tasks, gate, isParked }: PhaseOverview, hasTasks: boolean): Line {
  const [mark, tone] = MARKS[isParked ? 'unverified' : status];
  const state = isParked ? 'parked' : gate?.passed === false && status === 'started' ? 'gate red' : status;
  return {
    text: `${mark} ${name === MAIN ? '' : `${name}: `}${title}${hasTasks ? ` · ${formatTasks(tasks)} tasks` : ''} · ${state}`,
    tone,
  };
}
