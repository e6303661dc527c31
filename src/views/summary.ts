import { MAIN } from '../job/journal/events.js';
import { type Spend, shownSpend } from '../job/journal/usage.js';
import { traitsOf } from '../job/kinds.js';
import { listedStatus, type Overview } from '../job/overview.js';
import type { PhaseOverview } from '../job/phase-overview.js';
import { formatCommit } from '../system/git/history.js';
import { displayPath } from '../system/paths.js';
import { withOwnCommand } from '../system/process/shell.js';
import { clip, formatTime, lastLines, plural } from '../system/text.js';
import { type Attention, attentionFor, commandsFor, notesFor, whatIsLeft, whereWorkIs } from './attention.js';
import { formatSpend, formatTasks } from './figures.js';
import { receiptOf } from './receipt.js';
import { bad, bold, dim, good, indented, type Line, type Lines, warn } from './style.js';

const MARKS: Record<PhaseOverview['status'], [mark: string, tone: Line['tone']]> = {
  verified: ['✓', 'good'],
  skipped: ['–', 'dim'],
  done: ['✓', 'good'],
  unverified: ['?', 'warn'],
  approved: ['✓', 'plain'],
  started: ['…', 'plain'],
  pending: ['·', 'dim'],
};

/** What to do about the last run's ending, if that still applies. Questions and unverified phases have their own. */
export const adviceOf = ({ status, ending }: Overview): string | undefined =>
  ending?.questions || ending?.isUnverified || (status === 'stopped' && ending?.reason === 'done')
    ? undefined
    : ending?.fix;

export function headline(overview: Overview): Line {
  const { status, ending, pid, waitingUntil = '', updatedAt = '', questions, tasks } = overview;
  if (status === 'new') return { text: 'Not started.' };
  if (status === 'running') return { text: `Running (pid ${pid}).` };
  if (status === 'paused') return warn(`Paused (pid ${pid}). Edits that you make now count as yours.`);
  if (status === 'waiting') return warn(`Waiting until ${formatTime(waitingUntil)} (pid ${pid}).`);
  if (status === 'crashed' || !ending)
    return bad(`The run was killed. Its last activity was at ${formatTime(updatedAt)}.`);
  const { reason, message, workDone } = ending;
  if (status === 'done') return listedStatus(overview) === 'unverified' ? warn(message) : good(message);
  if (reason === 'answered' || reason === 'part') return { text: message };
  if (ending.questions && questions.length > 0)
    return warn(`Stopped for you: ${plural(questions.length, 'question')}.`);
  if (ending.questions) return { text: 'Stopped, and ready to go on: no question is open any more.' };
  if (reason === 'done' && tasks.open > 0)
    return warn(`${plural(tasks.open, 'task')} ${tasks.open === 1 ? 'is' : 'are'} open again.`);
  if (reason === 'done') return warn(message);
  const saysSo = message.startsWith('Stopped') || (workDone && message.startsWith(workDone));
  return bad(saysSo ? message : `Stopped. ${message}`);
}

interface SummaryOptions {
  cwd: string;
  /** Also list the commits, and every item of the lists. */
  verbose: boolean;
  /** What starts or continues the job. */
  command: string;
}

function listOf(
  { heading, items, advice }: Attention,
  { verbose, cwd }: SummaryOptions,
  tone: Line['tone'],
  most = 10,
): Lines {
  if (items.length === 0) return [];
  const shown = verbose ? items : items.slice(0, most).map((item) => clip(item, 1500));
  return [
    { text: `${heading}:`, tone },
    shown.map((item) => `  - ${withOwnCommand(item, cwd)}`),
    items.length > shown.length && dim(`  and ${items.length - shown.length} more`),
    advice && `  ${withOwnCommand(advice, cwd)}`,
  ];
}

