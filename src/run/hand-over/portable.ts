// Converts a job for another machine by removing local paths, raw output and secrets, and converts it back.

import { homedir } from 'node:os';
import type { JobEvent } from '../../job/journal/events.js';
import { worktreeDir } from '../../job/layout.js';
import { eventUpgrader } from '../../job/migrate/event.js';
import { Screen } from '../../screen/screen.js';
import { stateDir, treeTop } from '../../system/paths.js';

const STAYS_HERE = ['text', 'thinking', 'tool-call', 'tool-result', 'usage', 'order'];
/** These fields refer to things that only this machine has. `notify` is among a run's flags. */
const LOCAL_FIELDS = ['checkpoint', 'sessionId', 'sessionKey', 'resumes', 'told', 'notify'];

const escaped = (text: string): string => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');

export class Portable {
  /** Pairs each local folder with its placeholder. Inner folders come first, so that they are replaced first. */
  private readonly places: [path: string, mark: string][];
  readonly screen: Screen;

  constructor(root: string) {
    this.places = [
      [worktreeDir(root, '', ''), '@ralphss-worktrees@'],
      [treeTop(root), '@ralphss-repository@'],
      [stateDir(), '@ralphss-state@'],
      [homedir(), '@ralphss-home@'],
    ];
    this.screen = Screen.around(root);
  }

  async hasSecret(text: string): Promise<boolean> {
    return (await this.screen.secretsIn(text)).length > 0;
  }

  outgoing(text: string): string {
    return this.places.reduce(
      (changed, [path, mark]) =>
        path.length > 1 && changed.includes(path)
          ? changed.replace(new RegExp(`(?<![\\w./@-])${escaped(path)}(?![\\w-]|\\.\\w)`, 'g'), mark)
          : changed,
      text,
    );
  }

  incoming(text: string): string {
    return text.includes('@ralphss-')
      ? this.places.reduce((changed, [path, mark]) => changed.replaceAll(mark, () => path), text)
      : text;
  }

  async journalOut(events: readonly JobEvent[]): Promise<string> {
    const clean = (key: string, value: unknown): unknown =>
      LOCAL_FIELDS.includes(key) ? undefined : typeof value === 'string' ? this.outgoing(value) : value;
    const travelling = events
      .filter(({ type }) => !STAYS_HERE.includes(type))
      .map((event) => ('tail' in event && event.passed ? { ...event, tail: '' } : event));
    return (await this.screen.blankOutStrings(travelling)).map((event) => `${JSON.stringify(event, clean)}\n`).join('');
  }

  journalIn(text: string): JobEvent[] {
    const local = (_: string, value: unknown): unknown => (typeof value === 'string' ? this.incoming(value) : value);
    const upgrade = eventUpgrader();
    return text.split('\n').flatMap((line) => (line ? upgrade(JSON.parse(line, local)) : []));
  }
}
