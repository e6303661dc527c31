// One turn on the Vercel AI SDK, which runs the loop of tool calls inside the turn.
import { type LanguageModelUsage, streamText, type ToolSet } from 'ai';
import type { AgentEvent } from '../../job/journal/events.js';
import { addUsage, NO_USAGE, type Usage } from '../../job/journal/usage.js';

export function usageFrom({ inputTokens = 0, outputTokens = 0, inputTokenDetails }: LanguageModelUsage): Usage {
  const cachedTokens = inputTokenDetails?.cacheReadTokens ?? 0;
  return { inputTokens: inputTokens - cachedTokens, cachedTokens, outputTokens };
}

export interface Listeners {
  onEvent(event: AgentEvent): void;
  onDelta?(text: string): void;
  onActivity?(): void;
}

const asText = (value: unknown): string =>
  typeof value === 'string' ? value : value instanceof Error ? value.message : (JSON.stringify(value) ?? '');

/** Streams a turn and throws if it fails. The SDK must not retry: the engine does, and knows about limits. */
export async function streamTurn(
  request: Parameters<typeof streamText<ToolSet>>[0],
  { onEvent, onDelta, onActivity }: Listeners,
): Promise<ReturnType<typeof streamText<ToolSet>>> {
  // Without an `onError` handler, the SDK prints errors to the console.
  const stream = streamText({ maxRetries: 0, ...request, onError() {} });
  let [usage, text] = [NO_USAGE, ''];
  const flush = (): void => {
    onEvent({ type: 'text', text });
    text = '';
  };
  for await (const part of stream.fullStream) {
    onActivity?.();
    if (part.type === 'error') throw part.error;
    if (part.type === 'text-delta') {
      text += part.text;
      onDelta?.(part.text);
    } else if (part.type === 'tool-call') {
      flush();
      onEvent({ type: 'tool-call', id: part.toolCallId, tool: part.toolName, input: asText(part.input) });
    } else if (part.type === 'tool-result')
      onEvent({ type: 'tool-result', id: part.toolCallId, ok: true, output: asText(part.output) });
    else if (part.type === 'tool-error')
      onEvent({ type: 'tool-result', id: part.toolCallId, ok: false, output: asText(part.error) });
    else if (part.type === 'finish-step') {
      flush();
      usage = addUsage(usage, usageFrom(part.usage));
      onEvent({ type: 'usage', usage });
    }
  }
  request.abortSignal?.throwIfAborted();
  return stream;
}
