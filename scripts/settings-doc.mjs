// npm run docs: writes the tables of docs/settings.md from the settings table. A test holds that they are up to date.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { keyOf, SETTING_ENTRIES } from '../dist/job/settings/setting-table.js';

export const PAGE = fileURLToPath(new URL('../docs/settings.md', import.meta.url));

const VALUES = {
  count: 'number',
  dollars: 'dollars',
  duration: 'duration',
  switch: 'switch',
  named: 'name, or true',
  agents: 'table, in a file only',
  prices: 'table, in a file only',
};
const code = (text) => `\`${text}\``;
const cell = (text) => text.replaceAll('|', '\\|').replaceAll('<', '\\<');

/** Other runners' names for a setting are in docs/migrating.md, as is every `alias`. */
const FROM_OTHER_RUNNERS = ['-c', '-d', '$MAX_LOOPS'];

function row([name, { type, value, help, short, env, default: usual }]) {
  const others = [short && `-${short}`, env && `$${env}`].filter((other) => !FROM_OTHER_RUNNERS.includes(other));
  const names = [keyOf(name), ...others.filter(Boolean)].map(code).join(', ');
  const takes = `${value ?? VALUES[type]}${type === 'list' ? '; a list' : ''}`;
  const shown = usual === undefined || typeof usual === 'object' ? '' : code(usual);
  return `| ${names} | ${cell(takes)} | ${shown} | ${cell(help)} |`;
}

export function withTables(page) {
  const groups = [...new Set(SETTING_ENTRIES.map(([, { group }]) => group))].map((group) => {
    const rows = SETTING_ENTRIES.filter(([, spec]) => spec.group === group).map(row);
    return [`## ${group}`, '', '| Setting | Value | Default | Meaning |', '|---|---|---|---|', ...rows].join('\n');
  });
  return page.replace(
    /(<!-- `npm run docs`.*\n)[\s\S]*?(<!-- End)/,
    (_, start, end) => `${start}\n${groups.join('\n\n')}\n\n${end}`,
  );
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(PAGE, withTables(readFileSync(PAGE, 'utf8')));
