// Task Master's tasks.json: lists of tasks under tags, or in older files one list at the top.
import { UserError } from '../../system/errors.js';
import { listSome, plural } from '../../system/text.js';
import { passagesOf } from '../markdown/outline.js';
import { doubtAt, type Section, type Sketch } from '../plan.js';
import { isJson, isRecord, readJson } from './data.js';
import { Fields } from './fields.js';
import type { Format, FormatOptions } from './format.js';
import { type Item, isOpen, planOfItems } from './items.js';

const KNOWN = `priority parentId parentTaskId actualEffort databaseId recommendedSubtasks expansionPrompt
  complexityReasoning complexityScore previousStatus skills`.split(/\s+/);
const GUIDANCE = [
  'implementationApproach',
  'relevantFiles',
  'codebasePatterns',
  'existingInfrastructure',
  'scopeBoundaries',
  'technicalConstraints',
];
const CRITERIA = ['testStrategy', 'acceptanceCriteria'];

function itemOf(task: Fields, place: number, parent?: { id: string; siblings: Set<string> }): Item {
  const own = task.text('id') || String(place + 1);
  const id = parent && !own.startsWith(`${parent.id}.`) ? `${parent.id}.${own}` : own;
  const title = task.title('title');
  const state = task.state();
  const subtasks = task.records('subtasks');
  const siblings = new Set(subtasks.map((subtask) => subtask.text('id')));
  const children = subtasks.map((subtask, at) => itemOf(subtask, at, { id, siblings }));
  // Task Master never offers the open subtasks of a finished task again.
  const stranded = state === 'done' ? children.filter(isOpen) : [];
  for (const child of stranded) child.state = 'optional';
  if (stranded.length > 0)
    task.doubt(
      '',
      `task ${id} is done, so its ${plural(stranded.length, 'open subtask')} became optional. Set the task to "pending", or its subtasks to "done".`,
    );
  // In a subtask, a bare number names a sibling if there is such a sibling, and otherwise a top-level task.
  const after = (task.references('dependencies') ?? []).map((other) =>
    parent?.siblings.has(other.id) && !other.id.includes('.') && other.id !== own
      ? { ...other, id: `${parent.id}.${other.id}` }
      : other,
  );
  const details = [task.text('description'), task.text('details'), ...task.labelled(...GUIDANCE, ...CRITERIA)];
  const steps = passagesOf(task.text('details'));
  const checks = CRITERIA.flatMap((key) => task.checks(key, 'criteria'));
  return task.item({ id, title, text: `${id}: ${title}`, state, after, children, details, steps, checks }, KNOWN);
}

interface Tag {
  name: string;
  fields: Fields;
  open: number;
}

function tagsIn(root: Fields): Tag[] {
  // Some files keep their tags under "tags", and may repeat a tag at the top level.
  const holders = [root, ...(isRecord(root.values.tags) ? [new Fields(root.values.tags, root.lineOf('tags'))] : [])];
  const tagged = holders
    .flatMap((holder) =>
      Object.entries(holder.values)
        .filter(([, value]) => isRecord(value) && 'tasks' in value)
        .map(([name, value]) => ({ name, fields: new Fields(value, holder.lineOf(name)) })),
    )
    .filter(({ name }, at, all) => all.findIndex((other) => other.name === name) === at);
  const untagged = Array.isArray(root.values.tasks) || tagged.length === 0;
  const name = tagged.some((tag) => tag.name === 'master') ? 'untagged' : 'master';
  return [...(untagged ? [{ name, fields: root }] : []), ...tagged].map((tag) => ({
    ...tag,
    // A copy is counted, so that a tag that is not chosen raises no doubts.
    open: new Fields(tag.fields.values).records('tasks').filter((task) => task.state() === 'open').length,
  }));
}

function chosenTag(tags: readonly Tag[], wanted?: string): Tag {
  const withTasks = tags.filter(({ fields }) => fields.records('tasks').length > 0);
  const likely = [tags.filter(({ open }) => open > 0), withTasks].find((list) => list.length > 0) ?? tags;
  const tag = wanted
    ? (tags.find(({ name }) => name === wanted) ?? tags.find(({ fields }) => String(fields.line) === wanted))
    : (likely.find(({ name }) => name === 'master') ?? likely[0]);
  if (tag) return tag;
  throw new UserError(`--phases-at ${wanted} names no tag.`, `Give one of: ${listSome(tags.map(({ name }) => name))}.`);
}

function read(text: string, { name, phasesAt }: FormatOptions): Sketch {
  const root = new Fields(readJson(text));
  const tags = tagsIn(root);
  const tag = chosenTag(tags, phasesAt);
  const others = tags.filter((other) => other !== tag);
  const items = tag.fields.records('tasks').map((task, place) => itemOf(task, place));
  const about = [tag.fields.values.metadata, root.values.meta].find(isRecord) ?? {};
  const description = tag.fields.text('description');
  const tagNames = tags.map((other) => other.name);
  const holders = [...new Set([root, tag.fields])];
  const rest = holders.flatMap((fields) => fields.rest(tagNames, 'a task'));
  const passedOver = (phasesAt ? [] : others.filter(({ open }) => open > 0)).map((other) => {
    const flag = /^[\w.-]+$/.test(other.name) ? other.name : String(other.fields.line);
    const message = `the tag "${other.name}" has ${plural(other.open, 'open task')}, left out: a job takes one tag, here "${tag.name}". For that one, add --phases-at ${flag}.`;
    return { ...doubtAt(other.fields.line, message), phasesAt: flag };
  });
  return planOfItems(items, {
    title: typeof about.projectName === 'string' ? about.projectName : tag.name === 'master' ? name : tag.name,
    context: [typeof about.description === 'string' ? about.description : '', description, ...rest],
    phasesAt: `the tasks of the tag "${tag.name}"`,
    sections: others.map(
      ({ name, fields }): Section => ({ line: fields.line, title: `Tag ${name}`, role: 'left-out' }),
    ),
    doubts: [...holders.flatMap(({ doubts }) => doubts), ...passedOver],
  });
}

export const taskMaster: Format = {
  name: 'Task Master',
  owns: (text, fileName) =>
    isJson(text, fileName) &&
    /"tasks"\s*:/.test(text) &&
    !/"(userStories|stories|passes)"\s*:/.test(text) &&
    /"(testStrategy|subtasks|status)"\s*:|^\s*\{\s*"[^"]+"\s*:\s*\{\s*"tasks"/.test(text),
  read,
};
