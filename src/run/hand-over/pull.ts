import { basename, join } from 'node:path';
import fs from 'fs-extra';
import { readGateScript } from '../../job/gate-script.js';
import type { Job, JobPlace } from '../../job/job.js';
import type { JobEvent } from '../../job/journal/events.js';
import { JobState } from '../../job/journal/state.js';
import { ignoreFile, JOB_FILE, journalFile, rootOfJobDir, turnOutputLog, turnPromptLog } from '../../job/layout.js';
import { loadJob, placeOf } from '../../job/load.js';
import { commandsInSettings } from '../../job/settings/commands.js';
import { templatesFor } from '../../job/templates.js';
import { runScript } from '../../scaffold/draft.js';
import { UserError } from '../../system/errors.js';
import { unlessMissing, writeAtomic } from '../../system/files.js';
import { idOf, updateRef } from '../../system/git/branches.js';
import { MODES } from '../../system/git/entries.js';
import { isAncestor } from '../../system/git/history.js';
import type { Listing, Remote } from '../../system/git/remote.js';
import { ancestors, isInside } from '../../system/paths.js';
import { withIdleJob } from '../changes/idle-job.js';
import { type Joined, joinBranches, joinFiles, joinJournals, staleProofs } from './join.js';
import {
  converted,
  eventsOf,
  filesToSend,
  type JobFile,
  jobRef,
  type PackedJob,
  Portable,
  readPackedJob,
  refKeyOf,
  shelvedRefs,
  syncedRef,
} from './packed-job.js';

export interface Pulled {
  job: Job;
  branch?: string;
  /** `joined` means that both this machine and the remote had new runs. */
  result: 'new' | 'updated' | 'joined' | 'unchanged';
  /** The `.theirs` files, which hold the remote's version where both machines changed the same lines. */
  conflicts: string[];
}

function chosenKey(remote: Remote, { refs }: Listing, wanted: string | undefined, isWhole: boolean): string {
  const keys = [...refs.keys()].flatMap((ref) => (ref.startsWith(jobRef('')) ? ref.slice(jobRef('').length) : []));
  const part = refKeyOf(basename(wanted ?? '')).toLowerCase();
  const tests = [
    (key: string) => key === part,
    (key: string) => key.slice(11) === part,
    (key: string) => !(isWhole && part) && key.includes(part),
  ];
  const found =
    tests.map((test) => keys.filter((key) => test(key.toLowerCase()))).find((some) => some.length > 0) ?? [];
  if (found.length === 1) return found[0] as string;
  if (keys.length === 0) throw new UserError(`${remote.name} has no job.`, 'Send one with `ralphss push`.');
  const listed = (found.length > 0 ? found : keys).map((key) => `\n  ${key}`).join('');
  const what = found.length > 0 ? 'several jobs' : `no job named "${wanted}". It has`;
  throw new UserError(`${remote.name} has ${what}:${listed}`, 'Name one of them.');
}

/**
 * Fetches a job and its branches from a remote, without running any hook or any command of the job. Unattended callers
 * set `isWholeName`, so that a deleted job is never confused with a job that has a similar name.
 */
export async function pullJob(remote: Remote, wanted?: string, { isWholeName = false } = {}): Promise<Pulled> {
  const { repository } = remote;
  const listing = await remote.list();
  const key = chosenKey(remote, listing, wanted, isWholeName);
  const commit = await remote.fetch(jobRef(key));
  const theirs = await readPackedJob(repository, commit);
  const { branch } = theirs;
  const dir = join(repository.top, theirs.dir);
  const nearest = ancestors(dir).find((path) => fs.existsSync(path)) ?? dir;
  if ((branch && branch === listing.defaultBranch) || !isInside(repository.top, fs.realpathSync(nearest)))
    throw new UserError(
      `The job ${key} would write outside its own folder or branch.`,
      'Push it again from where it was made.',
    );
  if (branch && listing.refs.has(`refs/heads/${branch}`)) {
    // A person, or a phase that has just landed, may have added commits to the branch.
    const tip = await remote.fetch(`refs/heads/${branch}`);
    if (!(await isAncestor(repository, tip, theirs.tips[branch] ?? tip))) theirs.tips[branch] = tip;
  }
  const root = rootOfJobDir(dir) as string;
  await remote.fetchLargeFiles(Object.values(theirs.tips));
  if ([...listing.refs.keys()].some((name) => name.startsWith(shelvedRefs(key))))
    await remote.fetch(`${shelvedRefs(key)}*`);
  // The job file is written last, so a first pull that was killed starts again from the beginning.
  const isNew = !fs.existsSync(join(dir, JOB_FILE));
  const outcome = isNew
    ? await takeIn(remote, key, { dir, root, name: basename(dir) }, theirs, [])
    : await withIdleJob(placeOf(dir, root), ({ job }) => takeIn(remote, key, job, theirs, eventsOf(dir)));
  await updateRef(repository, syncedRef(remote, key), commit);
  const job = loadJob(placeOf(dir, root));
  const script = runScript(job.title, job.kind);
  if (!fs.existsSync(join(dir, script.path)))
    writeAtomic(join(dir, script.path), templatesFor(root)(script.template, script.data), 0o755);
  return { job, branch, ...outcome, ...(isNew && { result: 'new' }) };
}

