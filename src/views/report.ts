import type { GateEnd } from '../job/journal/events.js';
import { unmetIn } from '../job/journal/review.js';
import { traitsOf } from '../job/kinds.js';
import { type CountedCommit, withLineCounts } from '../job/line-counts.js';
import type { Overview } from '../job/overview.js';
import type { PhaseOverview } from '../job/phase-overview.js';
import { templatesFor } from '../job/templates.js';
import { readTextIfPresent } from '../system/files.js';
import { formatCommit } from '../system/git/history.js';
import { clip, formatDuration, formatTime, lastLines, listSome, plural, printable } from '../system/text.js';
import { type Attention, attentionFor, commandsFor, describeDecision, whatIsLeft, whereWorkIs } from './attention.js';
import { formatCacheShare, formatSpend, formatUse } from './figures.js';
import { filesLine } from './held-back.js';
import { receiptOf, requirementRows, shortReceiptOf } from './receipt.js';
import { adviceOf, headline } from './summary.js';

function gateData(gate: GateEnd | undefined): object | undefined {
  if (!gate) return undefined;
  const how = gate.timedOut ? 'timed out' : `exit code ${gate.exitCode ?? 'none'}`;
  const verdict = gate.passed ? 'green' : `red (${how})`;
  const earlier = gate.passed ? 'green (its commands had just passed on this tree)' : verdict;
  const result = gate.reused ? earlier : `${verdict}, in ${formatDuration(gate.durationMs)}`;
  return { result, log: gate.log, tail: lastLines(gate.tail, gate.passed ? 10 : 30) };
}

/** A commit as "3f2a1c9 Add notes · a.ts, b.ts · +40 −2". A commit that the runner made lists all its files. */
function changeLine({ sha, subject, files, added, removed }: CountedCommit, { runnerCommits }: Overview): string {
  const own = runnerCommits.find((commit) => commit.sha === sha);
  const names = own ? `${filesLine(own)} (committed by ralphss)` : files && listSome(files, 4);
  return [formatCommit({ sha, subject }), names, files && `+${added} −${removed}`].filter(Boolean).join(' · ');
}

function phaseData(phase: PhaseOverview, overview: Overview): object {
  const { work = [], commits, tasksLeft = [], proof, gate } = phase;
  const lines = (some: readonly CountedCommit[]): string =>
    some.map((commit) => changeLine(commit, overview)).join('; ');
  const loose = commits.filter(({ sha }) => !work.some((done) => done.commits.some((commit) => commit.sha === sha)));
  return {
    ...phase,
    status: phase.isParked ? 'parked' : phase.status,
    gate: gateData(gate),
    isRed: gate?.passed === false,
    receipt: receiptOf(proof && { ...proof, requirements: [] }),
    requirements: requirementRows(proof),
    failingTests: Object.entries(proof?.failingTests ?? {}).map(([path, text]) => ({ path, text: clip(text, 6000) })),
    failingCommands: unmetIn({ requirements: proof?.requirements ?? [] }).flatMap(({ command }) => command ?? []),
    isOrdered: proof?.breaksNothing?.result === 'held',
    shortReceipt: shortReceiptOf(proof),
    testDiff: proof?.testDiff,
    agentsReason: proof?.agentsReason,
    lines: [
      ...work.map(({ tasks, commits: own }) => {
        const unsaid = tasks
          .filter((task) => !own.some(({ subject }) => subject === task))
          .map((task) => clip(task, 120));
        return { mark: '✓', text: [unsaid.join('; '), lines(own) || 'no commit'].filter(Boolean).join(' · ') };
      }),
      ...loose.map((commit) => ({ mark: '+', text: lines([commit]) })),
      ...tasksLeft.map(({ number, text, aside = 'open' }) => ({
        mark: '·',
        text: `${clip(text, 120)} · task ${number}, ${aside}`,
      })),
    ],
  };
}

const MOST_POINTERS = 15;

function shortened(need: Attention): Attention {
  const more = need.kind === 'where-to-look' ? need.items.length - MOST_POINTERS : 0;
  return more > 0
    ? { ...need, items: [...need.items.slice(0, MOST_POINTERS), `and ${more} more, which \`--json\` lists`] }
    : need;
}

/** The report on a job, in markdown. */
export async function reportOf(plain: Overview, root: string, command: string): Promise<string> {
  const overview = await withLineCounts(plain, root);
  const isDone = overview.status === 'done';
  const { hasGates, writes } = traitsOf(overview);
  const needs = attentionFor(overview);
  const jobCommand = commandsFor(overview);
  const report = templatesFor(root)('report/report.md', {
    ...overview,
    hasGates,
    hasWork: writes,
    outputs: overview.outputs.map((path) => readTextIfPresent(path)?.trim()),
    headline: headline(overview).text,
    fix: adviceOf(overview),
    when: overview.updatedAt && formatTime(overview.updatedAt),
    spend: formatSpend(overview.spend, overview.elapsedMs, overview.billedKeys) + formatCacheShare(overview.spend),
    reviewSpend:
      overview.reviewSpend && `${plural(overview.reviewSpend.turns, 'call')} · ${formatUse(overview.reviewSpend)}`,
    where: whereWorkIs(overview),
    left: isDone ? [] : whatIsLeft(overview),
    command: !isDone && !overview.pid && command,
    needs: needs.map(shortened),
    decisions: overview.decisions.map(describeDecision),
    undos: overview.undos.map(
      ({ phase, isWhole, tasks, reverts, note }) =>
        `${isWhole ? phase : `${phase}: ${tasks.join('; ')}`} · ${listSome(reverts.map(({ sha }) => sha.slice(0, 7))) || 'no commit'}${note ? ` · ${note}` : ''}`,
    ),
    commands: {
      say: jobCommand('say "TEXT"'),
      diff: jobCommand('diff', hasGates ? '--phase NAME' : ''),
      undo: jobCommand('undo', '--phase NAME'),
      skip: jobCommand('skip N'),
      redo: jobCommand('redo NAME', '--note "TEXT"'),
    },
    redos: overview.redos.map(
      ({ phase, task, note }) => `${[phase, task].filter(Boolean).join(': ')} · ${clip(note, 300)}`,
    ),
    hasRedoAdvice: overview.decisions.length > 0 || needs.some(({ advice }) => advice?.includes('ralphss redo')),
    otherReceipt: overview.finalProof ? [] : receiptOf(overview.otherProof),
    finalReceipt: receiptOf(overview.finalProof),
    planChecks: gateData(overview.planChecks),
    arePlanChecksRed: overview.planChecks?.passed === false,
    otherCommits: overview.otherCommits.map((commit) => changeLine(commit, overview)),
    phases: overview.phases.map((phase) => phaseData(phase, overview)),
  });
  return printable(report);
}
