import { z } from 'zod';
import { UserError } from '../../system/errors.js';
import { inDependencyOrder } from '../../system/order.js';
import { oneLine, printable } from '../../system/text.js';
import type { Plan } from '../plan.js';
import { isJson, lineOfPath, readJson } from './data.js';
import { Doubts, Fields, names } from './fields.js';
import type { Format, FormatOptions } from './format.js';
import { type Item, inReadyOrder, planOfItems } from './items.js';
import { proofIn } from './proof.js';

const id = z.union([z.string(), z.number()]).transform(String);
const words = z.string().nullish();
const texts = z.union([z.string().transform((one) => [one]), z.array(z.string())]).nullish();
const ids = z.array(id).nullish();
const PRIORITY_WORDS = ['critical', 'high', 'medium', 'low'];

const storySchema = z
  .object({
    id: id.optional(),
    title: words,
    name: words,
    description: words,
    notes: z.unknown().optional(),
    acceptanceCriteria: texts,
    acceptance_criteria: texts,
    priority: id.nullish(),
    passes: z.boolean().nullish(),
    dependsOn: ids,
    depends_on: ids,
  })
  .refine((story) => (story.title ?? story.name ?? story.description)?.trim(), 'a story needs a title');

export const STORY_LISTS = ['userStories', 'stories', 'tasks'] as const;

const stories = z.array(storySchema).optional();
const prdSchema = z.object({
  name: words,
  title: words,
  project: words,
  description: words,
  branchName: words,
  stories,
  userStories: stories,
  tasks: stories.catch(undefined),
});

export interface Story {
  id: string;
  title: string;
  description: string;
  criteria: string[];
  passes: boolean;
  dependsOn?: string[];
}

export interface Prd {
  title?: string;
  description: string;
  branchName?: string;
  /** In order of priority, except that a story always comes after the stories that it depends on. */
  stories: Story[];
}

const dataIn = (text: string): unknown => readJson(text.replace(/^[ \t]*```\w*[ \t\r]*$/gm, ''));

/** Sorts the stories by priority alone. `list` is the key of the stories, and `place` is a story's index there. */
function byPriorityIn(data: unknown): Omit<Prd, 'stories'> & { list: string; stories: (Story & { place: number })[] } {
  const parsed = prdSchema.safeParse(data);
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    throw new UserError(
      `Line ${lineOfPath(data, issue?.path ?? [])}: the PRD is wrong at ${z.core.toDotPath(issue?.path ?? []) || 'its top'}: ${issue?.message}.`,
      'Fix that field.',
    );
  }
  const top = parsed.data;
  const list = STORY_LISTS.find((name) => top[name]) ?? 'stories';
  const listed = top[list] ?? [];
  if (listed.length === 0)
    throw new UserError('The PRD has no stories.', 'List them under "userStories" or "stories".');
  const rank = (priority?: string | null): number => {
    const number = Number(/-?[\d.]+/.exec(priority ?? '')?.[0] ?? Number.NaN);
    const word = PRIORITY_WORDS.indexOf(priority?.toLowerCase() ?? '');
    return Number.isNaN(number) ? (word === -1 ? Number.MAX_VALUE : word) : number;
  };
  const byPriority = listed
    .map((story, place) => ({ ...story, place, id: story.id ?? String(place + 1) }))
    .sort((a, b) => rank(a.priority) - rank(b.priority))
    .map((story) => ({
      id: story.id,
      place: story.place,
      title: oneLine(printable(story.title || story.name || story.description || '')),
      description: [story.description, story.notes].filter((part) => typeof part === 'string' && part).join('\n\n'),
      criteria: story.acceptanceCriteria ?? story.acceptance_criteria ?? [],
      passes: story.passes ?? false,
      dependsOn: story.dependsOn ?? story.depends_on ?? undefined,
    }));
  return {
    title: top.title ?? top.name ?? top.project ?? undefined,
    description: top.description ?? '',
    branchName: top.branchName ?? undefined,
    list,
    stories: byPriority,
  };
}

export function readPrd(text: string): Prd {
  const { title, description, branchName, stories } = byPriorityIn(dataIn(text));
  inDependencyOrder(stories.map((story) => ({ name: story.id, dependsOn: story.dependsOn ?? [] })));
  const byId = new Map<string, Story>(stories.map((story) => [story.id, story]));
  const needs = ({ dependsOn = [] }: Story): Story[] => dependsOn.flatMap((name) => byId.get(name) ?? []);
  return { title, description, branchName, stories: inReadyOrder(stories, needs) };
}

const STORY_FIELDS = names(`${Object.keys(storySchema.shape).join(' ')} completionNotes`);
const PRD_FIELDS = names('name title project description branchName');

function read(text: string, { name }: FormatOptions): Plan {
  const data = dataIn(text);
  const { title, description, branchName, list, stories } = byPriorityIn(data);
  const root = new Fields(data, 1);
  const records = root.records(list);
  const doubts = new Doubts();
  const items = stories.map((story): Item => {
    const fields = records[story.place] as Fields;
    const lineOf = (...keys: string[]): number => fields.lineOf(keys.find((key) => key in fields.values) ?? '');
    const bullets = story.criteria.map((criterion) => `- ${oneLine(criterion)}`).join('\n');
    const state = story.passes ? 'done' : fields.state(doubts);
    const notes = typeof fields.values.notes === 'string' ? [] : fields.labelled('notes');
    return {
      id: story.id,
      title: story.title,
      text: `${story.id}: ${story.title}`,
      line: fields.line,
      details: [
        story.description,
        bullets,
        ...notes,
        ...fields.rest(STORY_FIELDS, state === 'open' ? doubts : undefined),
      ],
      state,
      proof: proofIn(bullets, 'criteria', lineOf('acceptanceCriteria', 'acceptance_criteria')),
      after: story.dependsOn?.map((id) => ({ id, line: lineOf('dependsOn', 'depends_on') })),
    };
  });
  // This is an error and not a doubt, because a prompt loop refuses the same file.
  const ids = new Set(stories.map((story) => story.id));
  for (const item of items) {
    const unknown = item.after?.find((other) => !ids.has(other.id));
    if (unknown)
      throw new UserError(
        `Line ${unknown.line}: ${item.id} depends on "${unknown.id}", which does not exist.`,
        'Correct or remove that dependency.',
      );
  }
  const plan = planOfItems({
    format: prd.name,
    title: title || name,
    context: [description, ...root.rest(PRD_FIELDS, doubts)],
    items,
    phasesAt: 'the stories, by priority',
    doubts: doubts.all,
  });
  return { ...plan, branchName };
}

/** This format takes any JSON, so it must come after the other JSON formats in `FORMATS`. */
export const prd: Format = { name: 'prd.json', owns: isJson, read };
