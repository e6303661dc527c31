// Talks to GitHub through its CLI, and reads what has happened to a pull request.

import { z } from 'zod';
import { parseJsonObject } from '../agents/json.js';
import type { Feedback, PullRequest } from '../job/journal/events.js';
import { UserError } from '../system/errors.js';
import { type Captured, capture } from '../system/process/process.js';
import { clipStart, lastLines, printable } from '../system/text.js';

export type Gh = (args: string[], input?: string) => Promise<Captured>;

/** The GitHub CLI, which must never wait for an answer. */
export function ghIn(cwd: string, login: Record<string, string> = {}, timeoutMs = 120_000): Gh {
  const env = { GH_PROMPT_DISABLED: '1', NO_COLOR: '1', ...login };
  return (args, input) => capture({ command: 'gh', args, cwd, input, env, timeoutMs });
}

export interface FailingCheck {
  name: string;
  /** What the check itself says. */
  summary: string;
  /** Of a job of GitHub Actions, which has a log. */
  jobId?: number;
}

export interface ReviewRequest {
  /** Of its last comment, so that a new comment makes a new task. */
  id: string;
  url: string;
  /** Missing for the text of a review that asks for changes. */
  thread?: string;
  /** As in `src/a.ts:12`. */
  place?: string;
  comments: { author: string; body: string }[];
}

/** Ends each reply of ours, so that a reply is neither sent twice nor taken for a request. */
const replyMark = (id: string): string => `<!-- ralphss reply to ${id} -->`;
const isReply = (body: string): boolean => /^<!-- ralphss reply to \S+ -->\s*$/m.test(body);

const COMMENT = 'id url body author { login }';
const CAN_PUSH = 'authorCanPushToRepository';
const FAILED = ['FAILURE', 'TIMED_OUT', 'ERROR'];
const LOG_LINES = 80;

// A deleted account has no author.
const comment = z.object({
  id: z.string(),
  url: z.string(),
  body: z.string(),
  author: z.object({ login: z.string() }).nullable(),
});
const pushAccess = z.object({ authorCanPushToRepository: z.boolean() });
const thread = z.object({
  id: z.string(),
  isResolved: z.boolean(),
  path: z.string(),
  line: z.number().nullable(),
  comments: z.object({ nodes: z.array(comment.extend({ pullRequestReview: pushAccess.nullable() })) }),
});
const review = comment.extend({ ...pushAccess.shape, state: z.string() });
const words = z.string().nullish();
const check = z.object({
  name: z.string(),
  result: words,
  status: words,
  title: words,
  summary: words,
  databaseId: z.number().nullish(),
  checkSuite: z.object({ app: z.object({ slug: z.string() }).nullable() }).optional(),
});
const standing = z.object({ id: z.string(), state: z.string(), isDraft: z.boolean(), headRefOid: z.string() });

/** A list in the form that `gh api --paginate` follows to its end. */
const paged = (list: string, fields: string): string =>
  `${list}(first: 50, after: $endCursor) { pageInfo { hasNextPage endCursor } nodes { ${fields} } }`;

/** Each method fails with a `UserError` if GitHub does not answer. */
export class PullRequestApi {
  private readonly host: string;
  private readonly address: { owner: string; name: string; number: number };

  constructor(
    private readonly gh: Gh,
    readonly url: string,
  ) {
    const { hostname, pathname } = new URL(url);
    const [, owner = '', name = '', , number] = pathname.split('/');
    [this.host, this.address] = [hostname, { owner, name, number: Number(number) }];
  }

  async state(): Promise<PullRequest & { id: string; head: string }> {
    const [{ id, state, isDraft, headRefOid }] = await this.read(
      'id state isDraft headRefOid',
      '',
      z.tuple([standing]),
    );
    const ended = state === 'MERGED' ? 'merged' : state === 'CLOSED' ? 'closed' : undefined;
    return { id, url: this.url, head: headRefOid, state: ended ?? (isDraft ? 'draft' : 'open') };
  }

  /** Of the pull request's last commit. */
  async failingChecks(): Promise<FailingCheck[]> {
    const run = '... on CheckRun { name result: conclusion title summary databaseId checkSuite { app { slug } } }';
    const status = '... on StatusContext { name: context status: state summary: description }';
    const fields = `commits(last: 1) { nodes { commit { statusCheckRollup { ${paged('contexts', `${run} ${status}`)} } } } }`;
    const all = await this.read(fields, '.commits.nodes[].commit.statusCheckRollup.contexts.nodes[]?', z.array(check));
    return all
      .filter(({ result, status }) => FAILED.includes(result ?? status ?? ''))
      .map(({ name, title, summary, databaseId, checkSuite }) => ({
        name,
        summary: [title, summary].filter(Boolean).join('\n'),
        jobId: (checkSuite?.app?.slug === 'github-actions' && databaseId) || undefined,
      }));
  }