/** Where a job stands, in paragraphs: `status`, and the end of every run. */
export function summaryOf(overview: Overview, options: SummaryOptions): Lines[] {
  const { phases, status, lastWords, holdout, otherCommits } = overview;
  const { cwd, verbose, command } = options;
  const isOver = status === 'stopped' || status === 'crashed';
  const list = (heading: string, items: string[], most?: number): Lines =>
    listOf({ heading, items }, options, 'plain', most);
  const commits = [...phases.flatMap((phase) => phase.commits), ...otherCommits];
  const fix = (isOver || status === 'done') && adviceOf(overview);
  const next =
    isOver || status === 'new'
      ? `${isOver ? 'Continue' : 'Start'} with: ${command}`
      : withOwnCommand(`${commandsFor(overview)(status === 'done' ? 'report' : 'logs -f')} shows more.`, cwd);
  return [
    [headline(overview), !!fix && withOwnCommand(fix, cwd)],
    phases.map((phase) => [
      phaseLine(phase, traitsOf(overview).unit === 'tasks' && phase.tasks.open + phase.tasks.done > 0),
      verbose && receiptOf(phase.proof).map((text) => dim(`    ${text}`)),
    ]),
    verbose && otherCommits.length > 0 && list('The commits outside the phases', receiptOf(overview.otherProof)),
    holdout && `The held-out tests ${holdout.passed ? 'pass' : 'fail'}. Their output is in ${holdout.log}`,
    whereWorkIs(overview).map((text) => withOwnCommand(text, cwd)),
    overview.outputs.map((path) => `Read ${displayPath(cwd, path)}`),
    list(plural(commits.length, 'commit'), commits.map(formatCommit)),
    isOver && list('Left to do', whatIsLeft(overview), 5),
    ...[...attentionFor(overview), ...notesFor(overview)].map((need) => listOf(need, options, 'warn')),
    lastWords && ["The agent's last words:", dim(indented(lastLines(lastWords, 8)))],
    status !== 'new' && dim(formatSpend(overview.spend, overview.elapsedMs, overview.billedKeys)),
    bold(next),
  ];
}

/** The closing summary of several jobs. `names` has all that were asked for, and `overviews` those that started. */
export function seriesSummaryOf(overviews: Overview[], names: readonly string[], options: SummaryOptions): Lines[] {
  const done = overviews.filter(({ status }) => status === 'done').length;
  const verified = overviews.filter((overview) => overview.verified).length;
  const counts = `${done} of ${plural(names.length, 'plan')} done, and ${verified} verified.`;
  const sum = (key: keyof Omit<Spend, 'estimated'>): number =>
    overviews.reduce((total, { spend }) => total + (spend[key] ?? 0), 0);
  const spend = shownSpend({
    cost: sum('cost'),
    turns: sum('turns'),
    unpricedTurns: sum('unpricedTurns'),
    inputTokens: sum('inputTokens'),
    cachedTokens: sum('cachedTokens'),
    outputTokens: sum('outputTokens'),
    estimated: overviews.some((overview) => overview.spend.estimated),
  });
  const elapsedMs = overviews.reduce((total, overview) => total + overview.elapsedMs, 0);
  const more = withOwnCommand('`ralphss report JOB` shows more.', options.cwd);
  return [
    verified === names.length ? good(counts) : warn(counts),
    [
      overviews.map((overview) => ({ ...headline(overview), text: `${overview.name}: ${headline(overview).text}` })),
      names.slice(overviews.length).map((name) => dim(`${name}: Not started.`)),
    ],
    ...overviews.flatMap((overview) =>
      attentionFor(overview).map((need) =>
        listOf({ ...need, heading: `${need.heading} (${overview.name})` }, options, 'warn'),
      ),
    ),
    dim(formatSpend(spend, elapsedMs)),
    bold(done === names.length ? more : `Continue with: ${options.command}`),
  ];
}

function phaseLine({ name, title, status, tasks, gate, isParked }: PhaseOverview, hasTasks: boolean): Line {
  const [mark, tone] = MARKS[isParked ? 'unverified' : status];
  const state = isParked ? 'parked' : gate?.passed === false && status === 'started' ? 'gate red' : status;
  return {
    text: `${mark} ${name === MAIN ? '' : `${name}: `}${title}${hasTasks ? ` · ${formatTasks(tasks)} tasks` : ''} · ${state}`,
    tone,
  };
}