async function takeIn(
  remote: Remote,
  key: string,
  place: JobPlace,
  theirs: PackedJob,
  mine: JobEvent[],
): Promise<Pick<Pulled, 'result' | 'conflicts'>> {
  const { repository } = remote;
  const { dir, root, name } = place;
  const portable = new Portable(root);
  const events = portable.journalIn(theirs.journal);
  if (mine[0] && events[0] && mine[0].run !== events[0].run)
    throw new UserError(
      `The job ${name} here and the one on ${remote.name} are different jobs that only share a name. Nothing was changed.`,
      'To keep both, rename the folder of the local job.',
      3,
    );
  // If the local job was removed or made again since the last sync, the synced version is not a valid merge base.
  const synced =
    fs.existsSync(join(dir, JOB_FILE)) &&
    (mine.length > 0 || events.length === 0) &&
    (await idOf(repository, syncedRef(remote, key)));
  const base = synced ? await readPackedJob(repository, synced) : undefined;
  await joinBranches(remote, theirs, base?.tips ?? {});

  const own = filesToSend(dir, portable).files;
  // A local job that has never run has no ticks worth keeping.
  const earlier = base?.files ?? (mine.length === 0 ? unticked(own, theirs.files) : new Map());
  const versions = { base: earlier, mine: own, theirs: theirs.files };
  const changes = await joinFiles(versions);
  if (!fs.existsSync(ignoreFile(root))) writeAtomic(ignoreFile(root), templatesFor(root)('job/gitignore', {}));
  for (const [path, file] of [...changes].sort(([a], [b]) => Number(a === JOB_FILE) - Number(b === JOB_FILE))) {
    const bytes = file && converted(file.bytes, (text) => portable.incoming(text));
    if (bytes) writeAtomic(join(dir, path), bytes, file.mode === MODES.program ? 0o755 : 0o644);
    else fs.removeSync(join(dir, path));
  }
  const joined = joinJournals(mine, events);
  const stale = mine.length > 0 ? staleProofs(loadJob(place), joined, versions, changes) : [];
  if (joined.other.length + stale.length > 0) writeJournal(dir, { ...joined, events: [...joined.events, ...stale] });
  const result = joined.own.length > 0 ? 'joined' : 'updated';
  return {
    result: joined.other.length + changes.size === 0 ? 'unchanged' : result,
    conflicts: [...changes].flatMap(([path, file]) => (file && path.endsWith('.theirs') ? join(dir, path) : [])),
  };
}

/** Returns the local files that differ from the remote's files only by ticks. */
function unticked(own: PackedJob['files'], theirs: PackedJob['files']): Map<string, JobFile> {
  const plain = (file?: JobFile): string | undefined => file?.bytes.toString().replace(/\[.\]/g, '[ ]');
  return new Map([...own].filter(([path, file]) => plain(file) === plain(theirs.get(path))));
}

function writeJournal(dir: string, { events, renumbered }: Joined): void {
  for (const [from, to] of [...renumbered].reverse())
    for (const log of [turnPromptLog, turnOutputLog])
      unlessMissing(() => fs.renameSync(join(dir, log(from)), join(dir, log(to))));
  writeAtomic(journalFile(dir), events.map((event) => `${JSON.stringify(event)}\n`).join(''));
}

const PREAMBLE = /^(set -euo pipefail|cd "\$\{RALPHSS_WORKDIR:-\$\(dirname "\$0"\)[./]*\}")$/;

/** Lists every command that running or verifying a job would start, grouped by where the command is defined. */
export function commandsOf(job: Job): { where: string; commands: string[] }[] {
  const settings = [job.settings.values, JobState.read(job.dir).run?.flags ?? {}].flatMap(commandsInSettings);
  return [
    ...job.phases.map(({ name, gate }) => ({
      where: `The gate of ${name}`,
      commands: readGateScript(gate).code.filter((line) => !PREAMBLE.test(line)),
    })),
    { where: "The plan's checks", commands: job.checks },
    ...job.steps.map(({ name, when, command }) => ({
      where: `The step ${name}`,
      commands: [when ?? [], command ?? []].flat(),
    })),
    ...settings.map(({ key, commands }) => ({ where: `--${key}`, commands })),
  ].filter(({ commands }) => commands.length > 0);
}
