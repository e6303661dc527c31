// Checks everything that leaves for secrets: commits, landings, pushes, pull requests, notifications and sent jobs.

import type { Exposed } from '../job/journal/events.js';
import { decodeBothWays } from '../system/encoding.js';
import { hasSecretName } from '../system/file-kinds.js';
import { type Change, containsAny, isBlob, readBlobs } from '../system/git/entries.js';
import type { Git } from '../system/git/git.js';
import { changesIn, type LoggedCommit, log, logFields } from '../system/git/history.js';
import { Repository } from '../system/git/repository.js';
import { secretFilesIn, valuesInEnvironment, valuesInFile } from './env-values.js';
import { shapedSecretsIn } from './patterns.js';

/** A file's text, or a commit's message, with the version that it replaces. */
export interface Revision {
  text: string;
  old?: string;
}

/** `own` is a key or a password of the user's. `shaped` only looks like one, and may be test data. */
export type SecretKind = 'own' | 'shaped';

const LARGEST_READ_BYTES = 10e6;
const FILES_AT_ONCE = 200;
const MOST_LISTED = 200;

export class Screen {
  private readonly values = new Set(valuesInEnvironment());
  private files: Promise<Set<string>> | undefined;

  /** `top` is the top of the user's checkout. */
  constructor(
    private readonly top: string,
    private readonly git: Git | undefined,
  ) {}

  static around(root: string): Screen {
    const repository = Repository.around(root);
    return new Screen(repository?.top ?? root, repository);
  }

  /** Reads the user's env files again, along with the files in `more`. Values that were removed stay known. */
  async learn(more: readonly string[] = []): Promise<string[]> {
    this.files ??= secretFilesIn(this.top, this.git).then((paths) => new Set(paths));
    const files = await this.files;
    for (const path of more) files.add(path);
    for (const value of [...files].flatMap(valuesInFile)) this.values.add(value);
    return [...this.values];
  }

  /** Returns the longest secrets first, so that no secret is blanked out only in part. */
  async secretsIn(text: string): Promise<string[]> {
    const own = (await this.learn()).filter((value) => text.includes(value));
    return [...own, ...(await shapedSecretsIn(text))].sort((a, b) => b.length - a.length);
  }

  /** Blanks out secrets in each string. Searching the JSON text instead would miss secrets that JSON escapes. */
  async blankOutStrings<Data>(data: Data): Promise<Data> {
    const strings: string[] = [];
    const json = JSON.stringify(data, (_, value: unknown) => {
      if (typeof value === 'string') strings.push(value);
      return value;
    });
    const secrets = await this.secretsIn(strings.join('\n'));
    const isCommitId = (text: string): boolean => /^[\da-f]{40,64}$/.test(text);
    return JSON.parse(json, (_, value: unknown) =>
      typeof value === 'string' && !isCommitId(value) ? blanked(value, secrets) : value,
    );
  }

  /** Says which kind of secret each revision adds. A value that is already in the commit `base` is not secret. */
  async addedBy(
    revisions: readonly Revision[],
    git: Git,
    base: string | undefined,
  ): Promise<(SecretKind | undefined)[]> {
    const all = revisions.map(({ text }) => text).join('\n');
    const own: string[] = [];
    for (const value of (await this.learn()).filter((one) => all.includes(one)))
      if (!base || !(await containsAny(git, base, value))) own.push(value);
    const shaped = await shapedSecretsIn(all);
    return revisions.map(({ text, old = '' }) => {
      const isAdded = (secret: string): boolean => text.split(secret).length > old.split(secret).length;
      return own.some(isAdded) ? 'own' : shaped.some(isAdded) ? 'shaped' : undefined;
    });
  }

  /**
   * Finds secrets in every commit of a range, including secrets that a later commit deleted. `known` lists files that
   * were recognised as the user's when they were committed, which git alone cannot tell.
   */
  async exposedIn(git: Git, range: readonly string[], known: readonly Exposed[]): Promise<Exposed[]> {
    const commits = await log(git, ...range);
    if (commits.length === 0) return [];
    const changes = changesIn(commits).filter(({ to }) => isBlob(to));
    const [ids, added] = [new Set(changes.map(({ to }) => to?.id)), changes.filter(({ from }) => !from)];
    const found = [
      ...added.filter(({ path }) => hasSecretName(path)).map((change) => exposed(change, 'shaped')),
      ...(await this.inContents(git, commits, changes)),
      ...known.filter(
        ({ id, path, why }) => ids.has(id) || (why === 'ignored' && added.some((change) => change.path === path)),
      ),
    ];
    return [...new Map(found.map((file) => [file.id + file.path, file])).values()].slice(0, MOST_LISTED);
  }

  private async inContents(git: Git, commits: readonly LoggedCommit[], changes: readonly Change[]): Promise<Exposed[]> {
    const base = commits[0]?.parents[0];
    const shas = commits.map(({ sha }) => `${sha}\n`).join('');
    const messages = (await logFields(git, '%H%B', ['--no-walk=unsorted', '--stdin'], shas)).map((record, at) => ({
      text: record.slice(commits[at]?.sha.length),
      change: { path: `the message of ${record.slice(0, 7)}` },
    }));
    const found: Exposed[] = [];
    for (let at = 0; at === 0 || at < changes.length; at += FILES_AT_ONCE) {
      const batch = changes.slice(at, at + FILES_AT_ONCE);
      const versions = batch.flatMap(({ from, to }) => [from, to].filter(isBlob).map(({ id }) => id));
      const blobs = await readBlobs(git, versions, LARGEST_READ_BYTES);
      const textOf = (entry: Change['to']): string => decodeBothWays(blobs.get(entry?.id ?? '') ?? Buffer.of());
      const revisions = [
        ...batch.map((change) => ({ change, text: textOf(change.to), old: textOf(change.from) })),
        ...(at === 0 ? messages : []),
      ];
      const kinds = await this.addedBy(revisions, git, base);
      found.push(...revisions.flatMap(({ change }, index) => (kinds[index] ? exposed(change, kinds[index]) : [])));
      for (const change of batch.filter(({ to }) => !blobs.has(to?.id ?? '')))
        if ((await this.hasOwnValue(git, change.to)) && !(await this.hasOwnValue(git, change.from)))
          found.push(exposed(change, 'own'));
    }
    return found;
  }

  /** For a file that is too large to read into memory, git searches for the user's keys. */
  private async hasOwnValue(git: Git, entry: Change['to']): Promise<boolean> {
    const values = (await this.learn()).join('\n');
    return isBlob(entry) && values !== '' && containsAny(git, entry.id, values);
  }
}

const exposed = ({ path, to }: Change, kind: SecretKind): Exposed => ({
  path,
  id: to?.id ?? '',
  why: kind === 'own' ? 'key' : 'secret',
});

const blanked = (text: string, secrets: readonly string[]): string =>
  secrets.reduce((rest, secret) => rest.replaceAll(secret, '[secret]'), text);
