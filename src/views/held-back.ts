import type { Exposed, HeldBack } from '../job/journal/events.js';
import { listSome } from '../system/text.js';

const REASONS: Record<HeldBack['why'], string> = {
  secret: 'Likely secrets',
  conflict: 'With conflict markers',
  mixed: "With edits of yours and of the agent's",
  yours: 'Copies of uncommitted files of yours',
  inner: 'In a submodule or an inner repository',
  hidden: 'Hidden from git by assume-unchanged or skip-worktree',
  large: 'Over 10 MB',
  packages: 'Installed packages',
  'no-commit': 'Left to you by --no-commit',
  'by-product': 'By-products of a gate, a hook or a tool',
};

/** A line for each reason. */
export function heldBackLines({ files, count }: { files: readonly HeldBack[]; count: number }): string[] {
  const lines = Object.entries(REASONS).flatMap(([reason, words]) => {
    const paths = files.flatMap(({ path, why }) => (why === reason ? path : []));
    return paths.length > 0 ? `${words}: ${listSome(paths, reason === 'by-product' ? 8 : 50)}` : [];
  });
  return count > files.length ? [...lines, `and ${count - files.length} more files; \`git status\` lists them`] : lines;
}

const EXPOSED: Record<Exposed['why'], string> = {
  secret: 'a likely secret',
  key: 'a key or a password of yours',
  ignored: 'an ignored file of yours',
  yours: 'an uncommitted file of yours',
};

export const exposedLines = (files: readonly Exposed[]): string[] => [
  ...new Set(files.map(({ path, why }) => `${path} (${EXPOSED[why]})`)),
];

export const filesLine = ({ files, count }: { files: readonly string[]; count: number }): string =>
  `${files.join(', ')}${count > files.length ? ` and ${count - files.length} more` : ''}`;
