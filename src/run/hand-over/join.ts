// Joins this machine's version of a job with the remote's: its branches, its files and its journal.

import { randomUUID } from 'node:crypto';
import { BULLET } from '../../job/checkbox.js';
import { parseChecklist } from '../../job/checklist.js';
import type { Job } from '../../job/job.js';
import type { JobEvent } from '../../job/journal/events.js';
import { gateHashOf } from '../../job/phase-standing.js';
import { comparingWords } from '../../scaffold/update/wording.js';
import { decode } from '../../system/encoding.js';
import { UserError } from '../../system/errors.js';
import { deleteBranch, fastForward, holderOf, resetTo, tipOf, updateRef } from '../../system/git/branches.js';
import { isAncestor } from '../../system/git/history.js';
import { mergeFile } from '../../system/git/merge-file.js';
import type { Remote } from '../../system/git/remote.js';
import { removeWorktreeIfClean } from '../../system/git/worktrees.js';
import { posixRelative } from '../../system/paths.js';
import { shellQuote } from '../../system/process/shell.js';
import type { JobFile, PackedJob } from './packed-job.js';

/** Moves the job's branches to the remote's commits. If any branch has diverged, no branch is moved. */
export async function joinBranches(
  { repository, name }: Remote,
  theirs: Pick<PackedJob, 'branch' | 'tips'>,
  base: PackedJob['tips'],
): Promise<void> {
  const moves: [branch: string, from: string | undefined, to: string][] = [];
  for (const [branch, tip] of Object.entries(theirs.tips)) {
    const own = await tipOf(repository, branch);
    const isPhase = branch !== theirs.branch;
    // A phase's branch is rebased as it lands, and is then removed.
    if (isPhase && tip === base[branch]) continue;
    if (own && (await isAncestor(repository, tip, own))) continue;
    if (!own || (isPhase && own === base[branch]) || (await isAncestor(repository, own, tip)))
      moves.push([branch, own, tip]);
    else {
      await updateRef(repository, `refs/remotes/${name}/${branch}`, tip);
      const holder = await holderOf(repository, branch);
      throw new UserError(
        `This machine and another both went on with the job, and each has commits on ${branch} that the other lacks. Nothing was changed here.`,
        `The other machine's commits are on ${name}/${branch}. ${holder ? `In ${holder}` : `With ${branch} checked out`}, run \`git merge ${shellQuote(`${name}/${branch}`)}\`, and then pull again.`,
        3,
      );
    }
  }
  const git = await repository.withoutHooks();
  for (const [branch, from, to] of moves) {
    const holder = await holderOf(repository, branch);
    if (!holder) await updateRef(repository, `refs/heads/${branch}`, to, from ?? '');
    else if (branch !== theirs.branch) await resetTo(git.with({}, holder), to);
    else {
      const refusal = await fastForward(git.with({}, holder), to);
      if (refusal) throw git.with({}, holder).failure(['merge'], refusal);
    }
  }
  for (const [branch, tip] of Object.entries(base)) {
    if (branch in theirs.tips || (await tipOf(repository, branch)) !== tip) continue;
    // The phase has landed on the other machine. Git refuses to delete the branch if its worktree has to stay.
    const holder = await holderOf(repository, branch);
    if (holder) await removeWorktreeIfClean(git, holder);
    await deleteBranch(git, branch);
  }
}

type Versions = Record<'base' | 'mine' | 'theirs', PackedJob['files']>;

const isSame = (a?: JobFile, b?: JobFile): boolean => (a && b ? a.bytes.equals(b.bytes) : a === b);

/** Returns the files to write or remove. If both machines changed the same lines, the remote's file is NAME.theirs. */
export async function joinFiles({ base, mine, theirs }: Versions): Promise<Map<string, JobFile | undefined>> {
  const changes = new Map<string, JobFile | undefined>();
  for (const path of new Set([...base.keys(), ...theirs.keys()])) {
    const [was, own, other] = [base.get(path), mine.get(path), theirs.get(path)];
    if (isSame(was, other) || isSame(own, other)) continue;
    if (isSame(was, own) || !own) changes.set(path, other);
    else if (other) {
      const bytes = was && (await joinText(was.bytes, own.bytes, other.bytes));
      changes.set(bytes ? path : `${path}.theirs`, { ...other, bytes: bytes ?? other.bytes });
    }
  }
  return changes;
}

const TASK = new RegExp(String.raw`^([ \t]*${BULLET}[ \t]+\[)(.)(\].*)$`, 'gm');

/** Gives each task the mark that `choose` returns. The key distinguishes tasks that have the same text. */
function marked(bytes: Buffer, choose: (key: string, mark: string) => string): Buffer {
  const seen = new Map<string, number>();
  const text = bytes.toString('latin1').replace(TASK, (_, before: string, mark: string, after: string) => {
    seen.set(after, (seen.get(after) ?? 0) + 1);
    return before + choose(`${seen.get(after)}${after}`, mark) + after;
  });
  return Buffer.from(text, 'latin1');
}

function apart(bytes: Buffer): { text: Buffer; marks: Map<string, string> } {
  const marks = new Map<string, string>();
  const text = marked(bytes, (key, mark) => {
    marks.set(key, mark);
    return ' ';
  });
  return { text, marks };
}

