// One iteration's call of the SDK.
import {
  generateText,
  type LanguageModel,
  type ModelMessage,
  type PrepareStepFunction,
  type StepResult,
  type StreamTextResult,
  type SystemModelMessage,
  stepCountIs,
  streamText,
  type ToolSet,
} from 'ai';
import type { Iteration, RalphLoopSettings } from './types.js';

const STEPS_PER_ITERATION = 20;

export type SdkStream<TOOLS extends ToolSet = ToolSet> = StreamTextResult<TOOLS, never>;

export interface Listener {
  onStream(stream: SdkStream): void;
  onDelta(text: string): void;
}

interface Call {
  messages: ModelMessage[];
  /** Text that goes into the system prompt, after the instructions. */
  context: string;
  abortSignal: AbortSignal;
  /** With a listener, the call is streamed. */
  listener?: Listener;
}

export const modelIdOf = (model: LanguageModel): string => (typeof model === 'string' ? model : model.modelId);

/** Anthropic caches a conversation only up to a message that asks for it. */
function withCaching(model: LanguageModel, prepare?: PrepareStepFunction): PrepareStepFunction | undefined {
  if (!/anthropic|claude/.test(typeof model === 'string' ? model : `${model.provider} ${model.modelId}`))
    return prepare;
  return async (step) => {
    const prepared = await prepare?.(step);
    const messages = prepared?.messages ?? step.messages;
    const last = messages.at(-1);
    if (!last) return prepared;
    const anthropic = { cacheControl: { type: 'ephemeral' }, ...last.providerOptions?.anthropic };
    return {
      ...prepared,
      messages: messages.with(-1, { ...last, providerOptions: { ...last.providerOptions, anthropic } }),
    };
  };
}

function systemOf(instructions: RalphLoopSettings['instructions'], context: string): SystemModelMessage[] | undefined {
  const given: SystemModelMessage[] =
    typeof instructions === 'string' ? [{ role: 'system', content: instructions }] : [instructions ?? []].flat();
  const all = [...given, { role: 'system' as const, content: context }].filter(({ content }) => content);
  return all.length > 0 ? all : undefined;
}

/** Builds the same plain object, streamed or not. The SDK's result has getters, which a spread would lose. */
function iterationOf(steps: StepResult<ToolSet>[], totalUsage: Iteration['totalUsage']): Iteration {
  const last = steps.at(-1) as StepResult<ToolSet>;
  const output = last.text as never;
  return {
    content: last.content,
    text: last.text,
    reasoning: last.reasoning,
    reasoningText: last.reasoningText,
    files: last.files,
    sources: last.sources,
    toolCalls: last.toolCalls,
    staticToolCalls: last.staticToolCalls,
    dynamicToolCalls: last.dynamicToolCalls,
    toolResults: last.toolResults,
    staticToolResults: last.staticToolResults,
    dynamicToolResults: last.dynamicToolResults,
    finishReason: last.finishReason,
    rawFinishReason: last.rawFinishReason,
    usage: last.usage,
    warnings: last.warnings,
    request: last.request,
    response: last.response,
    providerMetadata: last.providerMetadata,
    output,
    experimental_output: output,
    steps,
    totalUsage,
  };
}

export async function callSdk(
  settings: RalphLoopSettings,
  { messages, context, abortSignal, listener }: Call,
): Promise<Iteration> {
  // The loop's settings are taken out by name, so that every other setting reaches the SDK.
  const {
    id,
    instructions,
    stopWhen,
    toolStopWhen,
    verifyCompletion,
    onIterationStart,
    onIterationEnd,
    contextManagement,
    onContextSummarized,
    ...passedOn
  } = settings;
  const request = {
    ...passedOn,
    system: systemOf(instructions, context),
    messages,
    stopWhen: toolStopWhen ?? stepCountIs(STEPS_PER_ITERATION),
    prepareStep: withCaching(settings.model, settings.prepareStep),
    abortSignal,
  };
  if (!listener) {
    const { steps, totalUsage } = await generateText(request);
    return iterationOf(steps, totalUsage);
  }
  // Without an `onError` handler, the SDK prints errors to the console.
  const stream = streamText<ToolSet, never>({ ...request, onError() {} });
  listener.onStream(stream);
  for await (const part of stream.fullStream) {
    if (part.type === 'error') throw part.error;
    if (part.type === 'text-delta') listener.onDelta(part.text);
  }
  abortSignal.throwIfAborted();
  return iterationOf(await stream.steps, await stream.totalUsage);
}
