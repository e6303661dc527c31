import { useEffect, useState } from 'preact/hooks';

// The token leaves the address bar, and so the history, at once. Other tabs find it in the browser's storage.
function takeToken(): boolean {
  const place = new URLSearchParams(location.hash.slice(1));
  const given = place.get('token');
  if (!given) return false;
  localStorage.setItem('token', given);
  place.delete('token');
  history.replaceState(null, '', `/#${place}`);
  return true;
}
takeToken();
// A restarted server's address differs only in its fragment, so the browser would load nothing.
addEventListener('hashchange', () => takeToken() && location.reload());

/** An address in the page. */
export const addressOf = (place: Where): string => `#${new URLSearchParams(place)}`;
export const goTo = (place: Where): void => location.assign(addressOf(place));

export type Where = Record<string, string>;

export async function call<T>(method: string, route: string, where: Where = {}, body?: object): Promise<T> {
  const headers = { authorization: `Bearer ${localStorage.getItem('token')}`, 'content-type': 'application/json' };
  const init = { method, headers, body: JSON.stringify(body) };
  const response = await fetch(`/api/${route}?${new URLSearchParams(where)}`, init).catch(() => {
    throw new Error('The server cannot be reached. Is `ralphss ui` still running?');
  });
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? response.statusText);
  return response.json();
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Runs what the user asked for, and keeps its error to show. */
export function useAction(): { error?: string; isBusy: boolean; act(work: () => Promise<unknown>): Promise<void> } {
  const [error, setError] = useState<string>();
  const [isBusy, setBusy] = useState(false);
  const act = async (work: () => Promise<unknown>): Promise<void> => {
    setBusy(true);
    setError(undefined);
    await work().catch((fault) => setError(messageOf(fault)));
    setBusy(false);
  };
  return { error, isBusy, act };
}

/** Runs `load` whenever `key` or `version` changes. The old answer stays on show while only the version is new. */
export function useLoaded<T>(load: () => Promise<T>, key: string, version?: unknown): { value?: T; error?: string } {
  const [loaded, setLoaded] = useState<{ key: string; asked: number; value?: T; error?: string }>();
  useEffect(() => {
    const asked = performance.now();
    const keep = (result: { value: T } | { error: string }): void =>
      setLoaded((old) =>
        old && old.asked > asked ? old : { value: old?.key === key ? old.value : undefined, key, asked, ...result },
      );
    load().then(
      (value) => keep({ value }),
      (fault) => keep({ error: messageOf(fault) }),
    );
  }, [key, version]);
  return loaded?.key === key ? loaded : {};
}

export const useFetched = <T>(route: string, where: Where, version?: unknown): { value?: T; error?: string } =>
  useLoaded(() => call<T>('GET', route, where), route + addressOf(where), version);

/** The current time, once a second. As a `version`, it makes a component ask the server again. */
export function useClock(): number {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return now;
}
