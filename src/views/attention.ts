// What needs a person, in the words that every view shares.
import type { Decision } from '../job/journal/dialogue.js';
import { FINAL, MAIN, MESSAGE_STEP } from '../job/journal/events.js';
import type { Pointer } from '../job/journal/pointer.js';
import { WHOLE_JOB } from '../job/layout.js';
import type { Overview } from '../job/overview.js';
import { isFinished, isUnverified } from '../job/phase-overview.js';
import { describeQuestion } from '../job/questions.js';
import { shellQuote } from '../system/process/shell.js';
import { listSome, plural } from '../system/text.js';
import { exposedLines, filesLine, heldBackLines } from './held-back.js';

export interface Attention {
  /** Set for the sections that some view shows in its own way. */
  kind?:
    | 'questions'
    | 'unverified'
    | 'dropped'
    | 'where-to-look'
    | 'changed-plan'
    | 'set-aside'
    | 'warnings'
    | 'held-back';
  heading: string;
  items: string[];
  /** The command to type, given once for all the items. The page shows buttons instead. */
  advice?: string;
}

const filled = (sections: Attention[]): Attention[] => sections.filter(({ items }) => items.length > 0);

/** Quotes the job's commands for use in a sentence. The job is named only if the project has other jobs. */
export function commandsFor({ name, isOnlyJob }: Overview): (command: string, flags?: string) => string {
  return (command, flags) =>
    `\`${['ralphss', command, !isOnlyJob && shellQuote(name), flags].filter(Boolean).join(' ')}\``;
}

/** The name that all the items share, so that the command can be copied. If they differ, the placeholder. */
function nameOr<Key extends string>(placeholder: string, items: Record<Key, string | number>[], key: Key): string {
  const names = new Set(items.map((item) => String(item[key])));
  return names.size === 1 ? shellQuote([...names].join()) : placeholder;
}

const POINTER_LABELS: Record<Pointer['kind'], string> = {
  undone: 'The agent said',
  'review-note': 'The reviewer notes',
  stub: 'New TODO or stub',
  silenced: 'A check is silenced',
  'missing-file': 'No such file, though a task names it',
  dependency: 'Dependencies changed',
  migration: 'A migration changed',
  permissions: 'CI or permissions changed',
  read: 'Only read, not tested',
};

export const describePointer = ({ kind, text }: Pointer): string =>
  [POINTER_LABELS[kind], text].filter(Boolean).join(': ');

function pointerLine(pointer: Pointer): string {
  const { phase, file, line, text } = pointer;
  const place = line ? `${file}:${line}` : file;
  return [phase !== MAIN && phase, place && !text.startsWith(place) && place, describePointer(pointer)]
    .filter(Boolean)
    .join(' · ');
}

function unlandedWork({ unlanded, worktrees, ending, pid }: Overview): Attention[] {
  if (!unlanded || pid) return [];
  const { commits, branch, onto, why } = unlanded;
  const dir = worktrees.find((worktree) => worktree.branch === branch)?.dir;
  const reason =
    why ?? `Work lands when it is verified or approved.${dir ? ' To change it yourself, commit in that folder.' : ''}`;
  const where = `${plural(commits, 'commit')} on ${branch}${dir ? `, in ${dir}` : ''}.`;
  const diff = `\`git diff ${shellQuote(`${onto}...${branch}`)}\``;
  return [
    {
      heading: `Not on ${onto} yet`,
      items: [ending?.message.includes(reason) ? where : `${where} ${reason}`],
      advice: ending?.fix?.includes(diff) ? undefined : `See ${diff}.`,
    },
  ];
}

function unverifiedWork(overview: Overview): Attention {
  const jobCommand = commandsFor(overview);
  const parts = [
    ...overview.phases.filter(isUnverified),
    { name: FINAL, ...(overview.finalProof && overview.finalVerdict) },
  ].filter(({ why }) => why);
  const name = nameOr('PHASE', parts, 'name');
  // Where later work broke a phase, taking that phase back would remove the good work.
  const isBrokenLater = parts.some((part) => 'proof' in part && part.proof?.stillPasses) || name === FINAL;
  const undone = isBrokenLater ? overview.hasMessageWork && MESSAGE_STEP : name !== MAIN && name;
  const others = [
    ![MAIN, FINAL].includes(name) && `, have it changed with ${jobCommand(`redo ${name}`, '--note "TEXT"')}`,
    undone &&
      `, or take ${isBrokenLater ? 'the work for your message' : 'it'} back with ${jobCommand('undo', `--phase ${undone}`)}`,
  ];
  return {
    kind: 'unverified',
    heading: 'Unverified',
    items: parts.map((part) => `${part.name === MAIN ? '' : `${part.name}: `}${part.why}.`),
    advice: [
      ...new Set(parts.flatMap(({ fix }) => fix ?? [])),
      `Accept it with ${jobCommand(`approve ${name}`)}${others.filter(Boolean).join('')}.`,
    ].join(' '),
  };
}

