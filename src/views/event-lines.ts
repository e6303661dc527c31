import { sep } from 'node:path';
import { withoutStatusBlock } from '../engine/turn/status-block.js';
import { type EventOf, FINAL, type JobEvent, MAIN, PLAN_CHECKS, SUITE, type TurnStart } from '../job/journal/events.js';
import { unmetIn } from '../job/journal/review.js';
import { shownUsage } from '../job/journal/usage.js';
import { describeQuestion } from '../job/questions.js';
import { isVerified } from '../job/verdict.js';
import { type Commit, formatCommit } from '../system/git/history.js';
import { displayPath } from '../system/paths.js';
import { clip, formatDuration, formatTime, lastLines, listSome, oneLine, plural } from '../system/text.js';
import { formatUse } from './figures.js';
import { exposedLines, filesLine, heldBackLines } from './held-back.js';
import { findingLine, receiptOf } from './receipt.js';
import { bad, bold, brief, dim, flatten, good, indented, type Line, type Lines, warn } from './style.js';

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

/** A turn's title for people. Its prompt still begins with LOOP, which users' own prompts and scripts look for. */
export function turnTitle({ turn, header }: TurnStart): string {
  const words = header.replace(/^LOOP\b/, 'iteration');
  return `Turn ${turn} · ${words.replace(/\b(PHASE|TASK|FINAL CHECK)\b/g, (word) => word.toLowerCase())}`;
}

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
    const lines = flatten(linesOf(event, options));
    return owner ? lines.map((line) => ({ ...line, text: indented(line.text, `[${owner}]`) })) : lines;
  };
}

