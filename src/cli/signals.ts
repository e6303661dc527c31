import type { Ending } from '../job/journal/ending.js';

/** Aborts on the signals that would otherwise end the process on the spot, with its children still running. */
export function abortOnSignals(until?: AbortSignal): AbortSignal {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    const ending: Ending = { reason: 'signal', signal, message: `Interrupted by ${signal}.` };
    const abort = (): void => controller.abort(ending);
    process.on(signal, abort);
    until?.addEventListener('abort', () => process.off(signal, abort));
  }
  return controller.signal;
}