  /** The lines before the job's last error. GitHub keeps a log only for a time, so there may be none. */
  async logOf(jobId: number): Promise<string> {
    const path = `repos/${this.address.owner}/${this.address.name}/actions/jobs/${jobId}/logs`;
    const { exitCode, stdout } = await this.gh(['api', '--hostname', this.host, path]);
    const log = exitCode === 0 ? printable(stdout).replace(/^\ufeff?\d{4}-\S+Z /gm, '') : '';
    const [untilError = log] = /^[\s\S]*##\[error\].*/.exec(log) ?? [];
    return clipStart(lastLines(untilError, LOG_LINES), 6000);
  }

  /** Unresolved threads and requests for changes, with only the words of people who can push to the repository. */
  async requests(): Promise<ReviewRequest[]> {
    const said = `comments(last: 100) { nodes { ${COMMENT} pullRequestReview { ${CAN_PUSH} } } }`;
    const threads = await this.list('reviewThreads', `id isResolved path line ${said}`, thread);
    const reviews = await this.list('latestOpinionatedReviews', `${COMMENT} state ${CAN_PUSH}`, review);
    const requestOf = (all: z.infer<typeof comment>[], more?: Partial<ReviewRequest>): ReviewRequest[] => {
      const last = all.findLast(({ body }) => body.trim() && !isReply(body));
      const comments = all.map(({ author, body }) => ({ author: author?.login ?? 'someone', body }));
      return last ? [{ id: last.id, url: last.url, comments, ...more }] : [];
    };
    return [
      ...threads.flatMap(({ id, isResolved, path, line, comments }) =>
        requestOf(
          comments.nodes.filter(({ pullRequestReview }) => !isResolved && pullRequestReview?.authorCanPushToRepository),
          { thread: id, place: line ? `${path}:${line}` : path },
        ),
      ),
      ...reviews.flatMap((one) =>
        requestOf(one.state === 'CHANGES_REQUESTED' && one.authorCanPushToRepository ? [one] : []),
      ),
    ];
  }

  /** Replies in that thread, or under the pull request itself. A reply that a killed run has sent is not sent again. */
  async replyOnce({ id: commentId, thread }: Feedback, text: string): Promise<void> {
    const bodies = 'comments(last: 100) { nodes { body } }';
    const shape = z.array(z.object({ body: z.string() }));
    const inThread = `query($id: ID!) { node(id: $id) { ... on PullRequestReviewThread { ${bodies} } } }`;
    const earlier = thread
      ? await this.ask(inThread, { id: thread }, '.node.comments.nodes[]', shape)
      : await this.read(bodies, '.comments.nodes[]', shape);
    if (earlier.some(({ body }) => body.includes(replyMark(commentId)))) return;
    const call = thread
      ? 'addPullRequestReviewThreadReply(input: { pullRequestReviewThreadId: $id, body: $body })'
      : 'addComment(input: { subjectId: $id, body: $body })';
    const variables = { id: thread ?? (await this.state()).id, body: `${text}\n\n${replyMark(commentId)}` };
    await this.ask(`mutation($id: ID!, $body: String!) { ${call} { clientMutationId } }`, variables, '', z.unknown());
  }

  private list<Node>(name: string, fields: string, node: z.ZodType<Node>): Promise<Node[]> {
    return this.read(paged(name, fields), `.${name}.nodes[]`, z.array(node));
  }

  private read<Data>(fields: string, path: string, shape: z.ZodType<Data>): Promise<Data> {
    const { owner, name, number } = this.address;
    const variables = `$owner: String!, $name: String!${fields.includes('$endCursor') ? ', $endCursor: String' : ''}`;
    const query = `query(${variables}) { repository(owner: $owner, name: $name) { pullRequest(number: ${number}) { ${fields} } } }`;
    return this.ask(query, { owner, name }, `.repository.pullRequest${path}`, shape);
  }

  /** Resolves to the list of all that the jq `path` picks from the answer's pages. gh takes a raw field literally. */
  private async ask<Data>(query: string, variables: object, path: string, shape: z.ZodType<Data>): Promise<Data> {
    const fields = Object.entries({ query, ...variables }).map(([name, value]) => `--raw-field=${name}=${value}`);
    const args = ['api', 'graphql', '--hostname', this.host, '--paginate', `--jq=.data${path}`, ...fields];
    const { exitCode, stdout, stderr, startError } = await this.gh(args);
    const answer = shape.safeParse(stdout.split('\n').filter(Boolean).map(parseJsonObject));
    if (exitCode === 0 && answer.success) return answer.data;
    const why = startError ?? (lastLines(stderr, 3) || 'Its answer was not what ralphss expects.');
    throw new UserError(`GitHub did not answer about ${this.url}: ${why}`, 'Run again later.', 3);
  }
}
