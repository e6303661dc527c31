import { FINAL, MAIN } from '../job/journal/events.js';
import { WHOLE_JOB } from '../job/layout.js';
import { isFinished, isUnverified, type Overview } from '../job/overview.js';
import { describeQuestion } from '../job/questions.js';
import { shellQuote } from '../system/process/shell.js';
import { listSome, plural } from '../system/text.js';
import { exposedLines, filesLine, heldBackLines } from './held-back.js';

export interface Attention {
  heading: string;
  items: string[];
}

const filled = (sections: Attention[]): Attention[] => sections.filter(({ items }) => items.length > 0);

/** A command of ours for that job, as it stands in a sentence. */
export const commandFor = ({ name }: Pick<Overview, 'name'>, command: string, flags = ''): string =>
  `\`ralphss ${command} ${shellQuote(name)}${flags && ` ${flags}`}\``;

function whereWorkWaits(
  { worktrees, ending }: Overview,
  { commits, branch, onto, why }: NonNullable<Overview['unlanded']>,
): string {
  const dir = worktrees.find((worktree) => worktree.branch === branch)?.dir;
  const reason = !why
    ? `Work lands when it is verified or approved.${dir ? ' To change it yourself, commit there.' : ''} `
    : ending?.message.includes(why)
      ? ''
      : `${why} `;
  return `${plural(commits, 'commit')} on ${branch}${dir ? `, in ${dir}` : ''}. ${reason}See \`git diff ${shellQuote(`${onto}...${branch}`)}\`.`;
}

/** What needs a person, each with the command that acts on it, in the words that every view shares. */
export function attentionFor(overview: Overview): Attention[] {
  const { phases, editsPutBack, questions, changedPlan, shelves, unlanded } = overview;
  const own = (command: string, flags?: string): string => commandFor(overview, command, flags);
  const diffOf = (item: string): string => {
    const phase = phases.find(({ name }) => item.startsWith(`${name}: `))?.name;
    return `${item} See ${own('diff', phase && `--phase ${shellQuote(phase)}`)}.`;
  };
  const unverified = [
    ...phases.filter(isUnverified),
    { name: FINAL, ...(overview.finalProof && overview.finalVerdict) },
  ].flatMap(({ name, why, fix }) => {
    if (!why) return [];
    if (name === MAIN) return `${diffOf(`${why}. ${fix ?? ''}`.trim())} Accept it with ${own(`approve ${MAIN}`)}.`;
    const undo = phases.find((phase) => phase.name === name)?.commits.length
      ? `, or take it back with ${own('undo', `--phase ${shellQuote(name)} --note "WHY"`)}`
      : '';
    return `${name}: ${why}. ${fix ? `${fix} ` : ''}Accept it with ${own(`approve ${shellQuote(name)}`)}${undo}.`;
  });
  const edits = editsPutBack.map(
    ({ path, turn, savedAs }) =>
      `${path} (turn ${turn}; ${savedAs ? `the edit is saved as ${savedAs}` : 'it had been deleted'}). If that was you: ${own('run', '--accept-edits')}`,
  );
  return filled([
    {
      heading: 'Questions',
      items: questions.map(
        (question) =>
          `#${question.number} ${describeQuestion(question)} ${own('answer "TEXT"', `--to ${question.number}`)}`,
      ),
    },
    {
      heading: 'Committed by the agent; take them out of the history before you push',
      items: exposedLines(overview.exposed).map((line) => `${line}. \`git log --stat\` shows the commits.`),
    },
    { heading: 'Unverified', items: unverified },
    {
      heading: `Not on ${unlanded?.onto} yet`,
      items: unlanded && !overview.pid ? [whereWorkWaits(overview, unlanded)] : [],
    },
    {
      heading: 'Ticked, but struck out or marked as skipped',
      items: phases.flatMap(({ name, skippedTasks = [] }) => skippedTasks.map((task) => diffOf(`${name}: ${task}.`))),
    },
    {
      heading: 'The plan has changed since the job was made',
      items: changedPlan ? [`${changedPlan}. Bring the job in line with ${own('run', '--update')}.`] : [],
    },
    { heading: 'Sealed files that were changed and restored', items: edits },
    {
      heading: 'Tasks that were set aside',
      items: overview.setAside.map(({ task, fault }) => `${task}: ${fault} See ${own('logs')}.`),
    },
    {
      heading: 'Kept branches and their worktrees',
      items: overview.pid
        ? []
        : overview.worktrees
            .filter(({ name, branch }) => name !== WHOLE_JOB || branch === overview.branch)
            .map(({ branch, dir }) => `${branch} in ${dir}. See \`git log ${shellQuote(`..${branch}`)}\`.`),
    },
    {
      heading: 'Half-done work that was set aside',
      items: shelves.map(
        ({ phase, files, commit = '' }) => `${phase}: ${listSome(files)}. See \`git show ${commit.slice(0, 12)}\`.`,
      ),
    },
    {
      heading: 'Warnings',
      items: overview.warnings.map((warning) =>
        /`(git|ralphss) /.test(warning) ? warning : `${warning} See ${own('logs')}.`,
      ),
    },
    {
      heading: 'Held back from the commits',
      items: heldBackLines(overview.heldBack).map((line) => `${line}. See \`git status\`.`),
    },
    { heading: 'For a person to check', items: overview.manualChecks },
  ]);
}

/** What a person should know, and need not act on. */
export function notesFor({ decisions, runnerCommits, reviewFindings }: Overview): Attention[] {
  return filled([
    { heading: "The reviewer's notes", items: reviewFindings },
    {
      heading: 'What the agent decided',
      items: decisions.map(({ phase, text }) => (phase === MAIN ? text : `${phase}: ${text}`)),
    },
    {
      heading: 'What ralphss committed for the agent',
      items: runnerCommits.map((commit) => `${commit.sha.slice(0, 7)}: ${filesLine(commit)}`),
    },
  ]);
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
      return (tasks.length > 0 ? tasks : ['its gate']).map((task) => `${name}: ${task}`);
    });
  return left.length === 0 && status !== 'done' ? ['the final check'] : left;
}
