// All that the page says about a job. The page draws this model, and works out no verdict or count for itself.

import { SESSION_LIFE_MS } from '../../engine/turn/sessions.js';
import { wantsFreshContext } from '../../job/control/inbox.js';
import type { Pointer } from '../../job/journal/pointer.js';
import type { Question } from '../../job/journal/question.js';
import { traitsOf } from '../../job/kinds.js';
import { loadJob } from '../../job/load.js';
import { listedStatus, type Overview, overviewOf } from '../../job/overview.js';
import { answerOf } from '../../job/phase-overview.js';
import { type ListedMessage, listMessages } from '../../run/changes/ask.js';
import { readTextIfPresent } from '../../system/files.js';
import { formatCommit } from '../../system/git/history.js';
import { formatTime } from '../../system/text.js';
import { type Attention, attentionFor, describePointer, notesFor } from '../../views/attention.js';
import { formatCost, formatTasks } from '../../views/figures.js';
import { receiptOf } from '../../views/receipt.js';
import { adviceOf, headline } from '../../views/summary.js';
import { pageAdvice, pageFact, pageNotice, withButtons } from './advice.js';
import type { ChartPoint, Feed } from './feed.js';
import { type Facts, type Part, partsOf, queueRows, type Standing } from './parts.js';

const CHART_POINTS = 200;
/** The page has cards of its own for these sections of the terminal's report. */
const HAVE_OWN_CARDS: Attention['kind'][] = ['questions', 'unverified', 'dropped', 'where-to-look'];
const ADVICE: Record<string, string> = {
  'changed-plan': 'Pick the plan under “New job”, and press “Update and resume”.',
  'set-aside': 'A task is tried again when its file changes. “Turns” shows what the agent did.',
};
const HEEDING = { pause: 'Pausing after this turn.', stop: 'Stopping after this turn.', 'stop-now': 'Stopping now.' };

/** What `status --json` prints, and what the page needs beside it. */
export interface JobModel extends Overview {
  standing: Standing;
  /** What happens next, or how the last run ended. */
  outlook: string;
  progress: string;
  cost: string;
  isRunning: boolean;
  isDiscussion: boolean;
  /** An order that the run will follow once its turn ends. */
  heeding?: keyof typeof HEEDING;
  can: Record<'run' | 'undoLast', boolean>;
  /** Why an idle job is not finished, unless a question or the budget says that already. */
  stop?: { heading: string; text: string; lastWords?: string; isFault: boolean };
  /** The budget that is used up, with an amount that would allow as much again. */
  usedUp?: { setting: string; amount: string; message: string };
  questions: (Question & { taskNumber?: number })[];
  pointers: Pointer[];
  toDo: Attention[];
  toKnow: Attention[];
  parts: Part[];
  rounds: { name: string; title: string; agent: string; text?: string; isSpeaking: boolean }[];
  synthesis?: string;
  /** The plan that a discussion has written. */
  planFile?: string;
  messages: ListedMessage[];
  /** Changes whenever a diff or the list of turns may have changed. */
  workVersion: string;
  turnCount: number;
  isStreamAbridged: boolean;
  sessionId?: string;
  toolCalls: number;
  isStalling: boolean;
  hasExitSignal: boolean;
  /** The output of running turns that no usage report covers yet, estimated from its length. */
  streamingTokens: number;
  chart: ChartPoint[];
}

export async function factsOf(feed: Feed): Promise<Facts> {
  const state = await feed.stateToday();
  const job = loadJob(feed.place);
  return { job, state, overview: overviewOf(job, state) };
}

export function jobStanding({ overview }: Facts): Standing {
  const listed = listedStatus(overview);
  if (listed !== 'done') return listed;
  const results = [...overview.phases.map(({ status }) => status), overview.finalVerdict?.result];
  return overview.verified ? 'verified' : results.includes('approved') ? 'approved' : 'done';
}

export function progressOf({ job, state, overview: { tasks, pid } }: Facts): string {
  const { takesTasks, unit } = traitsOf(job);
  if (takesTasks) {
    const states = queueRows(job, state, Boolean(pid)).map((row) => row.state);
    return [...new Set(states)].map((one) => `${states.filter((other) => other === one).length} ${one}`).join(' · ');
  }
  if (tasks.open + tasks.done + (tasks.skipped ?? 0) === 0) return '';
  return `${formatTasks(tasks)} ${unit}${tasks.skipped ? ` · ${tasks.skipped} skipped` : ''}`;
}

function outlookOf(overview: Overview): string {
  const { status, waitingUntil, pid } = overview;
  if (status === 'paused') return 'Paused until you press Go on. Edits that you make now count as yours.';
  if (waitingUntil) return `Waiting until ${formatTime(waitingUntil)}, and then it goes on by itself.`;
  return pid ? 'Running. It goes on if you close this page.' : pageFact(headline(overview).text.split('\n')[0] ?? '');
}

