import { randomUUID } from 'node:crypto';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { type ModelMessage, stepCountIs, streamText } from 'ai';
import type { AgentEvent } from '../../job/journal/events.js';
import type { Usage } from '../../job/journal/usage.js';
import { addUsage, NO_USAGE } from '../../job/journal/usage.js';
import { sessionFile } from '../../job/layout.js';
import { readTextIfPresent, writeAtomic } from '../../system/files.js';
import type { AgentCall, AgentResult, Requests } from '../agent.js';
import { failureOf } from '../classify.js';
import { codingTools } from './tools.js';
import { usageFrom } from './usage.js';

const MOST_STEPS = 200;

const asText = (value: unknown): string =>
  typeof value === 'string' ? value : value instanceof Error ? value.message : (JSON.stringify(value) ?? '');

export async function apiTurn(
  call: AgentCall,
  { model, baseUrl, apiKey }: { model: string; baseUrl: string; apiKey?: string },
): Promise<AgentResult> {
  const { settings, session, jobDir } = call;
  const kept = session && readTextIfPresent(sessionFile(jobDir, session.id));
  const sessionId = kept ? session.id : randomUUID();
  if (session?.news && !kept) call.onPromptChanged(call.prompt);
  let usage: Usage | undefined;
  const requests: Requests[] = [];
  let text = '';
  const onEvent = (event: AgentEvent): void => {
    call.onRawOutput(Buffer.from(`${JSON.stringify(event)}\n`));
    call.onEvent(event);
  };
  const flush = (): void => {
    onEvent({ type: 'text', text });
    text = '';
  };
  try {
    const messages: ModelMessage[] = [
      ...JSON.parse(kept ?? '[]'),
      { role: 'user', content: (kept && session.news) || call.prompt },
    ];
    const server = createOpenAICompatible({ name: 'server', baseURL: baseUrl, apiKey, includeUsage: true });
    call.onActivity(true);
    const stream = streamText({
      model: server(model),
      system: call.render('prompt/api-system', { cwd: call.cwd, isReadOnly: call.access === 'read-only' }),
      messages,
      tools: codingTools(call),
      stopWhen: stepCountIs(settings.maxTurns || MOST_STEPS),
      providerOptions: settings.effort ? { server: { reasoningEffort: settings.effort } } : undefined,
      abortSignal: call.signal,
      // The engine retries, and knows about limits.
      maxRetries: 0,
      // Without this, the SDK prints errors to the console.
      onError() {},
    });
    for await (const part of stream.fullStream) {
      call.onActivity(true);
      if (part.type === 'error') throw part.error;
      if (part.type === 'text-delta') text += part.text;
      else if (part.type === 'tool-call') {
        flush();
        onEvent({ type: 'tool-call', id: part.toolCallId, tool: part.toolName, input: asText(part.input) });
      } else if (part.type === 'tool-result')
        onEvent({ type: 'tool-result', id: part.toolCallId, ok: true, output: asText(part.output) });
      else if (part.type === 'tool-error')
        onEvent({ type: 'tool-result', id: part.toolCallId, ok: false, output: asText(part.error) });
      else if (part.type === 'finish-step') {
        flush();
        requests.push({ model, usage: usageFrom(part.usage), count: 1 });
        usage = addUsage(usage ?? NO_USAGE, usageFrom(part.usage));
        onEvent({ type: 'usage', usage });
      }
    }
    call.signal.throwIfAborted();
    if (settings.context !== 'fresh')
      writeAtomic(sessionFile(jobDir, sessionId), JSON.stringify([...messages, ...(await stream.response).messages]));
    return { text: await stream.text, usage, requests, sessionId };
  } catch (error) {
    return { text: '', usage, requests, failure: failureOf(error) };
  }
}