/** Shows the files of the project, and of the job's checkouts, by their paths inside. */
const withShortPaths = (text: string, root: string): string =>
  text.replaceAll(`${root}${sep}`, '').replace(/[^\s"'=]*\/ralphss\/worktrees\/(?:[^/\n]+\/){3}/g, '');

export function linesOf(event: JobEvent, { root, verbose }: LineOptions): Lines {
  switch (event.type) {
    case 'run-start':
      return bold(`ralphss · ${event.title}`);
    case 'notice':
      return event.level === 'warning' ? warn(`! ${event.message}`) : dim(event.message);
    case 'phase-start':
      return event.phase !== MAIN && bold(`\n━━ ${event.phase}: ${event.title}`);
    case 'turn-start':
      return [
        bold(`\n▶ ${turnTitle(event)} · ${event.agent}`),
        !!event.task && brief({ text: `  Task: ${clip(event.task, 200)}` }),
        !!event.freshBecause && dim(`  A new session, since ${event.freshBecause}.`),
      ];
    case 'text': {
      const text = (verbose ? event.text : withoutStatusBlock(event.text)).trimEnd().replace(/^\n+/, '');
      return text !== '' && indented(text);
    }
    case 'thinking':
      return verbose && dim(indented(event.text));
    case 'tool-call':
      return brief(dim(`  › ${event.tool} ${oneLine(withShortPaths(event.input, root))}`));
    case 'tool-result':
      if (verbose) return dim(indented(event.output.trimEnd(), '    '));
      return !event.ok && brief(dim(`    failed: ${oneLine(event.output)}`));
    case 'turn-end':
      return turnEndLines(event);
    case 'commit':
      return event.commits.map(commitLine);
    case 'files-committed':
      return brief(dim(`  Committed for the agent: ${filesLine(event)}`));
    case 'held-back':
      return heldBackLines(event).map((line) => brief(dim(`  Held back. ${line}`)));
    case 'exposed':
      return exposedLines(event.files).map((line) => warn(`! Found in the agent's commits: ${line}.`));
    case 'gate-start':
      return dim(`${gateName(event)}: running…`);
    case 'gate-end':
      return resultLines(`${gateName(event)}: ${event.passed ? 'green' : 'red'}`, event, verbose);
    case 'experiment':
      return dim(
        `  ${event.label} ${event.what}: ${event.passed ? 'green' : 'red'} (${formatDuration(event.durationMs)})`,
      );
    case 'proof':
      // The final tree gets a proof for each gate, so only a proof with a flaw is shown.
      if (event.phase === FINAL && isVerified(event.proof)) return [];
      // The receipt is shown after the review.
      if (event.proof.followsPlan?.awaitsReview) return [];
      // The failing gate's own output has already been shown.
      if (event.isRed && event.proof.passes?.result === 'failed') return [];
      return receiptOf(event.proof).map((line) => (/^ *[✗?]/.test(line) ? warn : dim)(`  ${line}`));
    case 'finding': {
      const text = `${findingLine(event.claim, event.finding)}${event.phase === FINAL ? '' : ` (${event.phase})`}`;
      return event.finding.result === 'held' ? event.claim !== 'stillPasses' && good(text) : bad(text);
    }
    case 'approved':
      return `${event.phase} is approved.`;
    case 'phase-end':
      return phaseEndLine(event);
    case 'edits-put-back':
      return event.edits.map(({ path }) =>
        warn(`! Put back ${displayPath(root, path)}: it is sealed, and changed during turn ${event.turn}.`),
      );
    case 'edits-accepted':
      return event.paths.map((path) => `Accepted the edit to ${displayPath(root, path)}.`);
    case 'branch':
      return dim(`Working on the branch ${event.name}.`);
    case 'worktree':
      return event.stage === 'made' && dim(`New worktree (${event.name}): ${event.dir}`);
    case 'rebase':
      return event.stage === 'conflict' && warn('✗ The work conflicts with what has landed; it goes back to an agent.');
    case 'landed':
      return good(
        `↓ ${event.phase === MAIN ? 'The task' : event.phase} has landed: ${plural(event.commits.length, 'commit')}`,
      );
    case 'review':
      return !event.isUpdate && unmetIn(event.review).map(({ quote, why }) => bad(`✗ Not met: "${quote}". ${why}`));
    case 'review-refused':
      return warn(`The review's answer cannot be used: ${event.faults.join(' ')}`);
    case 'order':
      return warn(ORDER_LINES[event.order]);
    case 'message':
      return bold(`You said: ${event.text}`);
    case 'question':
      return warn(`? Question ${event.number}. ${describeQuestion(event)}`);
    case 'answer':
      return bold(`You answered question ${event.question}: ${event.text}`);
    case 'skip':
      return !!event.task && bold(`You skipped "${event.task}".`);
    case 'message-withdrawn':
      return bold('You withdrew a message.');
    case 'shelved':
      return (
        !!event.commit && dim(`  Half-done work is shelved as ${event.commit.slice(0, 12)}: ${listSome(event.files)}`)
      );
    case 'undo':
      return event.stage === 'done' && bold(`You took back ${event.isWhole ? event.phase : listSome(event.tasks)}.`);
    case 'plan-updated':
      if (event.redo) return bold(`You opened ${event.redo.task ?? event.redo.phase} again: ${event.redo.note}`);
      if (event.feedback) return event.changes.map(bold);
      return ['You updated the job from its plan.', event.changes.map((change) => `  ${change}`)];
    case 'step-start':
      return brief(dim(`${event.step}: ${oneLine(event.command)}`));
    case 'step-skipped':
      return dim(`${event.step}: skipped, since its "when" failed`);
    case 'step-end':
      return resultLines(`${event.step}: ${event.passed ? 'done' : 'failed'}`, event, verbose);
    case 'task-end':
      return !!event.fault && warn(`! Set aside ${event.task}: ${event.fault}`);
    case 'wait':
      if (event.cause === 'delay') return dim(`Next iteration at ${formatTime(event.until)}.`);
      if (event.message.includes('--max-allowance'))
        return warn(`${event.message} Waiting until ${formatTime(event.until)}.`);
      return warn(`Waiting until ${formatTime(event.until)}, then trying again.`);
    case 'run-end':
      return (event.exitCode === 0 ? good : bad)(`\n${event.message}`);
    default:
      return [];
  }
}

const commitLine = (commit: Commit): Line => brief(good(`  + ${formatCommit(commit)}`));

function phaseEndLine({ phase, result, why, hasSkips, isRed }: EventOf<'phase-end'>): Line | undefined {
  if (result === 'done') return undefined;
  if (result === 'skipped') return dim(`– ${phase} is skipped${hasSkips ? '' : ': all its tasks are optional'}`);
  const others = isRed ? 'Its gate is red, so the phases that depend on it wait too' : 'The other phases can go on';
  if (result === 'parked') return warn(`? ${phase} waits for you. ${others}.`);
  return why ? warn(`? ${phase} is unverified: ${why}`) : good(`✓ ${phase} is verified`);
}

function turnEndLines(event: EventOf<'turn-end'>): Lines {
  const { failure, claim, ticked, changed, commitRefusal } = event;
  const figures = [
    ticked.length > 0 && `${plural(ticked.length, 'task')} ticked`,
    changed > 0 && `${plural(changed, 'file')} changed`,
    formatDuration(event.durationMs),
    formatUse(shownUsage(event.usage)),
  ];
  return [
    failure && bad(indented(`✗ ${failure.message}`)),
    !!claim.summary && `  Says: ${claim.summary}`,
    claim.decisions?.map((decision) => `  Decided: ${decision}`),
    event.commits.map(commitLine),
    !!commitRefusal && warn(indented(`! Git refused the commit: ${lastLines(commitRefusal, 5)}`)),
    dim(`  ${figures.filter(Boolean).join(' · ')}`),
  ];
}

function resultLines(result: string, event: EventOf<'gate-end' | 'step-end'>, verbose: boolean): Lines {
  const { passed, timedOut, durationMs, tail } = event;
  const reuse = passed ? 'had just passed' : 'not run again on the same files';
  const time = 'reused' in event && event.reused ? reuse : formatDuration(durationMs);
  const output = verbose ? tail : !passed && lastLines(tail, 12);
  return [
    passed ? good(`✓ ${result} (${time})`) : bad(`✗ ${result}${timedOut ? ', timed out' : ''} (${time})`),
    !!output && dim(indented(output, '    ')),
  ];
}
