// Builds the diff of past turns for a person to read, including changes that were never committed.
import { join } from 'node:path';
import fs from 'fs-extra';
import type { JobPlace } from '../../job/job.js';
import type { TurnEnd, TurnStart } from '../../job/journal/events.js';
import { JournalReader } from '../../job/journal/journal.js';
import { privateDirsOf } from '../../job/private-dir.js';
import { isDirectory, readTextIfPresent } from '../../system/files.js';
import { type Entry, isBlob, isSame, MODES, patchOf } from '../../system/git/entries.js';
import { Git } from '../../system/git/git.js';
import { hasObject, showCommits } from '../../system/git/history.js';
import { Repository } from '../../system/git/repository.js';
import { storeGit } from '../../system/git/store.js';
import { allChanges, committedChanges, type FileChange } from './changes.js';
import { type Checkpoint, isWork } from './checkpoints/checkpoint.js';
import { loadCheckpoint } from './checkpoints/saved-form.js';

export interface PastTurn extends Pick<TurnEnd, 'turn' | 'phase' | 'commits'> {
  /** The first task that the turn ticked, or else the task that the turn was given. */
  task?: string;
  before?: string;
  after?: string;
}

/** Lists finished turns in order. If a plan update moved a turn's task, the turn is listed under the new phase. */
export function pastTurns(jobDir: string): PastTurn[] {
  const starts = new Map<number, TurnStart>();
  const turns: PastTurn[] = [];
  new JournalReader(
    jobDir,
    (event) => {
      if (event.type === 'turn-start') starts.set(event.turn, event);
      else if (event.type === 'turn-end') {
        const { turn, phase, commits, ticked, checkpoint } = event;
        const start = starts.get(turn);
        turns.push({
          turn,
          phase,
          commits,
          task: ticked[0] ?? start?.task,
          before: start?.checkpoint,
          after: checkpoint,
        });
      } else if (event.type === 'plan-updated')
        for (const past of turns)
          past.phase =
            event.moves.find(({ task, from }) => from === past.phase && task === past.task)?.to ?? past.phase;
    },
    { skipsChatter: true },
  ).read();
  return turns;
}

/** The repositories that hold the versions of a workspace's files. */
interface Sources {
  top: string;
  store: Git;
  repository?: Git;
}

export interface TurnsDiff {
  patch: string;
  /** The checkpoints are gone, or the turns are older than checkpoints, so only commits are shown. */
  isFromCommits: boolean;
}

/** Combines the changes of the turns, leaving out anything that changed between turns. */
export async function diffOfTurns(
  job: JobPlace,
  turns: readonly PastTurn[],
  flags: readonly string[],
): Promise<TurnsDiff> {
  const repository = Repository.around(job.root);
  const { store } = privateDirsOf(job, repository);
  const sources: Sources = { top: repository?.top ?? job.root, store: storeGit(store), repository };
  const changes = isDirectory(store) ? await combinedChanges(sources, turns) : undefined;
  if (changes) {
    // A checkpoint keeps the line endings on disk, while a commit has the line endings that git converted them to.
    const eol = repository && (await convertsLineEndings(repository)) ? ['--ignore-cr-at-eol'] : [];
    const patches = await Promise.all(changes.map((layer) => diffOf(sources, layer, [...flags, ...eol])));
    return { patch: patches.join(''), isFromCommits: false };
  }
  const shas = turns.flatMap(({ commits }) => commits.map(({ sha }) => sha)).filter((sha) => /^[0-9a-f]+$/.test(sha));
  return { patch: repository ? await showCommits(repository, shas, flags) : '', isFromCommits: true };
}

function diffOf({ top, store, repository }: Sources, changes: FileChange[], flags: readonly string[]): Promise<string> {
  const folders = new Set(
    changes.flatMap(({ inside }) => (inside && fs.existsSync(join(top, inside, '.git')) ? inside : [])),
  );
  // An inner repository is shown by its files if any changed, and otherwise by its commit.
  const shown = (path: string, entry: Entry | undefined): Entry | undefined =>
    (entry?.mode === MODES.repository && entry.id && !folders.has(path)) || isBlob(entry) ? entry : undefined;
  const versions = changes.map(({ path, from, to }) => ({ path, from: shown(path, from), to: shown(path, to) }));
  const inner = [...folders].map((inside) => new Git(join(top, inside)));
  return patchOf(store, repository ? [repository, ...inner] : inner, versions, flags);
}

async function convertsLineEndings(git: Git): Promise<boolean> {
  const attributes = readTextIfPresent(join(git.top, '.gitattributes')) ?? '';
  return /\s(text|eol=)/.test(attributes) || /true|input/.test(new Map(await git.config()).get('core.autocrlf') ?? '');
}

/** Returns layers of changes. A file that someone else edited between two turns continues in the next layer. */
async function combinedChanges(sources: Sources, turns: readonly PastTurn[]): Promise<FileChange[][] | undefined> {
  const combined = new Map<string, FileChange[]>();
  const knownHeads = new Set<string | undefined>();
  let after: Checkpoint | undefined;
  for (const turn of turns) {
    // A turn that could only read has no checkpoints.
    if (!turn.before && !turn.after && turn.commits.length === 0 && turns.some(({ before }) => before)) continue;
    const before = after?.id === turn.before ? after : await loadCheckpoint(sources.store, turn.before);
    after = await loadCheckpoint(sources.store, turn.after);
    if (!before || !after) return undefined;
    const { repository } = sources;
    for (const head of [before.head, after.head]) {
      if (head && !knownHeads.has(head) && !(repository && (await hasObject(repository, head)))) return undefined;
      knownHeads.add(head);
    }
    const committed = await committedChanges(sources, before, after);
    for (const change of allChanges(before, after, committed)) {
      const [old, file] = [before.files.get(change.path), after.files.get(change.path)];
      // An ignored file may hold a secret, and a file that was merely un-ignored has not changed.
      if (!isWork(old) || !isWork(file)) continue;
      const earlier = combined.get(change.path) ?? [];
      const last = earlier.at(-1);
      if (last && isSame(last.to, change.from)) last.to = change.to;
      else combined.set(change.path, [...earlier, change]);
    }
  }
  const layers: FileChange[][] = [];
  for (const changes of combined.values())
    for (const [index, change] of changes.filter(({ from, to }) => !isSame(from, to)).entries()) {
      layers[index] ??= [];
      layers[index].push(change);
    }
  return layers;
}
