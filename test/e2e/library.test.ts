import { simulateReadableStream, tool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { RalphLoopAgent } from '../../dist/ai/index.js';
import { costIs, iterationCountIs, outputTokenCountIs, runLoop, tokenCountIs } from '../../dist/index.js';
import { queueMessage } from '../../dist/job/control/inbox.js';
import { Project } from '../support/project.ts';

function scripted(reply) {
  const prompts = [];
  return { prompts, name: 'own', run: async (call) => reply(prompts.push(call.prompt), call) };
}
const never = () => ({ complete: false, reason: 'NOT-YET' });
const loop = (options) =>
  runLoop({ prompt: 'Work', cwd: new Project().dir, settings: { 'retry-delay': '1ms' }, ...options });

test('the reason for a no reaches the next prompt, and a thrown turn is retried without being judged', async () => {
  const agent = scripted((call) =>
    call === 2 ? Promise.reject(new Error('oops')) : { text: `try ${call}`, usage: { outputTokens: 5 } },
  );
  const verifyCompletion = ({ iteration, allResults }) => ({
    complete: iteration === 2,
    reason: `bad ${allResults[0].text}`,
  });
  expect(await loop({ agent, verifyCompletion })).toMatchObject({
    reason: 'done',
    verified: true,
    iterations: 2,
    text: 'try 3',
    usage: { outputTokens: 10 },
  });
  expect(agent.prompts.map((prompt) => prompt.includes('bad try 1'))).toEqual([false, true, true]);
});

test.for([
  ['iterations', iterationCountIs(7), 'cap', 7],
  ['the first of several', [iterationCountIs(9), tokenCountIs(30), outputTokenCountIs(100)], 'budget', 2],
  ['cost', costIs(0.3), 'budget', 3],
])('it stops on %s', async ([, stopWhen, reason, iterations]) => {
  const agent = scripted(() => ({ text: '', usage: { inputTokens: 10, outputTokens: 5, cost: 0.1 } }));
  expect(await loop({ agent, stopWhen, verifyCompletion: never })).toMatchObject({
    reason,
    iterations,
    verified: false,
  });
});

test("an unknown cost stops it, an abort needs no help from the agent, and a judge's error is the caller's", async () => {
  const agent = scripted(() => ({ text: 'EXIT_SIGNAL: true' }));
  expect(await loop({ agent })).toMatchObject({ reason: 'done', verified: false });
  expect(await loop({ agent, stopWhen: costIs(5), verifyCompletion: never })).toMatchObject({
    reason: 'budget',
    iterations: 1,
  });
  await expect(loop({ agent, verifyCompletion: () => Promise.reject(new Error('mine')) })).rejects.toThrow('mine');
  const controller = new AbortController();
  const deaf = scripted(() => new Promise(() => controller.abort()));
  expect(await loop({ agent: deaf, signal: controller.signal })).toMatchObject({ reason: 'stopped', iterations: 0 });
});

test("a message goes to the caller's own agent, and one failed turn does not make the cost unknown", async () => {
  const agent = scripted((call, { env }) => {
    if (call === 1) throw new Error('oops');
    if (call === 2) queueMessage(env.RALPHSS_JOB_DIR, 'use tabs');
    return { text: '', usage: { outputTokens: 1, cachedTokens: undefined, cost: 1 } };
  });
  const outcome = await loop({ agent, stopWhen: [costIs(3), tokenCountIs(99)], verifyCompletion: never });
  expect(outcome).toMatchObject({ reason: 'budget', iterations: 2, fix: undefined });
  expect(agent.prompts.map((prompt) => prompt.split(/\s/)[0])).toEqual(['LOOP', 'LOOP', 'MESSAGE', 'LOOP']);
});

const usage = { inputTokens: { total: 10 }, outputTokens: { total: 5 } };
const stop = { unified: 'stop' };
function modelOf(reply) {
  let calls = 0;
  return new MockLanguageModelV3({
    doGenerate: async ({ prompt }) => ({
      content: [reply(++calls, JSON.stringify(prompt))],
      finishReason: stop,
      usage,
      warnings: [],
    }),
    doStream: async () => ({
      stream: simulateReadableStream({
        chunks: [
          { type: 'text-start', id: 'a' },
          ...['try ', `${++calls};`].map((delta) => ({ type: 'text-delta', id: 'a', delta })),
          { type: 'text-end', id: 'a' },
          { type: 'finish', finishReason: stop, usage },
        ],
      }),
    }),
  });
}
const says = (text) => ({ type: 'text', text });

test('RalphLoopAgent runs tools inside an iteration, and keeps the conversation across them', async () => {
  const seen = [];
  const model = modelOf((call) =>
    call === 1 ? { type: 'tool-call', toolCallId: 'c', toolName: 'look', input: '{}' } : says(`try ${call}`),
  );
  const outcome = await new RalphLoopAgent({
    model,
    tools: { look: tool({ inputSchema: z.object({}), execute: () => 'LOOKED' }) },
    verifyCompletion: ({ result }) => (result.text === 'try 3' ? { complete: true, reason: 'fine' } : never()),
    onIterationStart: ({ iteration }) => seen.push(iteration),
    onIterationEnd: ({ result }) => seen.push(result.text),
  }).loop({ prompt: 'Work' });
  expect(outcome).toMatchObject({
    text: 'try 3',
    iterations: 2,
    completionReason: 'verified',
    reason: 'fine',
    totalUsage: { totalTokens: 45 },
  });
  expect(seen).toEqual([1, 'try 2', 2, 'try 3']);
  expect(JSON.stringify(model.doGenerateCalls[2].prompt)).toMatch(/Work.*LOOKED.*try 2.*NOT-YET/);
});

test('older iterations are summarised to stay within the budget, and that call is counted', async () => {
  const summarised = [];
  const model = modelOf((call, prompt) =>
    says(prompt.includes('<record>') ? 'IN-SHORT' : `try-${call} ${'x'.repeat(800)}`),
  );
  const outcome = await new RalphLoopAgent({
    model,
    stopWhen: iterationCountIs(3),
    contextManagement: { maxContextTokens: 400, recentIterationsToKeep: 1 },
    onContextSummarized: (event) => summarised.push(event),
  }).loop({ prompt: 'Work' });
  expect(outcome).toMatchObject({ completionReason: 'max-iterations', totalUsage: { outputTokens: 20 } });
  expect(JSON.stringify(model.doGenerateCalls)).not.toContain('BLOCKED');
  expect(summarised).toMatchObject([{ iteration: 3, summarizedIterations: 1 }]);
  expect(JSON.stringify(model.doGenerateCalls.at(-1).prompt).match(/IN-SHORT|try-\d/g)).toEqual(['IN-SHORT', 'try-2']);
});

test("it streams every iteration, can be aborted, and throws the model's own error", async () => {
  const deltas = [];
  const agent = new RalphLoopAgent({ model: modelOf(() => says('')), stopWhen: iterationCountIs(2) });
  for await (const delta of agent.stream({ prompt: 'Work' })) deltas.push(delta);
  for await (const delta of (await agent.stream({ prompt: 'Work' })).textStream) deltas.push(delta);
  expect(deltas).toEqual([1, 2, 3, 4].flatMap((call) => ['try ', `${call};`]));
  expect(await agent.loop({ prompt: 'Work', abortSignal: AbortSignal.abort() })).toMatchObject({
    completionReason: 'aborted',
    iterations: 0,
  });
  const fault = new Error('rate limit');
  const model = new MockLanguageModelV3({ doGenerate: () => Promise.reject(fault) });
  await expect(new RalphLoopAgent({ model }).loop({ prompt: 'Work' })).rejects.toBe(fault);
});

test('an abort does not wait for a judge that never answers', async () => {
  const controller = new AbortController();
  const verifyCompletion = () => new Promise(() => controller.abort());
  const outcome = await loop({ agent: scripted(() => ({ text: '' })), verifyCompletion, signal: controller.signal });
  expect(outcome).toMatchObject({ reason: 'stopped', verified: false, iterations: 1 });
});

test("a verify setting must pass too, and what onEvent throws is the caller's", async () => {
  const agent = scripted(() => ({ text: 'EXIT_SIGNAL: true' }));
  expect(await loop({ agent, stopWhen: iterationCountIs(2), settings: { verify: 'false' } })).toMatchObject({
    exitCode: 1,
  });
  const onEvent = () => JSON.parse('{');
  await expect(loop({ agent, onEvent })).rejects.toThrow(SyntaxError);
});
