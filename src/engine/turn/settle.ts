import { join } from 'node:path';
import type { TurnEnd } from '../../job/journal/events.js';
import type { History } from '../../system/git/repository.js';
import { displayPath } from '../../system/paths.js';
import { listSome } from '../../system/text.js';
import type { Snapshot } from '../../system/workspace.js';
import { hasSwitched, reportSwitch } from '../evidence/own-branch.js';
import { commitFiles, commitLimits, commitMessage } from '../evidence/ownership.js';
import { committedDespiteSeal, reviewChecklists } from '../evidence/restore.js';
import { accountForUserFiles } from '../evidence/user-files.js';
import type { Run, TurnSeal } from '../run.js';

export type Evidence = Pick<
  TurnEnd,
  'ticked' | 'commits' | 'changed' | 'uncommitted' | 'putBack' | 'restoredTasks' | 'commitRefusal' | 'dropped'
>;

export const NO_EVIDENCE: Evidence = {
  ticked: [],
  commits: [],
  changed: 0,
  uncommitted: {},
  putBack: [],
  restoredTasks: [],
};

/**
 * Finds out what a turn really did, and commits a ticked task that the agent did not. Safe to repeat, which is how
 * a turn is settled after a crash. `putBack` are the sealed files that have just been restored on disk.
 */
export async function settle(run: Run, seal: TurnSeal, putBack: readonly string[]): Promise<Evidence> {
  const { facts } = seal.manifest;
  const { workspace } = run;
  const { before } = facts;
  const { ticked, restoredTasks } = reviewChecklists(run, seal);
  let after = await run.look();
  let history = await historyOf(run, seal, after);
  const agentCommitted = history.paths.length > 0;

  const forbidden = committedDespiteSeal(run, seal, history.paths, putBack);
  if (forbidden.length > 0) {
    const message = run.render('commit/restore', { paths: forbidden });
    const refusal = await workspace.repository?.commitAsIn(before.head, {
      paths: forbidden,
      message,
      ...commitLimits(run),
    });
    if (refusal) run.recorder.report(`The protected files are restored, but git refused to commit that:\n${refusal}`);
    after = await run.look();
    history = await historyOf(run, seal, after);
  }
  await accountForUserFiles(
    run,
    seal,
    after,
    history.paths.filter((path) => !forbidden.includes(path)),
  );

  reportDropped(run, history);
  reportSwitch(run, before, after);

  const changed = new Set([...workspace.changedBetween(before, after), ...history.paths]);
  for (const path of forbidden) changed.delete(path);
  const usersOwn = new Set(facts.userFiles);
  const agentsIn = ({ loose }: Snapshot): string[] =>
    workspace.repository ? Object.keys(loose).filter((path) => !usersOwn.has(path)) : [];
  const owed = ticked.length > 0 && !agentCommitted ? agentsIn(after) : [];
  const own = await commitFiles(run, after, owed, commitMessage(ticked));

  const left = agentsIn(own.after).filter((path) => run.state.agentFiles[run.keyOf(path)] !== own.after.loose[path]);
  const sealed = new Set([...putBack, ...forbidden.map((path) => join(workspace.top, path))]);
  return {
    ticked,
    restoredTasks,
    commits: [...history.commits, ...own.commits],
    dropped: history.dropped.map(({ sha }) => sha),
    changed: changed.size,
    uncommitted: Object.fromEntries(left.map((path) => [run.keyOf(path), own.after.loose[path] as string])),
    putBack: [...sealed].map((path) => displayPath(run.job.root, path)),
    commitRefusal: own.refusal,
  };
}

async function historyOf(run: Run, { manifest }: TurnSeal, after: Snapshot): Promise<History> {
  const { repository } = run.workspace;
  const { before } = manifest.facts;
  const isElsewhere = hasSwitched(run, before, after);
  if (!repository || (after.head === before.head && !isElsewhere)) return { commits: [], paths: [], dropped: [] };
  const began = Date.parse(run.state.openTurns.get(manifest.turn)?.time ?? '');
  const history =
    isElsewhere && before.head
      ? await repository.sinceSwitch(before.head, before.branch, began)
      : await repository.since(before.head);
  return { ...history, paths: run.workspace.work(history.paths) };
}

function reportDropped(run: Run, { commits, dropped }: History): void {
  // An amend or a rebase keeps the subject.
  const lost = dropped.filter(({ subject }) => !commits.some((commit) => commit.subject === subject));
  const names = lost.map(({ sha, subject }) => `${sha.slice(0, 7)} (${subject})`);
  if (lost.length > 0)
    run.recorder.report(
      `The agent took commits off the branch: ${listSome(names)}. Git still has them under those ids.`,
    );
}
