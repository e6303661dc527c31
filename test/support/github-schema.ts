// Answers ralphss's own GraphQL through GitHub's published schema, so that a wrong field or argument fails.
import { createRequire } from 'node:module';
import { schema as published } from '@octokit/graphql-schema';

// The test runner would load a second copy of the library, as a module.
const { buildClientSchema, graphql } = createRequire(import.meta.url)('graphql');
const loaded = {};

/** One node a page, so that every list needs paging. */
const paged =
  (nodes) =>
  ({ after }) => {
    const at = Number(after ?? 0);
    return {
      nodes: nodes.slice(at, at + 1),
      pageInfo: { hasNextPage: at + 1 < nodes.length, endCursor: String(at + 1) },
    };
  };

export const comment = (id, body, canPush = true) => ({
  id,
  body,
  url: `http://github.localhost/o/r/pull/7#${id}`,
  author: { __typename: 'User', login: canPush ? 'owner' : 'stranger' },
  authorCanPushToRepository: canPush,
  pullRequestReview: { authorCanPushToRepository: canPush },
});

export const thread = (id, nodes, isResolved = false) => ({
  __typename: 'PullRequestReviewThread',
  id,
  isResolved,
  path: 'a',
  line: 1,
  comments: { nodes },
});

export function answerBySchema(project, pulls, { query, variables }) {
  loaded.schema ??= buildClientSchema(published.json.data ?? published.json);
  const threadOf = (id) => pulls.flatMap(({ threads = [] }) => threads).find((one) => one.id === id);
  const pullRequest = ({ number }) => {
    const pull = pulls.find((one) => one.number === number);
    const headRefOid = pull.headRefOid ?? project.git('-C', project.remote, 'rev-parse', pull.headRefName);
    const contexts = paged(pull.checks.filter(({ on = headRefOid }) => on === headRefOid));
    return {
      ...pull,
      headRefOid,
      commits: { nodes: [{ commit: { statusCheckRollup: { contexts } } }] },
      reviewThreads: paged(pull.threads),
      latestOpinionatedReviews: paged(pull.opinions),
      comments: { nodes: pull.said },
    };
  };
  const add = async (comments, { body }) => {
    comments.push(comment(`reply-${comments.length}`, body));
    await project.onReply?.();
    return {};
  };
  const rootValue = {
    repository: { pullRequest },
    node: ({ id }) => threadOf(id),
    addPullRequestReviewThreadReply: ({ input }) =>
      add(threadOf(input.pullRequestReviewThreadId).comments.nodes, input),
    addComment: ({ input }) => add(pulls.find(({ id }) => id === input.subjectId).said, input),
  };
  return graphql({ schema: loaded.schema, source: query, rootValue, variableValues: variables });
}
