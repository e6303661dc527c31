import { sep } from 'node:path';
import { withoutStatusBlock } from '../engine/turn/status-block.js';
import { type EventOf, FINAL, type GateEnd, type JobEvent, MAIN, PLAN_CHECKS, SUITE } from '../job/journal/events.js';
import { unmetIn } from '../job/journal/review.js';
import { shownUsage } from '../job/journal/usage.js';
import { describeQuestion } from '../job/questions.js';
import { isVerified } from '../job/verdict.js';
import { formatCommit } from '../system/git/history.js';
import { displayPath } from '../system/paths.js';
import { clip, formatDuration, formatTime, lastLines, listSome, oneLine, plural } from '../system/text.js';
import { formatUse } from './figures.js';
import { exposedLines, filesLine, heldBackLines } from './held-back.js';
import { findingLine, receiptOf } from './receipt.js';
import { indented, type Line } from './style.js';
import { turnTitle } from './turn-title.js';

export interface LineOptions {
  root: string;
  verbose: boolean;
}

const ORDER_LINES = {
  pause: 'Pausing after this turn.',
  resume: 'Resuming.',
  stop: 'Stopping after this turn.',
  'stop-now': 'Stopping.',
};

function gateName({ gate, purpose }: EventOf<'gate-start' | 'gate-end'>): string {
  if (purpose === 'baseline') return 'The whole suite before the work';
  if (gate === SUITE) return purpose === 'final' ? 'Final check: the whole suite' : 'The whole suite';
  if (purpose === 'phase') return gate === PLAN_CHECKS ? '--verify' : `Gate of ${gate}`;
  return `Final check: ${gate === PLAN_CHECKS ? "the plan's checks" : `gate of ${gate}`}`;
}

/**
 * Turns events into lines, for a terminal and a log alike. While turns run in parallel, each line names its phase or
 * worker.
 */
export function narrator(options: LineOptions): (event: JobEvent) => Line[] {
  const open = new Map<number, string>();
  let areSideBySide = false;
  return (event) => {
    if (event.type === 'run-start') open.clear();
    if (event.type === 'turn-start')
      areSideBySide = open.set(event.turn, event.phase === MAIN ? `worker ${event.worker}` : event.phase).size > 1;
    const owner = areSideBySide && event.type !== 'turn-start' && 'turn' in event && open.get(event.turn);
    if (event.type === 'turn-end') open.delete(event.turn);
    const lines = linesOf(event, options);
    return owner ? lines.map((line) => ({ ...line, text: indented(line.text, `[${owner}]`) })) : lines;
  };
}

