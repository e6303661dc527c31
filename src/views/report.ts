import type { GateEnd } from '../job/journal/events.js';
import { traitsOf } from '../job/kinds.js';
import type { Overview } from '../job/overview.js';
import type { Render } from '../job/templates.js';
import { readTextIfPresent } from '../system/files.js';
import { formatCommit } from '../system/git/history.js';
import { formatDuration, formatTime, lastLines, printable } from '../system/text.js';
import { attentionFor, whatIsLeft } from './attention.js';
import { formatCost, formatSpend, formatTasks } from './figures.js';
import { receiptOf } from './receipt.js';
import { headline } from './summary.js';

function gateData(gate: GateEnd | undefined): object | undefined {
  if (!gate) return undefined;
  const how = gate.timedOut ? 'timed out' : `exit code ${gate.exitCode ?? 'none'}`;
  const verdict = gate.passed ? 'green' : `red (${how})`;
  const earlier = gate.passed ? 'green (its commands had just passed on this tree)' : verdict;
  const result = gate.reused ? earlier : `${verdict}, in ${formatDuration(gate.durationMs)}`;
  return { result, log: gate.log, tail: lastLines(gate.tail, gate.passed ? 10 : 30) };
}

/** The morning's account of a job, in markdown. */
export function reportOf(overview: Overview, render: Render, command: string): string {
  const isDone = overview.status === 'done';
  const report = render('report/report.md', {
    ...overview,
    hasGates: traitsOf(overview).hasGates,
    hasWork: traitsOf(overview).writes,
    outputs: overview.outputs.map((path) => readTextIfPresent(path)?.trim()),
    headline: headline(overview).text,
    fix: overview.ending?.fix,
    when: overview.updatedAt && formatTime(overview.updatedAt),
    spend: formatSpend(overview.spend, overview.elapsedMs),
    left: isDone ? [] : whatIsLeft(overview),
    command: !isDone && !overview.pid && command,
    attention: attentionFor(overview),
    finalReceipt: receiptOf(overview.finalProof),
    planChecks: gateData(overview.planChecks),
    otherCommits: overview.otherCommits.map(formatCommit),
    phases: overview.phases.map((phase) => ({
      ...phase,
      tasks: formatTasks(phase.tasks),
      time: formatDuration(phase.durationMs),
      cost: formatCost(phase.spend),
      commits: phase.commits.map(formatCommit),
      gate: gateData(phase.gate),
      receipt: receiptOf(phase.proof),
      testDiff: phase.proof?.testDiff,
      agentsReason: phase.proof?.agentsReason,
    })),
  });
  return printable(report);
}
