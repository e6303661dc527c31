// A job as any machine can read it: with no path of this one, no raw output and no secret.

import { homedir } from 'node:os';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { SECRET_PATTERN, secretsIn } from '../../engine/evidence/commits/secrets.js';
import type { JobEvent } from '../../job/journal/events.js';
import { worktreeDir } from '../../job/layout.js';
import { eventUpgrader } from '../../job/migrate/event.js';
import { readTextIfPresent } from '../../system/files.js';
import { stateDir, treeTop } from '../../system/paths.js';

const STAYS_HERE = ['text', 'thinking', 'tool-call', 'tool-result', 'usage', 'order'];
/** Fields that name what only this machine has. `notify` is among a run's flags. */
const LOCAL_FIELDS = ['checkpoint', 'sessionId', 'sessionKey', 'resumes', 'told', 'notify'];
const WEBHOOK =
  /https:\/\/(?:hooks\.slack\.com|discord(?:app)?\.com\/api\/webhooks|ntfy\.sh)\/[\w/-]+|:\/\/[^\s/:@]+:[^\s/@$]{8,}@(?!localhost|127\.)/g;
const KEY = new RegExp(`-----BEGIN [A-Z ]*PRIVATE KEY[^]*|(?:${SECRET_PATTERN})[\\w-]*`, 'gm');
const SHORTEST_SECRET = 12;

const escaped = (text: string): string => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');

export class Portable {
  /** Each folder with its stand-in, inner ones first. */
  private readonly places: [path: string, mark: string][];
  private readonly secrets: string[];

  constructor(root: string) {
    this.places = [
      [worktreeDir(root, '', ''), '@ralphss-worktrees@'],
      [treeTop(root), '@ralphss-repository@'],
      [stateDir(), '@ralphss-state@'],
      [homedir(), '@ralphss-home@'],
    ];
    const files = [root, treeTop(root)].flatMap((dir) =>
      ['.env', '.env.local'].map((name) => readTextIfPresent(join(dir, name)) ?? ''),
    );
    this.secrets = [process.env, ...files.map(parseEnv)]
      .flatMap((variables) => Object.entries<string | undefined>(variables as Record<string, string>))
      .flatMap(([name, value = '']) =>
        /(KEY|TOKEN|SECRET|PASS(WORD)?)S?($|_)/i.test(name) && value.length >= SHORTEST_SECRET && !value.startsWith('/')
          ? value
          : [],
      );
  }

  hasSecret(text: string): boolean {
    return (
      secretsIn(text).length > 0 || text.match(WEBHOOK) !== null || this.secrets.some((secret) => text.includes(secret))
    );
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

  journalOut(events: readonly JobEvent[]): string {
    const clean = (key: string, value: unknown): unknown => {
      if (LOCAL_FIELDS.includes(key)) return undefined;
      if (typeof value !== 'string') return value;
      const known = this.secrets.reduce((text, secret) => text.replaceAll(secret, '[secret]'), value);
      return this.outgoing(known.replace(KEY, '[secret]').replace(WEBHOOK, '[secret]'));
    };
    return events
      .filter(({ type }) => !STAYS_HERE.includes(type))
      .map((event) => `${JSON.stringify('tail' in event && event.passed ? { ...event, tail: '' } : event, clean)}\n`)
      .join('');
  }

  journalIn(text: string): JobEvent[] {
    const local = (_: string, value: unknown): unknown => (typeof value === 'string' ? this.incoming(value) : value);
    const upgrade = eventUpgrader();
    return text.split('\n').flatMap((line) => (line ? upgrade(JSON.parse(line, local)) : []));
  }
}