/** Shows the files of the project, and of the job's checkouts, by their paths inside. */
const withShortPaths = (text: string, root: string): string =>
  text.replaceAll(`${root}${sep}`, '').replace(/[^\s"'=]*\/ralphss\/worktrees\/(?:[^/\n]+\/){3}/g, '');

function linesOf(event: JobEvent, { root, verbose }: LineOptions): Line[] {
  switch (event.type) {
    case 'run-start':
      return [{ text: `ralphss · ${event.title}`, tone: 'bold' }];
    case 'notice':
      return [
        event.level === 'warning' ? { text: `! ${event.message}`, tone: 'warn' } : { text: event.message, tone: 'dim' },
      ];
    case 'phase-start':
      return event.phase === MAIN ? [] : [{ text: `\n━━ ${event.phase}: ${event.title}`, tone: 'bold' }];
    case 'turn-start':
      return [
        { text: `\n▶ ${turnTitle(event)} · ${event.agent}`, tone: 'bold' },
        ...(event.task ? [{ text: `  Task: ${clip(event.task, 200)}`, brief: true }] : []),
        ...(event.freshBecause
          ? [{ text: `  A new session, since ${event.freshBecause}.`, tone: 'dim' } as const]
          : []),
      ];
    case 'text': {
      const text = (verbose ? event.text : withoutStatusBlock(event.text)).trimEnd().replace(/^\n+/, '');
      return text ? [{ text: indented(text) }] : [];
    }
    case 'thinking':
      return verbose ? [{ text: indented(event.text), tone: 'dim' }] : [];
    case 'tool-call':
      return [{ text: `  › ${event.tool} ${oneLine(withShortPaths(event.input, root))}`, tone: 'dim', brief: true }];
    case 'tool-result':
      if (verbose) return [{ text: indented(event.output.trimEnd(), '    '), tone: 'dim' }];
      return event.ok ? [] : [{ text: `    failed: ${oneLine(event.output)}`, tone: 'dim', brief: true }];
    case 'turn-end':
      return turnEndLines(event);
    case 'commit':
      return event.commits.map((commit) => ({ text: `  + ${formatCommit(commit)}`, tone: 'good', brief: true }));
    case 'files-committed':
      return [{ text: `  Committed for the agent: ${filesLine(event)}`, tone: 'dim', brief: true }];
    case 'held-back':
      return heldBackLines(event).map((line) => ({ text: `  Held back. ${line}`, tone: 'dim', brief: true }));
    case 'exposed':
      return exposedLines(event.files).map((line) => ({
        text: `! The agent committed ${line}, and is told to take it out.`,
        tone: 'warn',
      }));
    case 'gate-start':
      return [{ text: `${gateName(event)}: running…`, tone: 'dim' }];
    case 'gate-end':
      return resultLines(gateName(event), event, verbose, ['green', 'red']);
    case 'experiment':
      return [
        {
          text: `  ${event.label} ${event.what}: ${event.passed ? 'green' : 'red'} (${formatDuration(event.durationMs)})`,
          tone: 'dim',
        },
      ];
    case 'proof':
      // The final tree gets a proof for each gate, so only a proof with a flaw is shown.
      if (event.phase === FINAL && isVerified(event.proof)) return [];
      // The receipt is shown after the review.
      if (event.proof.followsPlan?.awaitsReview) return [];
      // The failing gate's own output has already been shown.
      if (event.isRed && event.proof.passes?.result === 'failed') return [];
      return receiptOf(event.proof).map((line) => ({ text: `  ${line}`, tone: /^ *[✗?]/.test(line) ? 'warn' : 'dim' }));
    case 'finding': {
      const isHeld = event.finding.result === 'held';
      const text = `${findingLine(event.claim, event.finding)}${event.phase === FINAL ? '' : ` (${event.phase})`}`;
      return isHeld && event.claim === 'stillPasses' ? [] : [{ text, tone: isHeld ? 'good' : 'bad' }];
    }
    case 'approved':
      return [{ text: `${event.phase} is approved.` }];
    case 'phase-end':
      if (event.result === 'done') return [];
      if (event.result === 'skipped')
        return [
          { text: `– ${event.phase} is skipped${event.hasSkips ? '' : ': all its tasks are optional'}`, tone: 'dim' },
        ];
      if (event.result === 'parked') {
        const others = event.isRed
          ? 'Its gate is red, so the phases that depend on it wait too'
          : 'The other phases can go on';
        return [{ text: `? ${event.phase} waits for you. ${others}.`, tone: 'warn' }];
      }
      return [
        event.why
          ? { text: `? ${event.phase} is unverified: ${event.why}`, tone: 'warn' }
          : { text: `✓ ${event.phase} is verified`, tone: 'good' },
      ];
    case 'edits-put-back':
      return event.edits.map(({ path }) => ({
        text: `! Put back ${displayPath(root, path)}: it is sealed, and changed during turn ${event.turn}.`,
        tone: 'warn',
      }));
    case 'edits-accepted':
      return event.paths.map((path) => ({ text: `Accepted the edit to ${displayPath(root, path)}.` }));
    case 'branch':
      return [{ text: `Working on the branch ${event.name}.`, tone: 'dim' }];
    case 'worktree':
      return event.stage === 'made' ? [{ text: `New worktree (${event.name}): ${event.dir}`, tone: 'dim' }] : [];
    case 'rebase':
      return event.stage === 'conflict'
        ? [{ text: '✗ The work conflicts with what has landed; it goes back to an agent.', tone: 'warn' }]
        : [];
    case 'landed':
      return [
        {
          text: `↓ ${event.phase === MAIN ? 'The task' : event.phase} has landed: ${plural(event.commits.length, 'commit')}`,
          tone: 'good',
        },
      ];
    case 'review':
      return event.isUpdate
        ? []
        : unmetIn(event.review).map(({ quote, why }) => ({ text: `✗ Not met: "${quote}". ${why}`, tone: 'bad' }));
    case 'review-refused':
      return [{ text: `The review's answer cannot be used: ${event.faults.join(' ')}`, tone: 'warn' }];
    case 'order':
      return [{ text: ORDER_LINES[event.order], tone: 'warn' }];
    case 'message':
      return [{ text: `You said: ${event.text}`, tone: 'bold' }];
    case 'question':
      return [{ text: `? Question ${event.number}. ${describeQuestion(event)}`, tone: 'warn' }];
    case 'answer':
      return [{ text: `You answered question ${event.question}: ${event.text}`, tone: 'bold' }];
    case 'skip':
      return event.task ? [{ text: `You skipped "${event.task}".`, tone: 'bold' }] : [];
    case 'message-withdrawn':
      return [{ text: 'You withdrew a message.', tone: 'bold' }];
    case 'shelved':
      return event.commit
        ? [
            {
              text: `  Half-done work is shelved as ${event.commit.slice(0, 12)}: ${listSome(event.files)}`,
              tone: 'dim',
            },
          ]
        : [];
    case 'undo':
      return event.stage === 'done'
        ? [{ text: `You took back ${event.isWhole ? event.phase : listSome(event.tasks)}.`, tone: 'bold' }]
        : [];
    case 'plan-updated':
      if (event.redo)
        return [{ text: `You opened ${event.redo.task ?? event.redo.phase} again: ${event.redo.note}`, tone: 'bold' }];
      if (event.feedback) return event.changes.map((text) => ({ text, tone: 'bold' }));
      return ['You updated the job from its plan.', ...event.changes.map((change) => `  ${change}`)].map((text) => ({
        text,
      }));
    case 'step-start':
      return [{ text: `${event.step}: ${oneLine(event.command)}`, tone: 'dim', brief: true }];
    case 'step-skipped':
      return [{ text: `${event.step}: skipped, since its "when" failed`, tone: 'dim' }];
    case 'step-end':
      return resultLines(event.step, event, verbose, ['done', 'failed']);
    case 'task-end':
      return event.fault ? [{ text: `! Set aside ${event.task}: ${event.fault}`, tone: 'warn' }] : [];
    case 'wait':
      if (event.cause === 'delay') return [{ text: `Next iteration at ${formatTime(event.until)}.`, tone: 'dim' }];
      if (event.message.includes('--max-allowance'))
        return [{ text: `${event.message} Waiting until ${formatTime(event.until)}.`, tone: 'warn' }];
      return [{ text: `Waiting until ${formatTime(event.until)}, then trying again.`, tone: 'warn' }];
    case 'run-end':
      return [{ text: `\n${event.message}`, tone: event.exitCode === 0 ? 'good' : 'bad' }];
    default:
      return [];
  }
}

function turnEndLines({
  failure,
  claim,
  ticked,
  commits,
  changed,
  usage,
  durationMs,
  commitRefusal,
}: EventOf<'turn-end'>): Line[] {
  const did = [
    ticked.length > 0 && `${plural(ticked.length, 'task')} ticked`,
    changed > 0 && `${plural(changed, 'file')} changed`,
  ];
  const figures = [...did, formatDuration(durationMs), formatUse(shownUsage(usage))].filter(Boolean);
  const lines: (Line | false | undefined | '')[] = [
    failure && { text: indented(`✗ ${failure.message}`), tone: 'bad' },
    claim.summary && { text: `  Says: ${claim.summary}` },
    ...(claim.decisions ?? []).map((decision): Line => ({ text: `  Decided: ${decision}` })),
    ...commits.map((commit): Line => ({ text: `  + ${formatCommit(commit)}`, tone: 'good', brief: true })),
    commitRefusal && { text: indented(`! Git refused the commit: ${lastLines(commitRefusal, 5)}`), tone: 'warn' },
    { text: `  ${figures.join(' · ')}`, tone: 'dim' },
  ];
  return lines.filter((line) => typeof line === 'object');
}

function resultLines(
  name: string,
  event: Pick<GateEnd, 'passed' | 'reused' | 'timedOut' | 'durationMs' | 'tail'>,
  verbose: boolean,
  [good, bad]: [string, string],
): Line[] {
  const { passed, reused, timedOut, durationMs, tail } = event;
  const result = passed ? good : timedOut ? `${bad}, timed out` : bad;
  const time = !reused ? formatDuration(durationMs) : passed ? 'had just passed' : 'not run again on the same files';
  const head = `${passed ? '✓' : '✗'} ${name}: ${result} (${time})`;
  const output = verbose ? tail : passed ? '' : lastLines(tail, 12);
  return [
    { text: head, tone: passed ? 'good' : 'bad' },
    ...(output ? [{ text: indented(output, '    '), tone: 'dim' } as const] : []),
  ];
}
