// Reads what has happened to a pull request: its state, its failing checks and its open review comments.
import { z } from 'zod';
import { parseJsonObject } from '../agents/json.js';
import type { PullRequest } from '../job/journal/events.js';
import { UserError } from '../system/errors.js';
import { clipStart, lastLines, printable } from '../system/text.js';
import type { Gh } from './gh.js';

export interface FailingCheck {
  name: string;
  /** What the check itself says. */
  summary: string;
  /** Of a job of GitHub Actions, which has a log. */
  jobId?: number;
}

export interface Request {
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
export const replyMark = (id: string): string => `<!-- ralphss reply to ${id} -->`;
const isReply = (body: string): boolean => /^<!-- ralphss reply to \S+ -->\s*$/m.test(body);

const PAGE = 'pageInfo { hasNextPage endCursor }';
const COMMENT = 'id url body author { login }';
const FAILED = ['FAILURE', 'TIMED_OUT', 'ERROR'];
const LOG_LINES = 80;

const pageOf = <Node extends z.ZodType>(node: Node): z.ZodType<Page<z.infer<Node>>> =>
  z.object({
    pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }),
    nodes: z.array(node),
  });

interface Page<Node> {
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
  nodes: Node[];
}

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
const lastCommit = z.object({
  commit: z.object({ statusCheckRollup: z.object({ contexts: pageOf(check) }).nullable() }),
});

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
    const shape = z.object({ id: z.string(), state: z.string(), isDraft: z.boolean(), headRefOid: z.string() });
    const { id, state, isDraft, headRefOid } = await this.read('id state isDraft headRefOid', shape);
    const ended = state === 'MERGED' ? 'merged' : state === 'CLOSED' ? 'closed' : undefined;
    return { id, url: this.url, head: headRefOid, state: ended ?? (isDraft ? 'draft' : 'open') };
  }

  /** Of the pull request's last commit. */
  async failingChecks(): Promise<FailingCheck[]> {
    const run = '... on CheckRun { name result: conclusion title summary databaseId checkSuite { app { slug } } }';
    const status = '... on StatusContext { name: context status: state summary: description }';
    const fields = `commits(last: 1) { nodes { commit { statusCheckRollup { contexts(first: 100, after: $after) { ${PAGE} nodes { ${run} ${status} } } } } } }`;
    const shape = z.object({ commits: z.object({ nodes: z.array(lastCommit) }) });
    const all = await this.pages(fields, shape, ({ commits }) => commits.nodes[0]?.commit.statusCheckRollup?.contexts);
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
    const { owner, name } = this.address;
    const { exitCode, stdout } = await this.gh([
      'api',
      '--hostname',
      this.host,
      `repos/${owner}/${name}/actions/jobs/${jobId}/logs`,
    ]);
    const log = exitCode === 0 ? printable(stdout).replace(/^\ufeff?\d{4}-\S+Z /gm, '') : '';
    const [untilError = log] = /^[\s\S]*##\[error\].*/.exec(log) ?? [];
    return clipStart(lastLines(untilError, LOG_LINES), 6000);
  }

  /** Unresolved threads and requests for changes, with only the words of people who can push to the repository. */
  async requests(): Promise<Request[]> {
    const access = 'authorCanPushToRepository';
    const threads = await this.pages(
      `reviewThreads(first: 50, after: $after) { ${PAGE} nodes { id isResolved path line comments(last: 100) { nodes { ${COMMENT} pullRequestReview { ${access} } } } } }`,
      z.object({ reviewThreads: pageOf(thread) }),
      ({ reviewThreads }) => reviewThreads,
    );
    const reviews = await this.pages(
      `latestOpinionatedReviews(first: 100, after: $after) { ${PAGE} nodes { ${COMMENT} state ${access} } }`,
      z.object({ latestOpinionatedReviews: pageOf(review) }),
      ({ latestOpinionatedReviews }) => latestOpinionatedReviews,
    );
    const requestOf = (said: z.infer<typeof comment>[], more?: Partial<Request>): Request[] => {
      const last = said.findLast(({ body }) => body.trim() && !isReply(body));
      const comments = said.map(({ author, body }) => ({ author: author?.login ?? 'someone', body }));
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

  /** The texts of the latest comments in that thread, or under the pull request itself. */
  async repliesIn(threadId: string | undefined): Promise<string[]> {
    const bodies = 'comments(last: 100) { nodes { body } }';
    const shape = z.object({ comments: z.object({ nodes: z.array(z.object({ body: z.string() })) }) });
    const query = `query($id: ID!) { node(id: $id) { ... on PullRequestReviewThread { ${bodies} } } }`;
    const { comments } = threadId
      ? (await this.ask(query, { id: threadId }, z.object({ node: shape }))).node
      : await this.read(bodies, shape);
    return comments.nodes.map(({ body }) => body);
  }

  async reply(threadId: string | undefined, body: string): Promise<void> {
    const call = threadId
      ? 'addPullRequestReviewThreadReply(input: { pullRequestReviewThreadId: $id, body: $body })'
      : 'addComment(input: { subjectId: $id, body: $body })';
    const id = threadId ?? (await this.state()).id;
    await this.ask(`mutation($id: ID!, $body: String!) { ${call} { clientMutationId } }`, { id, body }, z.unknown());
  }

  private async pages<Data, Node>(
    fields: string,
    shape: z.ZodType<Data>,
    pageIn: (data: Data) => Page<Node> | undefined,
  ): Promise<Node[]> {
    const nodes: Node[] = [];
    for (let after: string | null = null; ; ) {
      const page: Page<Node> | undefined = pageIn(await this.read(fields, shape, { after }));
      nodes.push(...(page?.nodes ?? []));
      if (!page?.pageInfo.hasNextPage) return nodes;
      after = page.pageInfo.endCursor;
    }
  }

  private async read<Data>(fields: string, shape: z.ZodType<Data>, cursor?: { after: string | null }): Promise<Data> {
    const variables = `$owner: String!, $name: String!, $number: Int!${cursor ? ', $after: String' : ''}`;
    const query = `query(${variables}) { repository(owner: $owner, name: $name) { pullRequest(number: $number) { ${fields} } } }`;
    const whole = z.object({ repository: z.object({ pullRequest: shape }) });
    return (await this.ask(query, { ...this.address, ...cursor }, whole)).repository.pullRequest;
  }

  /** The request goes in as JSON, so that no text in it is read as a flag, a file name or a placeholder of gh. */
  private async ask<Data>(query: string, variables: object, shape: z.ZodType<Data>): Promise<Data> {
    const args = ['api', 'graphql', '--hostname', this.host, '--input', '-'];
    const { exitCode, stdout, stderr, startError } = await this.gh(args, JSON.stringify({ query, variables }));
    const answer = shape.safeParse(exitCode === 0 ? parseJsonObject(stdout)?.data : undefined);
    if (exitCode === 0 && answer.success) return answer.data;
    const why = startError ?? (lastLines(stderr, 3) || 'Its answer was not what ralphss expects.');
    throw new UserError(`GitHub did not answer about ${this.url}: ${why}`, 'Run again later.', 3);
  }
}
