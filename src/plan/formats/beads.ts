// Beads' issues.jsonl: one issue a line, in the order of their ids.
import { UserError } from '../../system/errors.js';
import { unprovenIn } from '../markdown/checks.js';
import type { Doubt, Section, Sketch } from '../plan.js';
import { lineOf, readJson } from './data.js';
import { Fields } from './fields.js';
import type { Format, FormatOptions } from './format.js';
import { family, type Item, planOfItems } from './items.js';

const KNOWN = `_type content_hash spec_id is_blocked created_by close_reason closed_by_session lease_granted_node
  external_ref source_system source_repo source_repo_path compaction_level compacted_at_commit original_size sender no_history
  wisp_type storage_class bonded_from await_type await_id timeout waiters source_formula source_location mol_type work_type
  event_kind actor target payload deleted_by delete_reason original_type dependency_count dependent_count comment_count parent`.split(
  /\s+/,
);
const BLOCKING = /^(blocks|conditional-blocks|waits-for|)$/;
const NOT_WORK = /^(message|event|agent|role|rig|merge-request)$/;
const DEEPEST = 20;

interface Issue extends Item {
  id: string;
  children: Issue[];
  parent?: string;
  fields: Fields;
}

function whyNotWork(issue: Fields): string | undefined {
  const [status, type] = [issue.text('status'), issue.text('issue_type')];
  if (status === 'tombstone') return 'deleted';
  if (status === 'pinned' || issue.flag('pinned')) return 'pinned';
  if (issue.flag('is_template')) return 'template';
  if (issue.text('_type') === 'memory') return 'memory';
  return NOT_WORK.test(type) ? type : undefined;
}

function issueOf(issue: Fields, gone: ReadonlySet<string>): Issue {
  const [id, title] = [issue.title('id'), issue.title('title')];
  const links = issue
    .records('dependencies')
    .map((link) => ({ id: link.text('depends_on_id'), type: link.text('type'), line: issue.line }))
    .filter((link) => !gone.has(link.id));
  const comments = issue.records('comments').map((comment) => comment.text('text'));
  const own = {
    title,
    text: `${id}: ${title}`,
    state: issue.state(),
    after: links.filter(({ type }) => BLOCKING.test(type)),
    hasOwnWork: issue.text('issue_type') !== 'epic',
    checks: [
      ...issue.checks('acceptance_criteria', 'criteria'),
      ...issue.checks('description', 'work'),
      ...['design', 'notes'].flatMap((key) => issue.checks(key, 'notes')),
    ],
    details: [
      issue.text('description'),
      ...issue.labelled('design', 'acceptance_criteria', 'notes', 'defer_until'),
      ...comments,
    ],
  };
  const parent = links.find(({ type }) => type === 'parent-child')?.id;
  return { ...issue.item(own, KNOWN), id, parent, children: [], fields: issue };
}

const priorityOf = (issue: Fields): number => Number(/\d+/.exec(issue.text('priority'))?.[0] ?? 2);
const createdAt = (issue: Fields): number => Date.parse(issue.text('created_at'));

/** An open epic of epics is only a heading over them. */
const isHeading = ({ children, hasOwnWork, state }: Issue): boolean =>
  !hasOwnWork && state === 'open' && children.length > 1 && children.every((child) => !child.hasOwnWork);

/** Removes a heading from the dependencies. Its child epics become phases, and inherit its links in both directions. */
function dissolve(heading: Issue, all: readonly Issue[]): void {
  const { id, children, after = [] } = heading;
  const inside = new Set(family(heading));
  for (const other of all) {
    const heirs = inside.has(other) ? [] : children;
    other.after = other.after?.flatMap((link) =>
      link.id === id ? heirs.map((heir) => ({ ...link, id: heir.id })) : link,
    );
  }
  for (const child of children) child.after = [...after, ...(child.after ?? [])];
}

function recordsIn(text: string, doubts: Doubt[]): Fields[] {
  // `bd list --json` prints one array.
  const list = /^\s*\[/.test(text) ? readJson(text) : undefined;
  if (Array.isArray(list)) return list.map((issue, at) => new Fields(issue, lineOf(list, String(at)), doubts));
  return text
    .split('\n')
    .flatMap((line, at) => (line.trim() === '' ? [] : new Fields(readJson(line, at + 1), at + 1, doubts)));
}

function read(text: string, { name }: FormatOptions): Sketch {
  const doubts: Doubt[] = [];
  const records = recordsIn(text, doubts);
  const notWork = records.filter(whyNotWork);
  const gone = new Set(notWork.map((issue) => issue.text('id')));
  const issues = records
    .filter((record) => !whyNotWork(record))
    .sort((a, b) => priorityOf(a) - priorityOf(b) || createdAt(a) - createdAt(b) || 0)
    .map((record) => issueOf(record, gone));
  const byId = new Map(issues.map((issue) => [issue.id, issue]));
  // By Beads' naming, "a-1.2" is a child of "a-1" even if no link says so.
  const parentOf = ({ id, parent }: Issue): Issue | undefined => byId.get(parent ?? /^(.+)\.\d+$/.exec(id)?.[1] ?? '');
  const items: Issue[] = [];
  for (const issue of issues) {
    let depth = 0;
    for (let above = parentOf(issue); above; above = parentOf(above)) {
      if (++depth > DEEPEST)
        throw new UserError(
          `Line ${issue.line}: the parents of "${issue.id}" form a cycle, or nest over ${DEEPEST} deep.`,
          'Remove a parent-child dependency.',
        );
    }
    const parent = parentOf(issue);
    if (!parent && issue.parent && issue.state === 'open')
      issue.fields.doubt('', `the parent "${issue.parent}" is not in the file. Correct or remove that dependency.`);
    (parent?.children ?? items).push(issue);
  }
  const headings = items.filter(isHeading);
  for (const heading of headings) dissolve(heading, issues);
  const phases = items.flatMap((item) => (isHeading(item) ? item.children : item));
  return planOfItems(phases, {
    title: name,
    context: headings.flatMap(({ title, details }) => [title, ...details]),
    checks: headings.flatMap(({ checks = [] }) => checks),
    manualChecks: headings.flatMap(({ fields }) => unprovenIn(fields.text('acceptance_criteria'))),
    phasesAt: 'the epics and the issues outside them, by priority',
    sections: headings.map(({ line, title }): Section => ({ line, title, role: 'context' })),
    omissions: notWork.map((issue) => ({
      lines: [issue.line, issue.line],
      text: issue.text('title'),
      why: whyNotWork(issue) ?? '',
    })),
    doubts,
  });
}

export const beads: Format = {
  name: 'Beads',
  owns(text, fileName) {
    const [first = ''] = text.trimStart().split('\n', 1);
    if (/\.(jsonl|ndjson)$/i.test(fileName)) return first !== '';
    if (/^\s*\[\s*\{/.test(text)) return /"issue_type"\s*:/.test(text);
    return (
      /^\{.*\}\s*$/.test(first) && /"issue_type"\s*:/.test(first) && !/"(userStories|stories|tasks)"\s*:/.test(first)
    );
  },
  read,
};
