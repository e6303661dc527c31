// Edits job.toml as text, since writing it afresh would lose the user's comments.

import { isDeepStrictEqual } from 'node:util';
import { parse } from 'smol-toml';
import { tomlValue } from '../../job/templates.js';
import type { Versions } from './merge-checklist.js';

type Table = Record<string, unknown>;

function tableOf(text: string): Table | undefined {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}

/** Sets a key in a block of TOML. An undefined value removes the key. */
function withKey(block: string, key: string, value: unknown): string {
  const lines = block.trimEnd().split('\n');
  const start = lines.findIndex((line) => new RegExp(`^\\s*"?${key}"?\\s*=`).test(line));
  const line = value === undefined ? [] : [`${key} = ${tomlValue(value)}`];
  // A value may span lines. It ends on the first line at which the text so far is valid TOML.
  const end = lines.findIndex((_, at) => at >= start && tableOf(lines.slice(start, at + 1).join('\n')));
  if (start === -1) lines.push(...line);
  else lines.splice(start, end - start + 1, ...line);
  return `${lines.join('\n')}\n\n`;
}

/** Applies the plan's edits to a table. If the user has also edited a list, both edits are kept. */
function merged(block: string, old: Table, next: Table, current: Table): string {
  const keys = [...new Set([...Object.keys(old), ...Object.keys(next)])];
  return keys
    .filter((key) => key !== 'phases' && !isDeepStrictEqual(old[key], next[key]))
    .reduce((text, key) => {
      const [was, now, own] = [old[key] ?? [], next[key] ?? [], current[key]];
      if (!Array.isArray(was) || !Array.isArray(now) || !Array.isArray(own)) return withKey(text, key, next[key]);
      const list = [
        ...own.filter((item) => now.includes(item) || !was.includes(item)),
        ...now.filter((item) => !was.includes(item)),
      ];
      return withKey(text, key, [...new Set(list)]);
    }, block);
}

const blocksOf = (text: string): string[] => text.split(/^(?=[ \t]*\[\[? *[\w."-]+ *\]\]?[ \t]*(?:#.*)?$)/m);
const phaseIn = (block: string | undefined): Table | undefined =>
  /^\s*\[\[ *phases *\]\]/.test(block ?? '') ? (tableOf(block ?? '')?.phases as Table[] | undefined)?.[0] : undefined;

/** `phases` lists every phase that the job will have, in order, and maps each to its name in the new plan. */
export function mergeJobFile(
  { old, next, current }: Versions,
  phases: ReadonlyMap<string, string | undefined>,
): string {
  const [before, after, now] = [blocksOf(old), blocksOf(next), blocksOf(current)];
  const head = merged(now[0] ?? '', parse(old), parse(next), parse(current));
  const tables = [...phases].map(([name, planName]) => {
    const [was, planned, own] = [before, after, now].map((blocks) =>
      blocks.find((block) => phaseIn(block)?.name === name),
    );
    let block =
      own && planned
        ? merged(own, phaseIn(was) ?? {}, phaseIn(planned) ?? {}, phaseIn(own) ?? {})
        : (own ?? planned ?? '');
    const needs = phaseIn(block)?.['depends-on'];
    const left = Array.isArray(needs) ? needs.filter((other) => phases.has(other)) : needs;
    if (!isDeepStrictEqual(left, needs)) block = withKey(block, 'depends-on', left);
    return withKey(block, 'from-plan', planName === name ? undefined : (planName ?? ''));
  });
  const others = now.slice(1).filter((block) => !phaseIn(block));
  return `${[head, ...tables, ...others].join('').trimEnd()}\n`;
}
