import { basename, join } from 'node:path';
import { splitFrontMatter } from '../../plan/front-matter.js';
import { UserError } from '../../system/errors.js';
import { isFile, listDir, readTextIfPresent } from '../../system/files.js';

export interface LibraryPrompt {
  name: string;
  path: string;
  aliases: string[];
}

/** Returns the folder in which `@name` prompts are looked up. */
export function libraryDir(): string | undefined {
  return process.env.RALPHSS_PROMPTS || process.env.JUGGLE_PROMPTS || undefined;
}

/** Lists the prompts at the top level of a library. */
export function listLibrary(dir: string): LibraryPrompt[] {
  const paths = listDir(dir).flatMap((name) =>
    name.startsWith('.') || !isFile(join(dir, name)) ? [] : join(dir, name),
  );
  return paths.map((path) => ({ name: basename(path, '.md'), path, aliases: aliasesOf(path) }));
}

function aliasesOf(path: string): string[] {
  try {
    return [splitFrontMatter(readTextIfPresent(path) ?? '').data.aliases ?? []].flat().map(String);
  } catch (error) {
    // One broken file must not make the whole library unusable. The error is reported if that prompt is used.
    if (error instanceof UserError) return [];
    throw error;
  }
}
