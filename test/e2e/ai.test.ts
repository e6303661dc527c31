import { jsonSchema, simulateReadableStream, stepCountIs, tool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { expect, test } from 'vitest';
import * as ai from '../../dist/ai/index.js';

const { RalphLoopAgent, RalphContextManager, iterationCountIs } = ai;
const prompt = 'Work';
const ending = {
  finishReason: { unified: 'stop', raw: 'stop' },
  usage: { inputTokens: { total: 100, noCache: 50, cacheRead: 30, cacheWrite: 20 }, outputTokens: { total: 10 } },
};

function modelOf({ reply = (call) => ({ type: 'text', text: `try ${call};` }), ...names } = {}) {
  let calls = 0;
  return new MockLanguageModelV3({
    ...names,
    doGenerate: async () => ({ ...ending, warnings: [], content: [reply(++calls)] }),
    doStream: async () => ({
      stream: simulateReadableStream({
        chunks: [
          { type: 'text-start', id: 'a' },
          { type: 'text-delta', id: 'a', delta: reply(++calls).text },
          { type: 'text-end', id: 'a' },
          { type: 'finish', ...ending },
        ],
      }),
    }),
  });
}

const toolOf = (execute) => tool({ inputSchema: jsonSchema({ type: 'object' }), execute });
const secondTry = ({ iteration }) => ({ complete: iteration === 2, reason: 'AGAIN' });
async function textOf(stream) {
  let text = '';
  for await (const delta of stream) text += delta;
  return text;
}

test("the SDK's settings reach the model in every iteration, streamed or not", async () => {
  const model = modelOf();
  const passed = {
    temperature: 0.3,
    maxOutputTokens: 77,
    topP: 0.9,
    topK: 4,
    presencePenalty: 0.1,
    frequencyPenalty: 0.2,
    stopSequences: ['END'],
    seed: 5,
    headers: { 'x-team': 'night' },
    providerOptions: { mock: { effort: 'low' } },
  };
  const tools = { on: toolOf(() => ''), off: toolOf(() => '') };
  const instructions = ['One', 'Two'].map((content) => ({ role: 'system', content }));
  const more = { tools, activeTools: ['on'], toolChoice: 'none', instructions, stopWhen: iterationCountIs(2) };
  const agent = new RalphLoopAgent({ model, id: 'mine', ...passed, ...more });
  await agent.loop({ prompt });
  await textOf(agent.stream({ prompt }));
  const wanted = { ...passed, tools: [{ name: 'on' }], toolChoice: { type: 'none' } };
  expect([...model.doGenerateCalls, ...model.doStreamCalls]).toMatchObject(Array(4).fill(wanted));
  expect(model.doStreamCalls[1].prompt.slice(0, 2)).toMatchObject(instructions);
  expect([agent.id, agent.tools, agent.getContextManager()]).toEqual(['mine', tools, null]);
});

test('toolStopWhen, the context of tools and prepareStep apply, and Claude is asked to cache', async () => {
  const reply = (call) => ({ type: 'tool-call', toolCallId: `c${call}`, toolName: 'look', input: '{}' });
  const model = modelOf({ reply, modelId: 'claude-opus-4.5' });
  const { result } = await new RalphLoopAgent({
    model,
    tools: { look: toolOf((_, { experimental_context }) => experimental_context) },
    experimental_context: 'CONTEXT',
    toolStopWhen: stepCountIs(3),
    prepareStep: ({ stepNumber }) => ({ providerOptions: { mock: { stepNumber } } }),
    stopWhen: iterationCountIs(1),
  }).loop({ prompt });
  expect(result.toolResults).toMatchObject([{ output: 'CONTEXT' }]);
  expect(ai.aggregateStepUsage(result)).toMatchObject({ totalTokens: 330, inputTokenDetails: { cacheReadTokens: 90 } });
  const last = model.doGenerateCalls[2];
  expect(last.providerOptions).toEqual({ mock: { stepNumber: 2 } });
  expect(last.prompt.at(-1).providerOptions).toEqual({ anthropic: { cacheControl: { type: 'ephemeral' } } });
  expect(JSON.stringify(last.prompt).match(/ephemeral/g)).toHaveLength(1);
});

test('a condition gets both kinds of context, and the count goes on from startIteration', async () => {
  const seen = [];
  const agent = new RalphLoopAgent({ model: modelOf(), stopWhen: (context) => seen.push(context) === 2 });
  expect(await agent.loop({ prompt, startIteration: 5 })).toMatchObject({ iterations: 7, text: 'try 2;' });
  expect(seen[1]).toMatchObject({
    iteration: 7,
    model: 'mock-model-id',
    allResults: [{ text: 'try 1;' }, { text: 'try 2;' }],
    usage: { inputTokens: 140, cachedTokens: 60 },
    totalUsage: { inputTokens: 200, inputTokenDetails: { cacheWriteTokens: 40 } },
  });
  await expect(agent.loop({ prompt, startIteration: -1 })).rejects.toThrow(RangeError);
});

test('prices and limits work on the usage of the SDK', () => {
  const inputTokenDetails = { cacheReadTokens: 1e6, cacheWriteTokens: 1e6 };
  const totalUsage = { inputTokens: 3e6, outputTokens: 1e6, totalTokens: 4e6, inputTokenDetails };
  const model = 'anthropic/claude-sonnet-4.5';
  expect(ai.calculateCost(totalUsage, ai.getModelPricing(model))).toBeCloseTo(3 + 0.3 + 3.75 + 15);
  expect(ai.getModelPricing('no-such-model')).toBeUndefined();
  expect(() => ai.costIs(1, 'no-such-model')).toThrow('no-such-model');
  const holds = (condition) => condition({ iteration: 1, allResults: [], totalUsage, model });
  const reached = [ai.costIs(22), ai.tokenCountIs(4e6), ai.inputTokenCountIs(3e6), ai.outputTokenCountIs(1e6)];
  expect(reached.map(holds)).toEqual([true, true, true, true]);
  const notYet = [ai.costIs(23), ai.costIs(22, 'anthropic/claude-haiku-4.5'), ai.outputTokenCountIs(2e6)];
  expect(notYet.map(holds)).toEqual([false, false, false]);
  expect(ai.addLanguageModelUsage({ inputTokens: 1 }, {})).toMatchObject({ inputTokens: 1, outputTokens: undefined });
});

test("awaited, a stream is the SDK's own for the iteration that was verified", async () => {
  const model = modelOf();
  const stream = await new RalphLoopAgent({ model, verifyCompletion: secondTry }).stream({ prompt });
  expect(await textOf(stream.textStream)).toBe('try 2;');
  expect(await stream.toTextStreamResponse().text()).toBe('try 2;');
  expect(await textOf(stream)).toBe('try 1;try 2;');
  expect(model.doStreamCalls).toHaveLength(2);
  expect(JSON.stringify(model.doStreamCalls[1].prompt).match(/(Feedback: )?AGAIN/g)).toEqual(['Feedback: AGAIN']);
});

test('an iteration that must be the last is handed over before it ends', async () => {
  const ended = [];
  const onIterationEnd = ({ iteration }) => ended.push(iteration);
  const agent = new RalphLoopAgent({ model: modelOf(), stopWhen: iterationCountIs(2), onIterationEnd });
  const stream = await agent.stream({ prompt });
  expect(ended).toEqual([1]);
  expect(await stream.text).toBe('try 2;');
  expect(await textOf(stream)).toBe('try 1;try 2;');
});

test("a stream gives the model's error, and makes no call once it is aborted", async () => {
  const fault = new Error('down');
  const model = new MockLanguageModelV3({ doStream: () => Promise.reject(fault) });
  const agent = new RalphLoopAgent({ model });
  await expect(agent.stream({ prompt }).then(textOf)).rejects.toBe(fault);
  await expect(textOf(agent.stream({ prompt }))).rejects.toBe(fault);
  const aborted = await agent.stream({ prompt, abortSignal: AbortSignal.abort() });
  expect(await aborted.next()).toMatchObject({ done: true, value: { completionReason: 'aborted' } });
  expect(model.doStreamCalls).toHaveLength(2);
});

test('preserveContext carries summaries, the change log and the last feedback into the next call', async () => {
  const model = modelOf();
  const summarizationModel = modelOf({ reply: () => ({ type: 'text', text: 'IN-SHORT' }) });
  const agent = new RalphLoopAgent({
    model,
    stopWhen: ({ allResults }) => allResults.length === 2,
    verifyCompletion: () => ({ complete: false, reason: 'AGAIN' }),
    contextManagement: { maxContextTokens: 1, recentIterationsToKeep: 0, summarizationModel },
  });
  await agent.loop({ prompt });
  agent.getContextManager().addChangeLogEntry({ type: 'decision', summary: 'TABS' });
  await agent.loop({ prompt, preserveContext: true });
  await agent.loop({ prompt });
  expect(model.doGenerateCalls[2].prompt[0].content).toMatch(/IN-SHORT.*AGAIN.*TABS/s);
  expect(JSON.stringify(model.doGenerateCalls[4].prompt)).not.toMatch(/IN-SHORT|AGAIN|TABS/);
});

test('wrapped tools cut long files, track edits and keep to their budgets', async () => {
  const manager = new RalphContextManager({ maxFileChars: 20, fileContextBudget: 30, changeLogBudget: 15 });
  const files = { long: 'aaaa\nbbbb\ncccc\ndddd\neeee', short: 'one two' };
  const tools = ai.createContextAwareTools(
    {
      readFile: toolOf(({ path }) => ({ success: path in files, content: files[path] })),
      writeFile: toolOf(() => ({ success: true })),
      editFile: toolOf(() => ({ success: true })),
    },
    manager,
  );
  const read = (path, lineRange) => tools.readFile.execute({ path, lineRange }, {});
  expect(await read('gone')).toEqual({ success: false });
  expect(await read('long', { start: 4, end: 9 })).toMatchObject({ content: '4: dddd\n5: eeee', truncated: false });
  expect(await read('long')).toMatchObject({ truncated: true, totalLines: 5, lineRange: { start: 1, end: 2 } });
  await read('short');
  await tools.editFile.execute({ path: 'short', old_string: 'two', new_string: '$&' }, {});
  expect(manager.getFileContext()).toMatch(/one \$&.*aaaa/s);
  manager.trackFileRead('other', 'x'.repeat(500));
  expect(manager.getFileContext()).not.toContain('aaaa');
  await tools.writeFile.execute({ filePath: 'other', content: 'new' }, {});
  expect(manager.buildContextInjection().match(/Wrote other|Edited/g)).toEqual(['Wrote other']);
  manager.clear();
  expect(manager.getTokenBudget().available).toBe(150_000);
});

test("in a loop of the caller's, old messages are summarised and no tool call loses its result", async () => {
  const iteration = (path) => [
    { role: 'assistant', content: [{ type: 'tool-call', toolCallId: path, toolName: 'writeFile', input: { path } }] },
    {
      role: 'tool',
      content: [{ type: 'tool-result', toolCallId: path, output: { type: 'text', value: 'x'.repeat(700) } }],
    },
    { role: 'assistant', content: 'Done.' },
  ];
  const messages = [...iteration('a.txt'), ...iteration('b.txt')];
  expect(ai.estimateMessageTokens(messages[1])).toBeGreaterThan(ai.estimateTokens('x'.repeat(700)));
  const roomy = await new RalphContextManager().prepareMessagesForIteration(messages, 3, modelOf());
  expect(roomy).toEqual({ messages, summarized: false });
  const manager = new RalphContextManager({ maxContextTokens: 300, recentIterationsToKeep: 1 });
  const prepared = await manager.prepareMessagesForIteration(messages, 3, modelOf());
  expect(prepared).toEqual({ messages: iteration('b.txt'), summarized: true });
  expect(manager.getIterationSummariesContext()).toMatch(/try 1;.*writeFile.*a\.txt/);
});

test('a limit on cost stops a model that reports no tokens, and a known model is priced', async () => {
  const usage = { inputTokens: {}, outputTokens: {} };
  const silent = new MockLanguageModelV3({ doGenerate: async () => ({ ...ending, usage, warnings: [], content: [] }) });
  const stopWhen = [ai.costIs(1), iterationCountIs(3)];
  expect(await new RalphLoopAgent({ model: silent, stopWhen }).loop({ prompt })).toMatchObject({
    iterations: 1,
    reason: expect.stringContaining('cannot be measured'),
  });
  const model = modelOf({ modelId: 'claude-opus-4.5' });
  expect(await new RalphLoopAgent({ model, stopWhen }).loop({ prompt })).toMatchObject({ iterations: 3 });
});

test("a result is plain data, an abort does not wait for the judge, and a callback's error is the caller's", async () => {
  const controller = new AbortController();
  const verifyCompletion = () => new Promise(() => controller.abort());
  const agent = new RalphLoopAgent({ model: modelOf(), verifyCompletion });
  const outcome = await agent.loop({ prompt, abortSignal: controller.signal });
  expect(outcome).toMatchObject({ completionReason: 'aborted', iterations: 1 });
  expect({ ...outcome.result }).toMatchObject({ text: 'try 1;', toolCalls: [], finishReason: 'stop' });
  const onIterationEnd = () => JSON.parse('{');
  await expect(new RalphLoopAgent({ model: modelOf(), onIterationEnd }).loop({ prompt })).rejects.toThrow(SyntaxError);
});
