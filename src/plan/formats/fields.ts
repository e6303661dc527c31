import { stringify } from 'yaml';
import { UserError } from '../../system/errors.js';
import { clip, oneLine, printable } from '../../system/text.js';
import { checksIn, type FieldRole } from '../markdown/checks.js';
import { type Check, type Doubt, doubtAt } from '../plan.js';
import { isRecord, lineOf, type Values } from './data.js';
import { type Item, isOpen } from './items.js';

/** An unknown field with such a name is reported even if it holds one word, as it may change what is done, or when. */
const MAY_AFFECT_WORK =
  /dep(s|end)|block|after|before|requires|prereq|order|wave|parent|^(status|state|done|completed?|passes|skip\w*)$|verif|command/i;
const BOOKKEEPING =
  /(?:[a-z]At|_at)$|^(\$schema|meta|metadata|version|created|updated|author|owner|assignee|labels|tags|category|type|complexity|effort|estimate.*)$/;

const STATES: [Item['state'], RegExp][] = [
  ['done', /^(done|completed?|closed)$/],
  ['optional', /^(cancell?ed|deferred|skipped|won.?t.?(do|fix))$/],
  ['open', /^(|open|pending|to.?do|in.?progress|(in.)?review|blocked|hooked|error)$/],
];

function isEmpty(value: unknown): boolean {
  return typeof value === 'object' ? Object.keys(value ?? {}).length === 0 : value === undefined || value === '';
}

/** A list or a record is written as YAML. */
function asText(value: unknown): string {
  if (isEmpty(value)) return '';
  return printable(typeof value === 'object' ? stringify(value, { lineWidth: 0 }) : String(value)).trim();
}

/** A record of a task file. It notes which fields were asked for, so that the others can be reported. */
export class Fields {
  readonly values: Values;
  private readonly asked = new Set<string>();

  /** All the records of a file share one list of `doubts`. */
  constructor(
    value: unknown,
    readonly line: number = 1,
    readonly doubts: Doubt[] = [],
  ) {
    if (!isRecord(value))
      throw new UserError(
        `Line ${line}: expected a record with named fields.`,
        'Write it like the others, with a title.',
      );
    this.values = value;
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

  /** Many records may give cause for the same doubt, which is then noted only once. */
  doubt(key: string, message: string): void {
    if (!this.doubts.some((other) => other.message.endsWith(`: ${message}`)))
      this.doubts.push(doubtAt(key ? this.lineOf(key) : this.line, message));
  }

  /** Which of a field's spellings this record uses. */
  keyAmong(...keys: string[]): string {
    return keys.find((key) => !isEmpty(this.values[key])) ?? keys.find((key) => key in this.values) ?? '';
  }

  text(key: string): string {
    return asText(this.take(key));
  }

  texts(key: string): string[] {
    return [this.take(key) ?? []].flat().map(asText);
  }

  firstText(...keys: string[]): string {
    return keys.map((key) => this.text(key)).find(Boolean) ?? '';
  }

  /** The fields that are not empty, each as "name: value". */
  labelled(...keys: string[]): string[] {
    return keys.flatMap((key) => {
      const text = this.text(key);
      return text ? `${key}:${/\n|^- /.test(text) ? '\n' : ' '}${text}` : [];
    });
  }

  title(...keys: string[]): string {
    const title = oneLine(this.firstText(...keys));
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
    return list.map((value, index) => new Fields(value, lineOf(list, String(index)), this.doubts));
  }

  references(key: string): Item['after'] {
    const value = this.take(key);
    if (value === undefined) return undefined;
    const ids: unknown[] = [value].flat();
    if (ids.some((id) => typeof id === 'object')) throw this.wrong(key, 'a list of ids');
    return ids.filter((id) => id !== '').map((id) => ({ id: String(id), line: this.lineOf(key) }));
  }

  /** The checks in a field of markdown. `text` is that markdown, if it is not the field's value as it stands. */
  checks(key: string, role: FieldRole, text: string = this.text(key)): Check[] {
    const line = this.lineOf(key);
    return checksIn(text, role, line).map((check) => ({ ...check, line }));
  }

  state(): Item['state'] {
    const status = this.text('status').toLowerCase();
    const [state] = STATES.find(([, pattern]) => pattern.test(status)) ?? [];
    if (!state) {
      const message = `the status "${clip(oneLine(status), 40)}" is not known, so its tasks are read as open. If they are not, write "done" or "deferred".`;
      this.doubt('status', message);
    }
    return state ?? 'open';
  }

  /** The fields not yet read that could hold work or order, as text. Call this last. */
  rest(known: readonly string[] = [], home = '"description"', isDoubted = true): string[] {
    const keys = Object.keys(this.values).filter((key) => {
      const value = this.values[key];
      if (this.asked.has(key) || known.includes(key) || BOOKKEEPING.test(key) || isEmpty(value)) return false;
      return MAY_AFFECT_WORK.test(key) || typeof value === 'object' || /\S\s+\S|\P{ASCII}/u.test(String(value));
    });
    for (const key of isDoubted ? keys : []) {
      const message = `the field "${clip(oneLine(printable(key)), 40)}" is not understood. The agent sees it, but it sets no task, check or order. Move it into ${home}, or remove it.`;
      this.doubt(key, message);
    }
    return this.labelled(...keys);
  }

  /** Completes an item with its line, and with the `rest` of the fields as details. */
  item(own: Omit<Item, 'line'>, known?: readonly string[], home?: string): Item {
    return { ...own, line: this.line, details: [...own.details, ...this.rest(known, home, isOpen(own))] };
  }
}
