import type { Commit, CommitRequest, Refusal } from '../../system/git/repository.js';
import { clip, oneLine } from '../../system/text.js';
import type { Snapshot } from '../../system/workspace.js';
import type { Run } from '../run.js';

/** Whose each uncommitted file is: the agent's if it stands as a turn left it, else the user's. */
export function ownersOf(run: Run, { loose }: Snapshot): { agentFiles: string[]; userFiles: string[] } {
  const { state, workspace, seals } = run;
  // What a conflict leaves in our own worktree is neither's: the rebase commits it.
  const isConflict = state.rebases.get(workspace.top)?.stage === 'conflict';
  const paths = workspace.repository && !isConflict ? Object.keys(loose) : [];
  // Beside a running turn, what has changed since that began is its work.
  const beside = seals.factsIn(workspace.dir)?.userFiles;
  const isAgents = (path: string): boolean =>
    beside ? !beside.includes(path) : state.agentFiles[run.keyOf(path)] === loose[path];
  return { agentFiles: paths.filter(isAgents), userFiles: paths.filter((path) => !isAgents(path)) };
}

export interface CommitOutcome {
  commits: Commit[];
  refusal: Refusal;
  after: Snapshot;
}

export function commitMessage(tasks: readonly string[]): string {
  const [first = '', ...more] = tasks.map((task) => oneLine(task.replaceAll('**', '')));
  const subject = clip(first, 72);
  const body = more.length > 0 || subject !== first ? [first, ...more].map((task) => `- ${task}`).join('\n') : '';
  return `${subject}\n\n${body}`.trim();
}

export function commitLimits({ signal, settings }: Run): Pick<CommitRequest, 'signal' | 'timeoutMs'> {
  return { signal, timeoutMs: settings.gateTimeout };
}

/** The runner's own commit of files that the agent left. */
export async function commitFiles(
  run: Run,
  tree: Snapshot,
  files: readonly string[],
  message: string,
): Promise<CommitOutcome> {
  const { repository } = run.workspace;
  // A path that ends in a slash is a repository of its own.
  const paths = files.filter((path) => !path.endsWith('/'));
  if (!repository || paths.length === 0) return { commits: [], refusal: undefined, after: tree };
  const refusal = await repository.commit({ paths, message, ...commitLimits(run) });
  const after = await run.look();
  const commits = after.head === tree.head ? [] : (await repository.since(tree.head)).commits;
  return {
    commits,
    refusal: refusal && run.signal.aborted ? 'The run was stopped before the commit.' : refusal,
    after,
  };
}

/** Commits all that turns have left uncommitted, so that what a gate proves is what git holds. */
export async function commitLeftovers(run: Run, phase: string, message: string): Promise<Refusal> {
  const tree = await run.tree();
  const { commits, refusal } = await commitFiles(run, tree, ownersOf(run, tree).agentFiles, message);
  if (commits.length > 0) run.emit({ type: 'commit', phase, commits });
  return refusal;
}