function stopOf(overview: Overview): JobModel['stop'] {
  const { status, ending, pid, lastWords, questions } = overview;
  if (pid || status === 'done') return undefined;
  const isExpected =
    !ending || ending.questions || ['done', 'part', 'answered', 'stopped', 'signal'].includes(ending.reason);
  if (isExpected && questions.length > 0 && status !== 'crashed') return undefined;
  const advice = `${pageAdvice(adviceOf(overview))} Press ${status === 'new' ? 'Start' : 'Resume'} to run it.`;
  return {
    heading: isExpected ? 'The job is not finished' : 'The run stopped short',
    text: `${pageFact(headline(overview).text)}\n\n${advice.trim()}`,
    lastWords: isExpected ? undefined : lastWords,
    isFault: !isExpected || status === 'crashed',
  };
}

function usedUpBudget({ state, overview }: Facts): JobModel['usedUp'] {
  const { raisedBudget = {}, message = '' } = (overview.status === 'stopped' && state.run?.end) || {};
  return Object.entries(raisedBudget).map(([setting, amount]) => ({
    setting,
    amount: String(amount),
    message: pageFact(message),
  }))[0];
}

function questionsOf({ questions, phases }: Overview): JobModel['questions'] {
  const parked = phases.flatMap(({ tasksLeft = [] }) => tasksLeft).filter(({ aside }) => aside === 'parked');
  return questions.map((question) => {
    const at = parked.findIndex(({ phase, text }) => phase === question.phase && text === question.task);
    // The task leaves the list, so that a second question about the same text gets the second task.
    return { ...question, taskNumber: at === -1 ? undefined : parked.splice(at, 1)[0]?.number };
  });
}

function forPage({ kind, heading, items }: Attention): Attention {
  // The other sections quote tasks, whose flags are not those of ralphss.
  const reword = kind === 'warnings' || kind === 'held-back' ? pageNotice : withButtons;
  return { heading, items: items.map(reword), advice: kind && ADVICE[kind] };
}

function outsideTheParts({ otherCommits, otherProof, holdout }: Overview): Attention[] {
  const receipt = otherCommits.length > 0 ? receiptOf(otherProof).map(pageFact) : [];
  return [
    { heading: 'Other commits', items: [...otherCommits.map(formatCommit), ...receipt] },
    { heading: 'Held-out tests', items: holdout ? [`They ${holdout.passed ? 'pass' : 'fail'}.`] : [] },
  ].filter(({ items }) => items.length > 0);
}

export async function modelOf(feed: Feed): Promise<JobModel> {
  const facts = await factsOf(feed);
  const { job, state, overview } = facts;
  const { status, spend, pid, outputs } = overview;
  const heeding = pid && status !== 'paused' && feed.order !== 'resume' ? feed.order : undefined;
  const usedUp = usedUpBudget(facts);
  const speaking = pid ? [...state.openTurns.values()].map(({ phase }) => phase) : [];
  const sessions = [...state.memory.sessions.values()];
  const kept = sessions.findLast(({ since }) => Date.now() - Date.parse(since) < SESSION_LIFE_MS);
  const sections = attentionFor(overview).filter(({ kind }) => !HAVE_OWN_CARDS.includes(kind));
  const chartStep = Math.ceil(feed.chart.length / CHART_POINTS);
  const parts = partsOf(facts);
  return {
    ...overview,
    heeding,
    usedUp,
    parts,
    standing: jobStanding(facts),
    outlook: heeding ? HEEDING[heeding] : outlookOf(overview),
    progress: progressOf(facts),
    cost: formatCost(spend),
    isRunning: Boolean(pid),
    isDiscussion: !traitsOf(job).writes,
    can: {
      run: (status !== 'done' || traitsOf(job).takesTasks) && !usedUp,
      undoLast: !pid && job.phases.length > 0 && state.ledger.done.length > 0,
    },
    stop: usedUp ? undefined : stopOf(overview),
    questions: questionsOf(overview),
    pointers: overview.whereToLook.map((pointer) => ({ ...pointer, text: describePointer(pointer) })),
    toDo: sections.map(forPage),
    toKnow: [...notesFor(overview), ...outsideTheParts(overview)],
    rounds: job.rounds.map((round) => ({ ...round, text: answerOf(round), isSpeaking: speaking.includes(round.name) })),
    synthesis: outputs[0] && readTextIfPresent(outputs[0]),
    planFile: outputs[1],
    messages: listMessages(job, state),
    workVersion: [state.turnCount, spend.turns, overview.undos.length, ...parts.map((part) => part.facts)].join(),
    turnCount: state.turnCount,
    isStreamAbridged: feed.timeline.isAbridged,
    sessionId: wantsFreshContext(job.dir) ? undefined : sessions.length > 0 ? kept?.id : feed.sessionId,
    toolCalls: feed.toolCalls,
    isStalling: Boolean(pid) && feed.stalls > 1,
    hasExitSignal: state.lastTurn?.claim.exit === true,
    streamingTokens: pid ? Math.round(feed.unreportedLength / 4) : 0,
    chart: feed.chart.filter((_, index, all) => index % chartStep === 0 || index === all.length - 1),
  };
}
