import { Git } from './git.js';

const GIT_SET_UP = [
  ['init', '--quiet'],
  ['config', 'user.name', 'ralphss'],
  ['config', 'user.email', 'ralphss@example.com'],
  // The user's signing key and hooks must not apply to a scratch repository.
  ['config', 'commit.gpgsign', 'false'],
  ['config', 'core.hooksPath', '.git/hooks'],
  ['add', '.'],
  ['commit', '--quiet', '-m', 'Start the project'],
];

/** Makes a folder a repository, with its files as the first commit. */
export async function startScratchRepository(dir: string): Promise<Git> {
  const git = new Git(dir);
  for (const args of GIT_SET_UP) await git.perform(args);
  return git;
}
