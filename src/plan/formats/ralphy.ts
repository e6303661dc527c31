// ralphy's list of tasks, in YAML or JSON.
import type { Sketch } from '../plan.js';
import { isJson, readJson, readYaml } from './data.js';
import { Fields } from './fields.js';
import type { Format, FormatOptions } from './format.js';
import { type Item, planOfItems } from './items.js';

function itemOf(task: Fields, place: number): Item {
  const description = task.text('description');
  return task.item({
    id: task.text('id') || `task ${place + 1}`,
    title: task.title('title', 'name'),
    state: task.flag('completed') ? 'done' : task.state(),
    // ralphy has neither this field nor the criteria and the files, but people add them.
    after: task.references('depends_on'),
    checks: [
      ...task.checks('description', 'work', description.replace(/(?<=[.!])\n(?=Run )/g, '\n\n')),
      ...task.checks('acceptance_criteria', 'criteria'),
    ],
    details: [description, ...task.labelled('files', 'acceptance_criteria')],
  });
}

function read(text: string, { name }: FormatOptions): Sketch {
  const root = new Fields(isJson(text, '') ? readJson(text) : readYaml(text));
  const tasks = root.records('tasks').map((task, place) => ({
    // A task with no group is alone in one, under a unique negative number.
    group: Math.max(0, Number(task.text('parallel_group'))) || -1 - place,
    ...itemOf(task, place),
  }));
  // A dependency may name either an id or a title.
  for (const other of tasks.flatMap(({ after = [] }) => after))
    other.id =
      (tasks.find(({ id }) => id === other.id) ?? tasks.find(({ title }) => title === other.id))?.id ?? other.id;
  const groups = [...new Set(tasks.map(({ group }) => group))];
  if (groups.every((group) => group > 0)) groups.sort((a, b) => a - b);
  const batches = groups.map((number) => tasks.filter(({ group }) => group === number));
  const items = batches.flatMap((batch, at) => {
    const before = batches[at - 1]?.map(({ id = '', line }) => ({ id, line })) ?? [];
    // A task in no group follows the one before it in running order, which a stated dependency may change.
    return batch.map((task) =>
      task.after || (task.group < 0 && before.length === 1) ? task : { ...task, after: before },
    );
  });
  return planOfItems(items, {
    title: root.firstText('title', 'name') || name,
    context: [root.text('description'), ...root.rest(['project'])],
    phasesAt: 'the tasks, by parallel group',
    doubts: root.doubts,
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
