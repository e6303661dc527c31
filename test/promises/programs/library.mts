// A user's program, written from the docs of format 1. It must compile and run as it is.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { jsonSchema, simulateReadableStream, tool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import * as ralphss from 'ralphss';
import * as ai from 'ralphss/ai';

const plan: ralphss.Plan = ralphss.parsePlan(readFileSync('plan.md', 'utf8'), { name: 'plan.md', phasesAt: '##' });

const place = { cwd: process.cwd(), settings: { 'max-cost': 20 } };
const wanted: ralphss.ScaffoldOptions = { ...place, file: 'plan.md', name: 'mine', phasesAt: '##', force: true };
const made: { dir: string; warnings: string[] } = await ralphss.scaffold(wanted);

const events: ralphss.JobEvent[] = [];
const committed: string[] = [];
const running: ralphss.RunJobOptions = {
  ...place,
  job: made.dir,
  signal: new AbortController().signal,
  onEvent(event) {
    events.push(event);
    if (event.type === 'turn-end') committed.push(...event.commits.map(({ subject }) => subject));
  },
};
const job: ralphss.Outcome = await ralphss.runJob(running);
const refusal = await ralphss.runJob({ job: 'no-such-job' }).catch(({ message, fix }) => ({ message, fix }));

const usage: ralphss.Usage = { inputTokens: 10, cachedTokens: 0, outputTokens: 5, cost: 0.5 };
const agent: ralphss.Agent = {
  name: 'own',
  model: 'own-model',
  async run({ prompt, cwd, env, signal, onEvent }: ralphss.AgentCall): Promise<ralphss.AgentResult> {
    signal.throwIfAborted();
    onEvent({ type: 'text', text: 'Working.' });
    writeFileSync(join(cwd, 'turn.txt'), String(env.RALPHSS_ITERATION));
    return { text: prompt.includes('NOT-YET') ? 'second' : 'first', usage };
  },
};
const verifyCompletion: ralphss.VerifyCompletion<ralphss.AgentResult> = (facts) => ({
  complete: facts.result.text === 'second' && facts.allResults.length === facts.iteration,
  reason: `NOT-YET: ${facts.originalPrompt}`,
});
const looping: ralphss.LoopOptions = { ...place, prompt: 'Work', agent, verifyCompletion };
const loop: ralphss.LoopOutcome = await ralphss.runLoop(looping);

const conditionsOf = (from: typeof ralphss | typeof ai): ralphss.StopCondition[] => [
  from.iterationCountIs(2),
  from.tokenCountIs(30),
  from.inputTokenCountIs(20),
  from.outputTokenCountIs(10),
  from.costIs(1),
  from.costIs(30, { inputCostPerMillionTokens: 1e6, outputCostPerMillionTokens: 1e6 }),
  ({ iteration, usage: spent }) => iteration === 2 && spent.outputTokens === 10,
];
const stops: string[] = [];
for (const stopWhen of conditionsOf(ralphss)) {
  const outcome = await ralphss.runLoop({ prompt: 'Work', agent, stopWhen });
  stops.push(`${outcome.reason} ${outcome.iterations}`);
}

let calls = 0;
const ending = {
  finishReason: { unified: 'stop', raw: 'stop' },
  usage: {
    inputTokens: { total: 10, noCache: 10, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 5, text: 5, reasoning: 0 },
  },
} as const;
const model = new MockLanguageModelV3({
  doGenerate: async () => ({
    ...ending,
    warnings: [],
    content: [
      ++calls === 1
        ? { type: 'tool-call', toolCallId: 'c', toolName: 'look', input: '{}' }
        : { type: 'text', text: `try ${calls}` },
    ],
  }),
  doStream: async () => ({
    stream: simulateReadableStream({
      chunks: [
        { type: 'text-start', id: 'a' },
        { type: 'text-delta', id: 'a', delta: 'pond' },
        { type: 'text-end', id: 'a' },
        { type: 'finish', ...ending },
      ],
    }),
  }),
});
const heard: (string | number)[] = [];
const stopWhen: ai.StopCondition[] = conditionsOf(ai).slice(0, 1);
const judge: ai.VerifyCompletion<{ text: string }> = ({ result }) => ({ complete: result.text === 'try 3' });
const settings: ai.RalphLoopSettings = {
  model,
  instructions: 'You are a poet.',
  tools: { look: tool({ inputSchema: jsonSchema({ type: 'object' }), execute: () => heard.push('looked') }) },
  stopWhen,
  verifyCompletion: judge,
  contextManagement: { maxContextTokens: 1000, recentIterationsToKeep: 1, enableSummarization: true },
  onIterationStart: ({ iteration }) => heard.push(iteration),
  onIterationEnd: ({ duration, result }) => duration >= 0 && heard.push(result.text),
  onContextSummarized: ({ iteration, summarizedIterations, tokensSaved }) =>
    heard.push(iteration, summarizedIterations, tokensSaved),
};
const poet = new ai.RalphLoopAgent(settings);
const poem: ai.RalphLoopResult = await poet.loop({ prompt: 'Write', abortSignal: new AbortController().signal });
for await (const text of poet.stream({ prompt: 'Write' })) heard.push(text);
for await (const text of poet.stream({ prompt: 'Write' }).textStream) heard.push(text);

const typesOf = (module: object) =>
  Object.fromEntries(Object.entries(module).map(([name, value]) => [name, { kind: typeof value }]));
const { result, allResults, ...poemFacts } = poem;
console.log(
  JSON.stringify({
    exports: { main: typesOf(ralphss), ai: typesOf(ai) },
    ...{ plan, made, events, committed, job, refusal, loop, stops, heard },
    poem: { ...poemFacts, last: result?.text, steps: allResults.map(({ steps }) => steps.length) },
  }),
);
