// The one place for typed text. The server stores it by project, so it outlasts reloads, windows and restarts.

import { createContext } from 'preact';
import { useContext, useLayoutEffect, useState } from 'preact/hooks';
import { call } from './client.js';

/** Null removes a draft. */
type Edits = Record<string, string | null>;

export class Drafts {
  private saved: Edits = {};
  private isSyncing = false;
  readonly listeners = new Set<() => void>();

  constructor(readonly project: string) {}

  /** Edits that the server has not confirmed. They are in the tab's storage, in case the server is down. */
  private get unsent(): Edits {
    return JSON.parse(sessionStorage.getItem(this.project) ?? '{}');
  }

  get all(): Edits {
    return { ...this.saved, ...this.unsent };
  }

  get(key: string): string | undefined {
    return this.all[key] ?? undefined;
  }

  edit(edits: Edits): void {
    this.publish({ ...this.unsent, ...edits });
    void this.sync();
  }

  /** Sends this window's edits, and takes up those of other windows. One request at a time keeps edits in order. */
  async sync(): Promise<void> {
    if (this.isSyncing) return;
    this.isSyncing = true;
    const sent = this.unsent;
    const saved = await call<Edits>('PATCH', 'drafts', { project: this.project }, sent).catch(() => {});
    this.isSyncing = false;
    if (!saved) return;
    this.saved = saved;
    const typedSince = Object.entries(this.unsent).filter(([key, text]) => text !== sent[key]);
    this.publish(Object.fromEntries(typedSince));
    if (typedSince.length > 0) await this.sync();
  }

  private publish(unsent: Edits): void {
    sessionStorage.setItem(this.project, JSON.stringify(unsent));
    for (const listener of this.listeners) listener();
  }
}

export const DraftsContext = createContext(new Drafts(''));

/** The project's drafts. The component is drawn again whenever they may have changed. */
export function useDrafts(): Drafts {
  const drafts = useContext(DraftsContext);
  const [, setChanges] = useState(0);
  useLayoutEffect(() => {
    const redraw = (): void => setChanges((count) => count + 1);
    drafts.listeners.add(redraw);
    return () => void drafts.listeners.delete(redraw);
  }, [drafts]);
  return drafts;
}

export function useDraft(key: string, initial = ''): [text: string, setText: (text: string | null) => void] {
  const drafts = useDrafts();
  return [drafts.get(key) ?? initial, (text) => drafts.edit({ [key]: text })];
}