export function attentionFor(overview: Overview): Attention[] {
  const { phases, editsPutBack, questions, changedPlan, whereToLook } = overview;
  const jobCommand = commandsFor(overview);
  const unverified = unverifiedWork(overview);
  const kept = overview.pid
    ? []
    : overview.worktrees.filter(({ name, branch }) => name !== WHOLE_JOB || branch === overview.branch);
  const shelves = overview.shelves.map((shelf) => ({ ...shelf, commit: shelf.commit?.slice(0, 12) ?? '' }));
  const dropped = nameOr('PHASE', overview.droppedWork, 'name');
  const looked = nameOr('PHASE', whereToLook, 'phase');
  const canRedo =
    unverified.items.length === 0 && !overview.pid && whereToLook.some(({ phase }) => ![MAIN, FINAL].includes(phase));
  return filled([
    {
      kind: 'questions',
      heading: 'Questions',
      items: questions.map((question) => `#${question.number} ${describeQuestion(question)}`),
      advice: `Answer with ${jobCommand('answer "TEXT"', `--to ${nameOr('N', questions, 'number')}`)}.`,
    },
    {
      heading: 'Committed by the agent; take them out of the history before you push',
      items: exposedLines(overview.exposed),
      advice: '`git log --stat` shows the commits.',
    },
    unverified,
    {
      kind: 'dropped',
      heading: 'Unverified work of phases that the plan no longer has',
      items: overview.droppedWork.map(({ name, why }) => `${name}: ${why}.`),
      advice: `Accept it with ${jobCommand(`approve ${dropped}`)}, or take it back with ${jobCommand('undo', `--phase ${dropped}`)}.`,
    },
    {
      kind: 'where-to-look',
      heading: 'Where to look',
      items: whereToLook.map(pointerLine),
      advice: canRedo
        ? `Have it changed with ${jobCommand(`redo ${looked}`, '--note "TEXT"')}, or accept it with ${jobCommand(`approve ${looked}`)}.`
        : undefined,
    },
    ...unlandedWork(overview),
    {
      heading: 'Ticked, but struck out or marked as skipped',
      items: phases.flatMap(({ name, skippedTasks = [] }) => skippedTasks.map((task) => `${name}: ${task}`)),
    },
    {
      kind: 'changed-plan',
      heading: 'The plan has changed since the job was made',
      items: changedPlan ? [changedPlan] : [],
      advice: `Update the job with ${jobCommand('run', '--update')}.`,
    },
    {
      heading: 'Sealed files that were changed and put back',
      items: editsPutBack.map(
        ({ path, turn, savedAs }) =>
          `${path} (turn ${turn}; ${savedAs ? `the edit is saved as ${savedAs}` : 'it had been deleted'})`,
      ),
      advice: `If you made the edit, keep it with ${jobCommand('run', '--accept-edits')}`,
    },
    {
      kind: 'set-aside',
      heading: 'Tasks that were set aside',
      items: overview.setAside.map(({ task, fault }) => `${task}: ${fault}`),
      advice: `See ${jobCommand('logs')}.`,
    },
    {
      heading: 'Kept branches and their worktrees',
      items: kept.map(({ branch, dir }) => `${branch} in ${dir}`),
      advice: `See \`git log ..${nameOr('BRANCH', kept, 'branch')}\`.`,
    },
    {
      heading: 'Half-done work that was shelved',
      items: shelves.map(({ phase, files, commit }) => `${phase}: ${listSome(files)}, in the commit ${commit}`),
      advice: `See \`git show ${nameOr('COMMIT', shelves, 'commit')}\`.`,
    },
    { kind: 'warnings', heading: 'Warnings', items: overview.warnings },
    {
      kind: 'held-back',
      heading: 'Held back from the commits',
      items: heldBackLines(overview.heldBack),
      advice: 'See `git status`.',
    },
    {
      heading: 'For a person to check',
      items: overview.mergedInto ? [] : overview.manualChecks,
    },
  ]);
}

export const describeDecision = ({ phase, text }: Decision): string => (phase === MAIN ? text : `${phase}: ${text}`);

/** What a person should know, and need not act on. */
export function notesFor({ decisions, runnerCommits }: Overview): Attention[] {
  return filled([
    {
      heading: 'What the agent decided',
      items: decisions.map(describeDecision),
    },
    {
      heading: 'What ralphss committed for the agent',
      items: runnerCommits.map((commit) => `${commit.sha.slice(0, 7)}: ${filesLine(commit)}`),
    },
  ]);
}

/** Where the work of a job with a branch is, and how to merge it. */
export function whereWorkIs(overview: Overview): string[] {
  const { branch, baseBranch, mergedInto, pullRequest, pullRequestState, ending, status } = overview;
  if (mergedInto)
    return [`Merged into ${mergedInto}. ${commandsFor(overview)('clean')} removes the job and its branch.`];
  if (!branch) return [];
  if (pullRequest)
    return [
      `On the branch ${branch}`,
      `Pull request${pullRequestState ? ` (${pullRequestState})` : ''}: ${pullRequest}`,
    ];
  const isReady = status === 'done' && !ending?.isUnverified && baseBranch && baseBranch !== branch;
  const merge = `git switch ${shellQuote(baseBranch ?? '')} && git merge ${shellQuote(branch)}`;
  return [`On the branch ${branch}${isReady ? `. Merge it with \`${merge}\`.` : ''}`];
}

export function whatIsLeft({ phases, status, tasks }: Overview): string[] {
  if (phases.every(({ name }) => name === MAIN)) return tasks.open > 0 ? [plural(tasks.open, 'task')] : [];
  const left = phases
    .filter((phase) => !isFinished(phase))
    .flatMap(({ name, openTasks, tasksLeft }) => {
      const tasks =
        tasksLeft?.flatMap(({ number, text, aside }) =>
          aside === 'skipped' ? [] : `${text} (task ${number}${aside ? ', parked' : ''})`,
        ) ?? openTasks;
      return (tasks.length > 0 ? tasks : ['its proof']).map((task) => `${name}: ${task}`);
    });
  return left.length === 0 && status !== 'done' ? ['the final check'] : left;
}
