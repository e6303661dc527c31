import { createContext } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import type { Update } from '../server/api.js';
import type { JobModel } from '../server/model.js';
import type { Entry } from '../server/timeline.js';
import { addressOf, call, messageOf, type Where } from './client.js';

interface OpenJob {
  /** The project and the job, as every route and address takes them. */
  where: Where;
  job: JobModel;
  /** The page's address. */
  place: Where;
  /** The address of a place in this job. */
  linkTo(place: Where): string;
  post<Result>(route: string, body?: object): Promise<Result>;
}

export function openJob(where: Where, job: JobModel, place: Where): OpenJob {
  const post = <Result>(route: string, body: object = {}): Promise<Result> => call('POST', route, where, body);
  return { where, job, place, post, linkTo: (inside) => addressOf({ ...where, ...inside }) };
}

const POLL_MS = 150;

export const JobContext = createContext<OpenJob | undefined>(undefined);
export const useJob = (): OpenJob => useContext(JobContext) as OpenJob;

/** Follows a job by polling. A stream would hold one of the six connections that a browser allows for all its tabs. */
export function useLiveJob(where: Where): { job?: JobModel; entries: Entry[]; error?: string } {
  const [live, setLive] = useState<ReturnType<typeof useLiveJob>>({ entries: [] });
  useEffect(() => {
    let isShown = true;
    let last: Update | undefined;
    const poll = async (): Promise<void> => {
      const update = await call<Update>('GET', 'job', { ...where, ...last?.seen });
      const isNews = JSON.stringify(update) !== JSON.stringify(last);
      last = update;
      setLive((old) => {
        if (!isNews && !old.error) return old;
        const known = (id: number): Entry[] => old.entries.filter((entry) => entry.id === id);
        const entries = update.entries.flatMap((entry) => (typeof entry === 'number' ? known(entry) : entry));
        return { job: update.job, entries };
      });
    };
    const keepPolling = async (): Promise<void> => {
      await poll().catch((fault) => setLive((old) => ({ ...old, error: messageOf(fault) })));
      if (isShown) setTimeout(keepPolling, POLL_MS);
    };
    void keepPolling();
    return () => {
      isShown = false;
    };
  }, [where.project, where.job]);
  return live;
}
