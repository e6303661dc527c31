import { z } from 'zod';
import { STORY_LISTS } from './prd.js';

const stories = z.array(z.record(z.string(), z.unknown())).optional();
const rawPrd = z.looseObject({ userStories: stories, stories, tasks: stories.catch(undefined) });
type RawPrd = z.infer<typeof rawPrd>;
type RawStory = NonNullable<RawPrd['stories']>[number];

const titleOf = (story: RawStory): string => String(story.title ?? story.name ?? story.description);

/** Parses a PRD without zod's copy, so that its keys keep their order when it is written back. */
function readRaw(text: string): RawPrd | undefined {
  try {
    const data: unknown = JSON.parse(text);
    return rawPrd.safeParse(data).success ? (data as RawPrd) : undefined;
  } catch {
    return undefined;
  }
}

export const isReadablePrd = (text: string): boolean => readRaw(text) !== undefined;

/** Adds back the open stories that `before` had and `after` lacks. Undefined if none is lost, or a text is invalid. */
export function withStoriesRestored(before: string, after: string): { text: string; titles: string[] } | undefined {
  const [old, now] = [readRaw(before), readRaw(after)];
  if (!old || !now) return undefined;
  const listIn = (prd: RawPrd): (typeof STORY_LISTS)[number] | undefined =>
    STORY_LISTS.find((name) => Array.isArray(prd[name]));
  const oldKey = listIn(old) ?? 'stories';
  const key = listIn(now) ?? oldKey;
  const kept = now[key] ?? [];
  const isKept = (story: RawStory): boolean =>
    kept.some((other) => (story.id !== undefined && other.id === story.id) || titleOf(other) === titleOf(story));
  const lost = (old[oldKey] ?? []).filter((story) => !story.passes && !isKept(story));
  if (lost.length === 0) return undefined;
  const indent = /\n([ \t]+)/.exec(before)?.[1];
  const fixed = { ...now, [key]: [...kept, ...lost] };
  return { text: `${JSON.stringify(fixed, null, indent)}\n`, titles: lost.map(titleOf) };
}
