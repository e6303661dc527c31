// The shape of a reviewer's answer.

import { z } from 'zod';
import { clip, oneLine } from '../system/text.js';

const text = (most: number) => z.string().transform((words) => clip(oneLine(words), most));
const list = (item: z.ZodType<string>) =>
  z.preprocess((value) => [value ?? []].flat(), z.array(item)).transform((items) => items.filter(Boolean));
/** Normalises the ways in which models write a place in the code to the form `price.js:2`. */
const place = z.string().transform((words) =>
  words
    .trim()
    .replace(/#L(\d+).*/, ':$1')
    .replace(/ \(.*\)$/, ''),
);

const ANSWER = z.object({
  requirements: z
    .array(
      z.object({
        task: z.coerce.number().int().min(0).default(0),
        quote: z.string().trim().min(1),
        verdict: z.enum(['met', 'not-met', 'read']),
        why: text(600).nullish(),
        tests: list(z.string().trim()),
        code: list(place),
        files: list(z.string().trim()),
        command: z.string().trim().max(2000).nullish(),
      }),
    )
    .max(100),
  changedTests: z
    .array(z.object({ file: z.string().trim().min(1), quote: z.string().trim().min(1) }))
    .nullish()
    .transform((items) => items ?? []),
  notes: list(text(600)),
});

export type Answer = z.infer<typeof ANSWER>;

/** A requirement as the reviewer stated it, before ralphss has checked it. */
export type StatedRequirement = Answer['requirements'][number];

/** Parses the last JSON block of the message. Returns a list of faults if the block cannot be used. */
export function parseAnswer(message: string): Answer | string[] {
  const blocks = [...message.matchAll(/^[ \t]*(`{3,})[^\n`]*\r?\n(\s*\{.*?)^[ \t]*\1[ \t\r]*$/gms)];
  const json = blocks.at(-1)?.[2] ?? /\{\s*"requirements".*\}/s.exec(message)?.[0];
  if (!json) return ['It does not end with a fenced JSON block.'];
  try {
    const { data, error } = ANSWER.safeParse(JSON.parse(json));
    return data ?? error.issues.map(({ path, message: fault }) => `${path.join('.')}: ${fault}`);
  } catch (error) {
    return [`Its JSON block cannot be read: ${(error as Error).message}`];
  }
}
