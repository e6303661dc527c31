import type { Ending } from '../job/ending.js';

/** Aborts on the signals that would otherwise end the process on the spot, with its children still running. */
export function abortOnSignals(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    const ending: Ending = { reason: 'signal', signal, message: `Interrupted by ${signal}.` };
    process.on(signal, () => controller.abort(ending));
  }
  return controller.signal;
}
