import { parseJsonObject, text } from '../agents/json.js';
import { UserError } from '../system/errors.js';
import { capture } from '../system/process/process.js';
import { lastLines, oneLine } from '../system/text.js';

const ISSUE = /^(?:https:\/\/([\w.-]+)\/([\w.-]+\/[\w.-]+)\/issues\/(\d+)\/?(?:[#?].*)?|(\w[\w.-]*\/[\w.-]+)#(\d+))$/;

/** A URL, or `owner/repo#12`. */
export const namesIssue = (word: string): boolean => ISSUE.test(word);

export async function readIssue(word: string, cwd: string): Promise<{ url: string; text: string }> {
  const [, host, repo, number, shortRepo = '', shortNumber = ''] = ISSUE.exec(word) ?? [];
  const repoName = host ? `${host}/${repo}` : shortRepo;
  const args = ['issue', 'view', number ?? shortNumber, '--repo', repoName, '--json', 'title,body,url'];
  const { exitCode, stdout, stderr, startError } = await capture({
    command: 'gh',
    args,
    cwd,
    env: { GH_PROMPT_DISABLED: '1' },
    timeoutMs: 60_000,
  });
  if (startError)
    throw new UserError(
      'Reading an issue needs the GitHub CLI, gh, which is not on PATH.',
      'Install it, and run `gh auth login`.',
      3,
    );
  const issue = exitCode === 0 ? parseJsonObject(stdout) : undefined;
  if (!issue)
    throw new UserError(
      `gh could not read ${word}: ${lastLines(stderr, 3)}`,
      'Check the address, and `gh auth status`.',
    );
  // GitHub hides HTML comments from the person who read the issue, so the agent must not see them either.
  const body = text(issue.body).replace(/<!--.*?(?:-->|$)/gs, '');
  return {
    url: namesIssue(text(issue.url)) ? text(issue.url) : word,
    text: `# ${oneLine(text(issue.title))}\n\n${body}\n`,
  };
}
