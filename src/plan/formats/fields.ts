import { stringify } from 'yaml';
import { UserError } from '../../system/errors.js';
import { clip, oneLine, printable } from '../../system/text.js';
import { type Doubt, doubtAt } from '../plan.js';
import { isRecord, lineOf, type Values } from './data.js';

import type { Reference, State } from './items.js';

/** An unknown field with such a name is reported even if it holds one word, as it may change what is done, or when. */
const MAY_AFFECT_WORK =
  /dep(s|end)|block|after|before|requires|prereq|order|wave|parent|^(status|state|done|completed?|passes|skip\w*)$|verif|command/i;
const BOOKKEEPING =
  /(?:[a-z]At|_at)$|^(\$schema|meta|metadata|version|created|updated|author|owner|assignee|labels|tags|category|type|complexity|effort|estimate.*)$/;

const STATES: [State, RegExp][] = [
  ['done', /^(done|completed?|closed)$/],
  ['optional', /^(cancell?ed|deferred|skipped|won.?t.?(do|fix))$/],
  ['open', /^(|open|pending|to.?do|in.?progress|(in.)?review|blocked|hooked|error)$/],
];

export const names = (list: string): ReadonlySet<string> => new Set(list.split(/\s+/));

function isEmpty(value: unknown): boolean {
  return typeof value === 'object' ? Object.keys(value ?? {}).length === 0 : value === undefined || value === '';
}

/** Collects the doubts about a file: one for each cause, however many tasks share it. */
export class Doubts {
  private readonly byCause = new Map<string, Doubt>();

  add(line: number, message: string): void {
    if (!this.byCause.has(message)) this.byCause.set(message, doubtAt(line, message));
  }

  get all(): Doubt[] {
    return [...this.byCause.values()];
  }
}

/** A record of a task file. It notes which fields were asked for, so that the others can be reported. */
export class Fields {
  readonly line: number;
  readonly values: Values;
  private readonly asked = new Set<string>();

  constructor(value: unknown, line: number) {
    if (!isRecord(value))
      throw new UserError(
        `Line ${line}: expected a record with named fields.`,
        'Write it like the others, with a title.',
      );
    this.values = value;
    this.line = line;
  }

  lineOf(key: string): number {
    return lineOf(this.values, key);
  }

  private take(key: string): unknown {
    this.asked.add(key);
    return this.values[key] ?? undefined;
  }

  private wrong(key: string, expected: string): UserError {
    return new UserError(`Line ${this.lineOf(key)}: "${key}" must be ${expected}.`, 'Correct that field in the file.');
  }

  /** The field's value as text. A list or a record is written as YAML. */
  text(key: string): string {
    const value = this.take(key);
    if (isEmpty(value)) return '';
    return printable(typeof value === 'object' ? stringify(value, { lineWidth: 0 }) : String(value)).trim();
  }

  /** The fields that are not empty, each as "name: value". */
  labelled(...keys: string[]): string[] {
    return keys.flatMap((key) => {
      const text = this.text(key);
      return text ? `${key}:${/\n|^- /.test(text) ? '\n' : ' '}${text}` : [];
    });
  }

  title(...keys: string[]): string {
    const title = keys.map((key) => oneLine(this.text(key))).find(Boolean);
    if (!title)
      throw new UserError(`Line ${this.line}: a task needs a "${keys[0]}".`, `Add a "${keys[0]}" field to that task.`);
    return title;
  }

  flag(key: string): boolean {
    const text = this.text(key);
    if (!/^(|true|false|yes|no)$/i.test(text)) throw this.wrong(key, 'true or false');
    return /^(true|yes)$/i.test(text);
  }

  records(key: string): Fields[] {
    const list = this.take(key) ?? [];
    if (!Array.isArray(list)) throw this.wrong(key, 'a list');
    return list.map((value, index) => new Fields(value, lineOf(list, String(index))));
  }

  references(key: string): Reference[] | undefined {
    const value = this.take(key);
    if (value === undefined) return undefined;
    const ids: unknown[] = [value].flat();
    if (ids.some((id) => typeof id === 'object')) throw this.wrong(key, 'a list of ids');
    return ids.filter((id) => id !== '').map((id) => ({ id: String(id), line: this.lineOf(key) }));
  }

  state(doubts: Doubts): State {
    const status = this.text('status').toLowerCase();
    const [state] = STATES.find(([, pattern]) => pattern.test(status)) ?? [];
    if (!state) {
      const message = `the status "${clip(oneLine(status), 40)}" is not known, so its tasks are read as open. If they are not, write "done" or "deferred".`;
      doubts.add(this.lineOf('status'), message);
    }
    return state ?? 'open';
  }

  /** The fields not yet read that could hold work or order, as text. Each is added to `doubts`. Call this last. */
  rest(known: ReadonlySet<string>, doubts?: Doubts, fix = 'Move it into "description", or remove it.'): string[] {
    const keys = Object.keys(this.values).filter((key) => {
      const value = this.values[key];
      if (this.asked.has(key) || known.has(key) || BOOKKEEPING.test(key) || isEmpty(value)) return false;
      return MAY_AFFECT_WORK.test(key) || typeof value === 'object' || /\S\s+\S|\P{ASCII}/u.test(String(value));
    });
    for (const key of keys) {
      const message = `the field "${clip(oneLine(printable(key)), 40)}" is not understood. The agent sees it, but it sets no task, check or order. ${fix}`;
      doubts?.add(this.lineOf(key), message);
    }
    return this.labelled(...keys);
  }
}
