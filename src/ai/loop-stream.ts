// What `stream()` returns. Both a generator of every iteration's text and a promise of the last iteration's stream.
import { PassThrough } from 'node:stream';
import { ReadableStream } from 'node:stream/web';
import { streamText, type ToolSet } from 'ai';
import { isLastIteration } from '../library/stop.js';
import type { Request } from './conversation.js';
import type { Listener, SdkStream } from './sdk-call.js';
import type { Outcome, RalphLoopAgentResult, RalphLoopSettings } from './types.js';

type TextStream<TOOLS extends ToolSet> = AsyncGenerator<string, Outcome<TOOLS>>;
type LastStream<TOOLS extends ToolSet> = SdkStream<TOOLS> & TextStream<TOOLS>;
export type LoopStream<TOOLS extends ToolSet = ToolSet> = TextStream<TOOLS> & {
  textStream: TextStream<TOOLS>;
} & Promise<LastStream<TOOLS>>;

type Run = (request: Request) => Promise<RalphLoopAgentResult>;

const methodsOf = (texts: TextStream<ToolSet>): TextStream<ToolSet> =>
  ({
    next: () => texts.next(),
    return: (value) => texts.return(value),
    throw: (error) => texts.throw(error),
    [Symbol.asyncIterator]: () => texts,
  }) as TextStream<ToolSet>;

export function loopStream(settings: RalphLoopSettings, request: Request, run: Run): LoopStream {
  const deltas = new PassThrough({ objectMode: true });
  const leaving = new AbortController();
  let outcome: Promise<RalphLoopAgentResult> | undefined;
  let iteration = request.startIteration ?? 0;
  let latest: SdkStream | undefined;
  let announce: (stream: SdkStream) => void;
  const knownLast = new Promise<SdkStream>((resolve) => {
    announce = resolve;
  });
  const listener: Listener = {
    onDelta: (text) => void (deltas.writable && deltas.write(text)),
    onStream: (stream) => {
      latest = stream;
      if (isLastIteration([settings.stopWhen ?? []].flat(), ++iteration)) announce(stream);
    },
  };

  /** The run starts when it is first read or awaited. */
  function start(): Promise<RalphLoopAgentResult> {
    const abortSignal = AbortSignal.any([leaving.signal, ...(request.abortSignal ? [request.abortSignal] : [])]);
    outcome ??= run({ ...request, abortSignal, listener }).finally(() => deltas.end());
    return outcome;
  }

  async function* everyText(): TextStream<ToolSet> {
    // The error is thrown below, after the last text.
    const ended = start().catch(() => {});
    try {
      yield* deltas;
      return await start();
    } finally {
      leaving.abort();
      await ended;
    }
  }
  const texts = everyText();

  async function lastStream(): Promise<LastStream<ToolSet>> {
    const { model, verifyCompletion } = settings;
    // If the loop was aborted before any call, the caller still gets a stream, which reports the abort.
    const stream =
      (await Promise.race([knownLast, start().then(() => latest)])) ??
      streamText<ToolSet, never>({
        model,
        prompt: request.prompt,
        abortSignal: AbortSignal.abort(),
        // Without this, the SDK would call the model in spite of the aborted signal.
        prepareStep: () => void AbortSignal.abort().throwIfAborted(),
        onError() {},
      });
    // With no `verifyCompletion`, no iteration is a rejected draft, so the text of every iteration is streamed.
    if (!verifyCompletion) Object.defineProperty(stream, 'textStream', { value: ReadableStream.from(texts) });
    return Object.assign(stream, methodsOf(texts));
  }

  let promise: Promise<LastStream<ToolSet>> | undefined;
  const last = (): Promise<LastStream<ToolSet>> => (promise ??= lastStream());
  return {
    ...methodsOf(texts),
    textStream: texts,
    // biome-ignore lint/suspicious/noThenProperty: programs written for ralph-loop-agent await it.
    then: (onValue, onError) => last().then(onValue, onError),
    catch: (onError) => last().catch(onError),
    finally: (onEnd) => last().finally(onEnd),
    [Symbol.toStringTag]: 'LoopStream',
  } as LoopStream;
}
