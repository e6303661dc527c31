import { FINAL, MAIN } from '../job/journal/events.js';
import { flawOf } from '../job/journal/proof.js';
import { isFinished, isUnverified, type Overview } from '../job/overview.js';
import { listSome, plural } from '../system/text.js';
import { exposedLines, filesLine, heldBackLines } from './held-back.js';

export interface Attention {
  heading: string;
  items: string[];
}

/** What a person should know or do, in the words that the summary and the report share. */
export function attentionFor(overview: Overview): Attention[] {
  const { phases, editsPutBack, userFiles } = overview;
  const edits = editsPutBack.map(
    ({ path, turn, savedAs }) =>
      `${path} (turn ${turn}; ${savedAs ? `the edit is saved as ${savedAs}` : 'it had been deleted'})`,
  );
  const sections: Attention[] = [
    {
      heading: 'Committed by the agent; take them out of the history before you push',
      items: exposedLines(overview.exposed),
    },
    {
      heading: 'Unverified',
      items: [...phases.filter(isUnverified), { name: FINAL, ...flawOf(overview.finalProof) }].flatMap(
        ({ name, why, fix }) => (why ? `${name === MAIN ? '' : `${name}: `}${why}${fix ? `. ${fix}` : ''}` : []),
      ),
    },
    {
      heading: 'Ticked, but struck out or marked as skipped',
      items: phases.flatMap(({ name, skippedTasks = [] }) => skippedTasks.map((task) => `${name}: ${task}`)),
    },
    { heading: 'Sealed files that were changed and restored (if you did that, run with --accept-edits)', items: edits },
    { heading: 'Tests were weakened', items: overview.weakenedTests },
    { heading: 'Tasks that were set aside', items: overview.setAside.map(({ task, fault }) => `${task}: ${fault}`) },
    { heading: "The last review's findings, which no review has seen fixed", items: overview.reviewFindings },
    {
      heading: 'Kept branches and their worktrees',
      items: overview.pid ? [] : overview.worktrees.map(({ branch, dir }) => `${branch} in ${dir}`),
    },
    { heading: 'Warnings', items: overview.warnings },
    { heading: 'Held back from the commits', items: heldBackLines(overview.heldBack) },
    {
      heading: 'What ralphss committed for the agent',
      items: overview.runnerCommits.map((commit) => `${commit.sha.slice(0, 7)}: ${filesLine(commit)}`),
    },
    {
      heading: 'Your uncommitted files, which the gates saw too',
      items: userFiles.length > 0 ? [listSome(userFiles, 20)] : [],
    },
    { heading: 'For a person to check', items: overview.manualChecks },
  ];
  return sections.filter(({ items }) => items.length > 0);
}

export function whatIsLeft({ phases, status, tasks }: Overview): string[] {
  if (phases.every(({ name }) => name === MAIN)) return tasks.open > 0 ? [plural(tasks.open, 'task')] : [];
  const left = phases
    .filter((phase) => !isFinished(phase))
    .flatMap(({ name, openTasks }) => {
      return openTasks.length > 0 ? openTasks.map((task) => `${name}: ${task}`) : `${name}: its gate`;
    });
  return left.length === 0 && status !== 'done' ? ['the final check'] : left;
}
