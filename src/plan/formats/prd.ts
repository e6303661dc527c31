// A prd.json lists stories. It can be a plan, or the list that a prompt loop works through.
import { UserError } from '../../system/errors.js';
import { oneLine } from '../../system/text.js';
import type { Sketch } from '../plan.js';
import { isJson, isRecord, readJson, type Values } from './data.js';
import { Fields } from './fields.js';
import type { Format, FormatOptions } from './format.js';
import { type Item, orderingOf, planOfItems } from './items.js';

const STORY_LISTS = ['userStories', 'stories', 'tasks'];
const PRIORITY_WORDS = ['critical', 'high', 'medium', 'low'];

export interface Story extends Item {
  id: string;
  description: string;
  criteria: string[];
  passes: boolean;
  /** The lowest comes first. */
  rank: number;
}

function rankOf(priority: string): number {
  const number = Number(/-?[\d.]+/.exec(priority)?.[0]);
  if (!Number.isNaN(number)) return number;
  const word = PRIORITY_WORDS.indexOf(priority.toLowerCase());
  return word === -1 ? Number.MAX_VALUE : word;
}

function storyOf(story: Fields, place: number): Story {
  const id = story.text('id') || String(place + 1);
  const title = story.title('title', 'name', 'description');
  const description = [story.text('description'), story.text('notes')].filter(Boolean).join('\n\n');
  const criteriaKey = story.keyAmong('acceptanceCriteria', 'acceptance_criteria');
  const criteria = story.texts(criteriaKey);
  const bullets = criteria.map((criterion) => `- ${oneLine(criterion)}`).join('\n');
  const passes = story.flag('passes');
  const own = {
    id,
    title,
    text: `${id}: ${title}`,
    state: passes ? 'done' : story.state(),
    checks: story.checks(criteriaKey, 'criteria', bullets),
    after: story.references(story.keyAmong('dependsOn', 'depends_on')),
    details: [description, bullets],
  };
  const rank = rankOf(story.text('priority'));
  return { ...story.item(own, ['completionNotes']), id, description, criteria, passes, rank };
}

function byPriority(root: Fields): Story[] {
  const stories = root.records(root.keyAmong(...STORY_LISTS)).map(storyOf);
  if (stories.length === 0)
    throw new UserError('The PRD has no stories.', 'List them under "userStories" or "stories".');
  const ids = new Set(stories.map(({ id }) => id));
  for (const { id, after } of stories) {
    const unknown = after?.find((other) => !ids.has(other.id));
    if (unknown)
      throw new UserError(
        `Line ${unknown.line}: ${id} depends on "${unknown.id}", which does not exist.`,
        'Correct or remove that dependency.',
      );
  }
  return stories.sort((a, b) => a.rank - b.rank);
}

const rootOf = (text: string): Fields => new Fields(readJson(text.replace(/^[ \t]*```\w*[ \t\r]*$/gm, '')));

/** The stories are in order of priority, except that a story always comes after the stories that it depends on. */
export function readPrd(text: string): { branchName: string; stories: Story[] } {
  const root = rootOf(text);
  const stories = byPriority(root);
  return { branchName: root.text('branchName'), stories: [...orderingOf(stories, [])(stories).keys()] as Story[] };
}

function read(text: string, { name }: FormatOptions): Sketch {
  const root = rootOf(text);
  return planOfItems(byPriority(root), {
    title: root.firstText('title', 'name', 'project') || name,
    branchName: root.text('branchName') || undefined,
    context: [root.text('description'), ...root.rest()],
    phasesAt: 'the stories, by priority',
    doubts: root.doubts,
  });
}

/** This format takes any JSON, so it must come after the other JSON formats in `FORMATS`. */
export const prd: Format = { name: 'prd.json', owns: isJson, read };

/** A PRD as it was written, with its list of stories if it has one. Undefined if the text is no PRD. */
function readRaw(text: string): { data: Values; key?: string; stories: Values[] } | undefined {
  try {
    const data: unknown = JSON.parse(text);
    if (!isRecord(data)) return undefined;
    const key = STORY_LISTS.find((name) => name in data);
    const stories = key ? data[key] : [];
    return Array.isArray(stories) && stories.every(isRecord) ? { data, key, stories } : undefined;
  } catch {
    return undefined;
  }
}

export const isReadablePrd = (text: string): boolean => readRaw(text) !== undefined;

/** Adds back the open stories that `before` had and `after` lacks. Undefined if none is lost, or a text is invalid. */
export function withStoriesRestored(before: string, after: string): { text: string; titles: string[] } | undefined {
  const [old, now] = [readRaw(before), readRaw(after)];
  if (!old?.key || !now) return undefined;
  const titleOf = (story: Values): string => String(story.title ?? story.name ?? story.description);
  const isKept = (story: Values): boolean =>
    now.stories.some((other) => (story.id !== undefined && other.id === story.id) || titleOf(other) === titleOf(story));
  const lost = old.stories.filter((story) => story.passes !== true && !isKept(story));
  if (lost.length === 0) return undefined;
  const indent = /\n([ \t]+)/.exec(before)?.[1];
  const fixed = { ...now.data, [now.key ?? old.key]: [...now.stories, ...lost] };
  return { text: `${JSON.stringify(fixed, null, indent)}\n`, titles: lost.map(titleOf) };
}
