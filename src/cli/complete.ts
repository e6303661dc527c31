// Answers the shells' completion scripts. It runs on every Tab, so it loads little.
import { basename, resolve } from 'node:path';
import type { Command } from 'commander';
import { SETTING_ENTRIES } from '../job/settings/setting-table.js';

/** The completions for the last of `words`. If there are none, the shell offers files. */
export async function candidatesFor(program: Command, words: readonly string[]): Promise<string[]> {
  const current = words.at(-1) ?? '';
  const before = words.slice(0, -1);
  const cwd = resolve(before.includes('--cwd') ? (before[before.indexOf('--cwd') + 1] ?? '.') : '.');
  const command = program.commands.find((known) => before.includes(known.name()));
  const options = [...(command?.options ?? []), ...program.options];
  const valueFor = options.find(({ long, short, required }) => required && [long, short].includes(before.at(-1) ?? ''));
  const all = async (): Promise<readonly string[]> => {
    if (current.startsWith('@')) return promptNames(cwd);
    if (valueFor)
      return /^--(agent|provider|speakers|review)$/.test(valueFor.long ?? '')
        ? (await import('../agents/registry.js')).agentNames({})
        : (SETTING_ENTRIES.find(([name]) => name === valueFor.attributeName())?.[1].choices ?? []);
    if (current.startsWith('-'))
      return [...options.flatMap(({ long, hidden }) => (hidden || !long ? [] : long)), '--help'];
    if (!command) return program.commands.map((known) => known.name());
    const [argument] = command.registeredArguments;
    if (!command.registeredArguments.some((known) => known.name() === 'job')) return argument?.argChoices ?? [];
    const { findRoot, listJobDirs } = await import('../job/find.js');
    // Job names are offered without their date, unless the user has begun to type one.
    return listJobDirs(findRoot(cwd)).map((dir) =>
      current === '' || /^\d/.test(current) ? basename(dir) : basename(dir).replace(/^[\d-]+_/, ''),
    );
  };
  return [...new Set(await all())].filter((candidate) => candidate.startsWith(current));
}

async function promptNames(cwd: string): Promise<string[]> {
  const [{ libraryDir, listLibrary }, { listDir }] = await Promise.all([
    import('../engine/turn/prompt-library.js'),
    import('../system/files.js'),
  ]);
  const dir = libraryDir();
  const names = dir ? listLibrary(resolve(cwd, dir)).flatMap(({ name, aliases }) => [name, ...aliases]) : [];
  return [...names, ...listDir(cwd).filter((name) => name.endsWith('.md'))].map((name) => `@${name}`);
}
