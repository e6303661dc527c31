import { createContext } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import type { Update } from '../server/api.js';
import type { JobModel } from '../server/model.js';
import type { Entry } from '../server/timeline.js';
import { messageOf, request, type Where } from './client.js';

interface OpenJob {
  /** The project and the job, as every route and address takes them. */
  where: Where;
  job: JobModel;
  /** The page's address. */
  place: Where;
}

export const JobContext = createContext<OpenJob | undefined>(undefined);
export const useJob = (): OpenJob => useContext(JobContext) as OpenJob;

/** A job's server-sent updates. They are read with fetch, since EventSource cannot send the token in a header. */
export function useLiveJob(where: Where): { job?: JobModel; entries: Entry[]; error?: string } {
  const [live, setLive] = useState<ReturnType<typeof useLiveJob>>({ entries: [] });
  useEffect(() => {
    const leaving = new AbortController();
    const apply = ({ model, entries, error }: Update): void =>
      setLive((old) => {
        const known = (id: number): Entry[] => old.entries.filter((entry) => entry.id === id);
        const whole = entries?.flatMap((entry) => (typeof entry === 'number' ? known(entry) : entry));
        return { job: model ?? old.job, entries: whole ?? old.entries, error };
      });
    const listen = async (): Promise<void> => {
      const { body } = await request('events', where, { signal: leaving.signal });
      const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
      let rest = '';
      for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
        const frames = (rest + chunk.value).split('\n\n');
        rest = frames.pop() ?? '';
        for (const frame of frames) apply(JSON.parse(frame.slice('data: '.length)));
      }
    };
    const keepListening = async (): Promise<void> => {
      while (!leaving.signal.aborted) {
        await listen().catch((error) => apply({ error: messageOf(error) }));
        await new Promise((resolve) => setTimeout(resolve, 1000));
      }
    };
    void keepListening();
    return () => leaving.abort();
  }, [where.project, where.job]);
  return live;
}
