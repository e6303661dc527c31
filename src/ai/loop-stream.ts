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

/** One run, which starts when it is first read or awaited. */
class StreamedRun {
  readonly texts: TextStream<ToolSet> = this.everyText();
  private readonly deltas = new PassThrough({ objectMode: true });
  private readonly leaving = new AbortController();
  private started: { outcome: Promise<RalphLoopAgentResult>; last: Promise<SdkStream | undefined> } | undefined;

  constructor(
    private readonly settings: RalphLoopSettings,
    private readonly request: Request,
    private readonly run: Run,
  ) {}

  private start(): NonNullable<StreamedRun['started']> {
    if (this.started) return this.started;
    const { deltas, request } = this;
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
        if (isLastIteration([this.settings.stopWhen ?? []].flat(), ++iteration)) announce(stream);
      },
    };
    const abortSignal = AbortSignal.any([this.leaving.signal, ...(request.abortSignal ? [request.abortSignal] : [])]);
    const outcome = this.run({ ...request, abortSignal, listener }).finally(() => deltas.end());
    const last = Promise.race([knownLast, outcome.then(() => latest)]);
    // A caller who only iterates gets the error from the generator.
    last.catch(() => {});
    this.started = { outcome, last };
    return this.started;
  }

  private async *everyText(): TextStream<ToolSet> {
    const { outcome } = this.start();
    try {
      yield* this.deltas;
      return await outcome;
    } finally {
      this.leaving.abort();
      await outcome.catch(() => {});
    }
  }

  async lastStream(): Promise<LastStream<ToolSet>> {
    const { model, verifyCompletion } = this.settings;
    // If the loop was aborted before any call, the caller still gets a stream, which reports the abort.
    const stream =
      (await this.start().last) ??
      streamText<ToolSet, never>({
        model,
        prompt: this.request.prompt,
        abortSignal: AbortSignal.abort(),
        // Without this, the SDK would call the model in spite of the aborted signal.
        prepareStep: () => void AbortSignal.abort().throwIfAborted(),
        onError() {},
      });
    // With no `verifyCompletion`, no iteration is a rejected draft, so the text of every iteration is streamed.
    if (!verifyCompletion) Object.defineProperty(stream, 'textStream', { value: ReadableStream.from(this.texts) });
    return Object.assign(stream, methodsOf(this.texts));
  }
}

const methodsOf = (texts: TextStream<ToolSet>): TextStream<ToolSet> =>
  ({
    next: () => texts.next(),
    return: (value) => texts.return(value),
    throw: (error) => texts.throw(error),
    [Symbol.asyncIterator]: () => texts,
  }) as TextStream<ToolSet>;

export function loopStream(settings: RalphLoopSettings, request: Request, run: Run): LoopStream {
  const streamed = new StreamedRun(settings, request, run);
  let promise: Promise<LastStream<ToolSet>> | undefined;
  const last = (): Promise<LastStream<ToolSet>> => (promise ??= streamed.lastStream());
  return {
    ...methodsOf(streamed.texts),
    textStream: streamed.texts,
    // biome-ignore lint/suspicious/noThenProperty: programs written for ralph-loop-agent await it.
    then: (onValue, onError) => last().then(onValue, onError),
    catch: (onError) => last().catch(onError),
    finally: (onEnd) => last().finally(onEnd),
    [Symbol.toStringTag]: 'LoopStream',
  } as LoopStream;
}
