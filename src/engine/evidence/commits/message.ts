import { join } from 'node:path';
import type { Render } from '../../../job/templates.js';
import { listDir, readTextIfPresent } from '../../../system/files.js';
import type { Git } from '../../../system/git/git.js';
import { logFields } from '../../../system/git/history.js';
import { clip, oneLine } from '../../../system/text.js';

const CONVENTIONAL = /^[a-z]+(\([^)]*\))?!?: /;
const TICKET = /[A-Z][A-Z0-9]+-\d+/;
const TICKET_PREFIX = new RegExp(`^\\[?${TICKET.source}\\]?:? `);
const LONGEST_SUBJECT = 72;
/** commitlint's limit for a line of the body is 100. */
const BODY_WIDTH = 90;

const TYPES: [type: string, words: RegExp][] = [
  ['fix', /^(fix|correct|repair|resolve|handle)\b/i],
  ['docs', /^(document|describe)\b|\b(readme|docs|documentation|changelog)\b/i],
  ['test', /^((add|write) (\S+ ){0,2}tests?|test)\b/i],
  ['refactor', /^(refactor|rename|move|extract|split|simplify)\b/i],
  ['chore', /^(commit|restore|bump|upgrade|remove|delete|take out)\b/i],
];

/** The convention that a repository's commit subjects follow. */
export interface CommitStyle {
  isConventional: boolean;
  /** A prefix such as "[ABC-12] ", with the ticket taken from the branch's name. */
  ticket: string;
}

export async function commitStyleOf(
  git: Git,
  { head, branch = '' }: { head?: string; branch?: string },
): Promise<CommitStyle> {
  const subjects = head ? await logFields(git, '%s', ['--no-merges', '--max-count=20', head]) : [];
  const most = (pattern: RegExp): boolean =>
    subjects.filter((subject) => pattern.test(subject)).length > subjects.length / 2;
  const hasCommitlint =
    listDir(git.top).some((name) => /^\.?commitlint/.test(name)) ||
    /"commitlint": *\{/.test(readTextIfPresent(join(git.top, 'package.json')) ?? '');
  const [ticket] = TICKET.exec(branch) ?? [];
  const example = subjects.map((subject) => TICKET_PREFIX.exec(subject)?.[0]).find(Boolean);
  return {
    isConventional: hasCommitlint || most(CONVENTIONAL),
    ticket: ticket && example && most(TICKET_PREFIX) ? example.replace(TICKET, ticket) : '',
  };
}

const wrapped = (text: string): string =>
  (text.match(new RegExp(`\\S.{0,${BODY_WIDTH - 1}}(?= |$)|\\S+`, 'g')) ?? []).join('\n  ');

export interface MessageFacts {
  /** The first task becomes the subject. */
  tasks: readonly string[];
  /** Text that goes into the body unchanged. */
  details?: string;
  files: readonly string[];
  phase: string;
}

export function commitMessage(
  render: Render,
  { tasks, details = '', files, phase }: MessageFacts,
  { isConventional, ticket }: CommitStyle,
): string {
  const [task = '', ...more] = tasks.map(oneLine);
  const type = TYPES.find(([, words]) => words.test(task.replace(/^\W+/, '')))?.[0] ?? 'feat';
  const isRestyled = isConventional && !CONVENTIONAL.test(task);
  const prefix = ticket + (isRestyled ? `${type}: ` : '');
  // commitlint refuses a subject that begins with a capital or ends in a full stop.
  const words = isRestyled ? task.replace(/\p{L}+/u, (word) => word.toLowerCase()).replace(/\.+$/, '') : task;
  const subject = clip(prefix + words, LONGEST_SUBJECT);
  const isWhole = more.length === 0 && subject.endsWith(task);
  const body = [
    details.trim(),
    isWhole ? '' : [task, ...more].map((text) => `- ${isConventional ? wrapped(text) : text}`).join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
  return render('commit/message', { subject, body, type, task, tasks: [task, ...more], files, phase }).trim();
}
