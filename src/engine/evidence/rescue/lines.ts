// Whether the lines that the user wrote are still in a file.

/** Ticking a box or a story in the user's list is the agent's job, and loses nothing. */
const linesOf = (bytes: Buffer): string[] =>
  bytes
    .toString('latin1')
    .replace(/\[[ xX]\]|"passes": ?\w+/g, '')
    .split(/\r?\n/)
    .filter((line) => line.trim() !== '');

export interface Versions {
  /** What the user began from. Empty for a file that git does not track. */
  base: Buffer;
  yours: Buffer;
  now: Buffer;
}

function addedLines({ base, yours }: Omit<Versions, 'now'>): string[] {
  const old = new Set(linesOf(base));
  return linesOf(yours).filter((line) => !old.has(line));
}

export function keepsYourLines(versions: Versions): boolean {
  const { base, yours, now } = versions;
  if (yours.includes(0) || now.includes(0)) return yours.equals(now);
  const present = new Set(linesOf(now));
  const added = addedLines(versions);
  if (added.length > 0) return added.every((line) => present.has(line));
  // The user only took lines out, or moved them. That holds if the agent has only put others in between.
  const [wanted, old] = [linesOf(yours), new Set(linesOf(base))];
  return (
    linesOf(now)
      .filter((line) => old.has(line))
      .join('\n') === wanted.join('\n')
  );
}

/** Not counting lines such as `}`, which any file has. */
export function hasAnyOfYourLines(versions: Versions): boolean {
  if (versions.yours.includes(0)) return versions.yours.equals(versions.now);
  const text = linesOf(versions.now).join('\n');
  return addedLines(versions).some((line) => /[\w\x80-\xff]{2}/.test(line) && text.includes(line.trim()));
}

/** An edit of a value leaves most of a file of settings as it was. */
export function keepsMostOfYourLines(versions: Versions): boolean {
  const present = new Set(linesOf(versions.now));
  const added = addedLines(versions).filter((line) => !line.startsWith('#'));
  return added.filter((line) => present.has(line)).length > added.length / 2;
}