/** Ticks are merged separately from the text, because git treats a tick next to any other change as a conflict. */
async function joinText(was: Buffer, own: Buffer, other: Buffer): Promise<Buffer | undefined> {
  const [base, mine, theirs] = [apart(was), apart(own), apart(other)];
  const text = await mergeFile({ old: base.text, current: mine.text, next: theirs.text });
  const markOf = (key: string): string => {
    const mark = mine.marks.get(key);
    return (mark === base.marks.get(key) ? theirs.marks.get(key) : mark) ?? theirs.marks.get(key) ?? mark ?? ' ';
  };
  return text && marked(text, markOf);
}

export interface Joined {
  events: JobEvent[];
  /** The events of the runs that only this machine had, and of those that only the other machine had. */
  own: JobEvent[];
  other: JobEvent[];
  /** Maps the old numbers of this machine's turns to their new numbers. */
  renumbered: Map<number, number>;
}

function byRun(events: readonly JobEvent[]): Map<string, JobEvent[]> {
  const runs = new Map<string, JobEvent[]>();
  for (const event of events) if (!runs.get(event.run)?.push(event)) runs.set(event.run, [event]);
  return runs;
}

/** Appends the runs that only this machine has to the remote's runs, renumbering their turns and questions. */
export function joinJournals(mine: readonly JobEvent[], theirs: readonly JobEvent[]): Joined {
  const [here, there] = [byRun(mine), byRun(theirs)];
  const own = [...here].flatMap(([run, events]) => (there.has(run) ? [] : events));
  const [turns, numbers] = [new Map<number, number>(), new Map<number, number>()];
  const questions = theirs.filter((event) => event.type === 'question');
  let lastTurn = theirs.findLast((event) => event.type === 'turn-start')?.turn ?? 0;
  let lastQuestion = Math.max(0, ...questions.map(({ number }) => number));
  const numberOf = (number: number): number => numbers.get(number) ?? number;
  const sharedQuestions = mine.filter(({ type, run }) => type === 'question' && there.has(run)).length;

  const moved = own.flatMap((event): JobEvent | JobEvent[] => {
    if (event.type === 'turn-start') turns.set(event.turn, ++lastTurn);
    if (event.type === 'question') {
      // Both machines record a question for a task that only a person can do, so duplicates are merged.
      const twin = questions
        .slice(sharedQuestions)
        .find(({ phase, task, text }) => phase === event.phase && task === event.task && text === event.text);
      numbers.set(event.number, twin?.number ?? ++lastQuestion);
      return twin ? [] : { ...event, number: numberOf(event.number) };
    }
    if (event.type === 'answer') return { ...event, question: numberOf(event.question) };
    if (event.type === 'run-end') return { ...event, questions: event.questions?.map(numberOf) };
    return 'turn' in event ? { ...event, turn: turns.get(event.turn) ?? event.turn } : event;
  });
  return {
    // The local copy of a run is preferred, because events are stripped from the copy that is sent.
    events: [...[...there].flatMap(([run, events]) => here.get(run) ?? events), ...moved],
    own,
    other: theirs.filter(({ run }) => !here.has(run)),
    renumbered: new Map([...turns].filter(([from, to]) => from !== to)),
  };
}

/** Reopens phases that one machine proved while the other changed their words, gates or checks. */
export function staleProofs(
  job: Job,
  { events, own, other }: Joined,
  { mine, theirs }: Versions,
  joinedFiles: ReadonlyMap<string, JobFile | undefined>,
): JobEvent[] {
  const textIn = (files: typeof joinedFiles, path: string): string =>
    decode(files.get(posixRelative(job.dir, path))?.bytes ?? Buffer.of());
  const joined = new Map([...mine, ...joinedFiles]);
  const [reopened, reworded]: [string[], string[]] = [[], []];
  for (const phase of job.phases) {
    const end = events.filter((event) => event.type === 'phase-end').findLast((event) => event.phase === phase.name);
    const isProvenIn = (runs: readonly JobEvent[]): boolean => runs.some(({ run }) => run === end?.run);
    if (end?.result !== 'verified' || !(isProvenIn(own) || isProvenIn(other))) continue;
    const proven = isProvenIn(own) ? mine : theirs;
    const wordsIn = (files: typeof joinedFiles): string => {
      const done = parseChecklist(textIn(files, phase.checklist)).flatMap((task) => (task.done ? task.block : []));
      return [textIn(files, phase.prompt), ...done].join('\n');
    };
    const hasNewWords = comparingWords()(wordsIn(proven), wordsIn(joined));
    const hasNewGate = end.gateHash !== gateHashOf(phase) && textIn(proven, phase.gate) !== textIn(joined, phase.gate);
    if (hasNewWords) reworded.push(phase.name);
    if (hasNewWords || hasNewGate) reopened.push(phase.name);
  }
  // This machine's runs come last in the journal, where they would look like a proof of the new checks.
  const hasNewChecks =
    own.some(({ type }) => type === 'run-end') &&
    other.some((event) => event.type === 'plan-updated' && event.hasNewChecks);
  if (reopened.length === 0 && !hasNewChecks) return [];
  const [run, time] = [randomUUID(), new Date().toISOString()];
  const changes = ['The plan was changed on one machine while another proved the old plan.'];
  return [{ type: 'plan-updated', id: run, reopened, reworded, moves: [], changes, hasNewChecks, time, run }];
}
