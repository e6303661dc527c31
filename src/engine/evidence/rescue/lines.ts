// Whether the lines that the user wrote are still in a file.

const linesOf = (bytes: Buffer): string[] =>
  bytes
    .toString('latin1')
    .split(/\r?\n/)
    .filter((line) => line.trim() !== '');

const wordsOf = (text: string): string[] => text.match(/[\w\x80-\xff]+/g) ?? [];

/** Ticking a box or a story in the user's list is the agent's job, and loses nothing. */
const ticked = (line: string): string => line.replace(/\[[ X]\]/g, '[x]').replace(/("passes": ?)false/g, '$1true');

export interface Versions {
  /** What the user began from. Empty for a file that git does not track. */
  base: Buffer;
  yours: Buffer;
  now: Buffer;
}

export function addedLines({ base, yours }: Omit<Versions, 'now'>): string[] {
  const old = new Set(linesOf(base));
  return linesOf(yours).filter((line) => !old.has(line));
}

/** All of them, and in their order. */
export function keepsYourLines(versions: Versions): boolean {
  const { base, yours, now } = versions;
  if (yours.includes(0) || now.includes(0)) return yours.equals(now);
  const added = addedLines(versions);
  if (added.length > 0) {
    let found = 0;
    for (const line of linesOf(now))
      if (found < added.length && (line === added[found] || line === ticked(added[found] ?? ''))) found++;
    return found === added.length;
  }
  // The user only took lines out, or moved them. That holds if the agent has only put others in between.
  const old = new Set(linesOf(base));
  return (
    linesOf(now)
      .filter((line) => old.has(line))
      .join('\n') === linesOf(yours).join('\n')
  );
}

/** By their words, so that a formatter's quotes and line breaks do not make them the agent's. */
export function hasAnyOfYourLines(versions: Versions): boolean {
  if (versions.yours.includes(0)) return versions.yours.equals(versions.now);
  const text = wordsOf(versions.now.toString('latin1')).join(' ');
  return addedLines(versions)
    .map((line) => wordsOf(line).join(' '))
    .some((words) => words.length > 1 && text.includes(words));
}

/** An edit of a value leaves most of a file of settings as it was. */
export function keepsMostOfYourLines(versions: Versions): boolean {
  const present = new Set(linesOf(versions.now));
  const added = addedLines(versions).filter((line) => !line.startsWith('#'));
  return added.filter((line) => present.has(line)).length > added.length / 2;
}
