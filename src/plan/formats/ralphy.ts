// ralphy's list of tasks, in YAML or JSON.
import type { Plan } from '../plan.js';
import { isJson, readJson, readYaml } from './data.js';
import { Doubts, Fields, names } from './fields.js';
import type { Format, FormatOptions } from './format.js';
import { type Item, planOfItems } from './items.js';
import { joined, proofIn } from './proof.js';

function itemOf(task: Fields, doubts: Doubts): Item {
  const title = task.title('title', 'name');
  const description = task.text('description');
  const state = task.flag('completed') ? 'done' : task.state(doubts);
  const work = description.replace(/(?<=[.!])\n(?=Run )/g, '\n\n');
  return {
    id: task.text('id') || undefined,
    title,
    line: task.line,
    // ralphy has neither this field nor the criteria and the files, but people add them.
    after: task.references('depends_on'),
    state,
    proof: joined([
      proofIn(work, 'work', task.lineOf('description')),
      proofIn(task.text('acceptance_criteria'), 'criteria', task.lineOf('acceptance_criteria')),
    ]),
    details: [
      description,
      ...task.labelled('files', 'acceptance_criteria'),
      ...task.rest(names(''), state === 'open' ? doubts : undefined),
    ],
  };
}

function read(text: string, { name }: FormatOptions): Plan {
  const root = new Fields(isJson(text, '') ? readJson(text) : readYaml(text), 1);
  const doubts = new Doubts();
  const batches = new Map<number, Item[]>();
  const ids = new Map<string, string>();
  root.records('tasks').forEach((task, place) => {
    // A task with no group forms a batch alone, under a unique negative number.
    const group = Math.max(0, Number(task.text('parallel_group'))) || -1 - place;
    const item = itemOf(task, doubts);
    // Titles may repeat, and a dependency may name either an id or a title.
    const id = item.id ?? `task ${place + 1}`;
    if (!ids.has(item.title)) ids.set(item.title, id);
    if (!batches.has(group)) batches.set(group, []);
    batches.get(group)?.push({ ...item, id });
  });
  const tasks = [...batches.values()].flat();
  for (const { id = '' } of tasks) ids.set(id, id);
  for (const other of tasks.flatMap(({ after = [] }) => after)) other.id = ids.get(other.id) ?? other.id;
  const groups = [...batches.keys()];
  if (groups.every((group) => group > 0)) groups.sort((a, b) => a - b);
  const items = groups.flatMap((group, at) => {
    const before = (batches.get(groups[at - 1] ?? 0) ?? []).map(({ id = '', line }) => ({ id, line }));
    // A task in no group follows the one before it in running order, which a stated dependency may change.
    const implied = group < 0 && before.length === 1 ? undefined : before;
    return (batches.get(group) ?? []).map((item) => ({ ...item, after: item.after ?? implied }));
  });
  return planOfItems({
    format: ralphy.name,
    title: root.text('title') || root.text('name') || name,
    context: [root.text('description'), ...root.rest(names('project'), doubts)],
    items,
    phasesAt: 'the tasks, by parallel group',
    doubts: doubts.all,
  });
}

export const ralphy: Format = {
  name: 'ralphy',
  owns(text, fileName) {
    if (isJson(text, fileName))
      return (
        /"tasks"\s*:/.test(text) &&
        /"(completed|parallel_group)"\s*:/.test(text) &&
        !/"(userStories|stories|passes|subtasks|testStrategy)"\s*:/.test(text)
      );
    if (/\.ya?ml$/i.test(fileName)) return text.trim() !== '';
    // Standard input has no file name to go by. A second `---` means that the text is markdown with front matter.
    const lines = text.split('\n').filter((line) => !/^\s*(#|$)/.test(line));
    const [first, second = ''] = lines[0] === '---' ? lines.slice(1) : lines;
    return first?.trim() === 'tasks:' && /^\s*- +\w+:/.test(second) && lines.lastIndexOf('---') <= 0;
  },
  read,
};
