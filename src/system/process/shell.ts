import { basename, delimiter, join, sep } from 'node:path';
import fs from 'fs-extra';
import { quote, split } from 'shlex';
import which from 'which';
import { errorMessage, UserError } from '../errors.js';
import { ancestors, OWN_BIN, packagePath } from '../paths.js';

/** Quotes `text` as one shell word. */
export function shellQuote(text: string): string {
  return /^[\p{L}\p{N}_@%+=:,./-]+$/u.test(text) ? text : quote(text);
}

export function shellCommand(words: readonly string[]): string {
  return words.map(shellQuote).join(' ');
}

/** Splits a command into words as a shell would, but expands and runs nothing. */
export function splitWords(command: string): string[] {
  try {
    return split(command);
  } catch (error) {
    throw new UserError(
      `Cannot split this command into words: ${command} (${errorMessage(error)})`,
      'Close its quotes.',
    );
  }
}

export function findProgram(name: string, path?: string): string | undefined {
  return which.sync(name, { nothrow: true, path }) ?? undefined;
}

/** Returns the command that starts ralphss from `cwd` in a new terminal. */
export function ownCommand(cwd: string): string {
  // npx and npm scripts put these folders on PATH for their own child only.
  const lastingPath = (process.env.PATH ?? '')
    .split(delimiter)
    .filter((dir) => !dir.includes(`node_modules${sep}.bin`))
    // Claude Code does the same with the `bin` of a plugin.
    .filter((dir) => !(basename(dir) === 'bin' && fs.existsSync(join(dir, '..', '.claude-plugin', 'plugin.json'))))
    .join(delimiter);
  if (lastingPath && findProgram('ralphss', lastingPath)) return 'ralphss';
  const inProject = ancestors(cwd).some((dir) => fs.existsSync(join(dir, 'node_modules', '.bin', 'ralphss')));
  if (inProject) return 'npx --no-install ralphss';
  // Plugin builds are replaced over time, and .claude-plugin/build.mjs keeps a link to the newest build.
  const isPluginBuild = basename(packagePath('..')) === 'plugin-builds';
  return shellCommand(isPluginBuild ? [packagePath('..', '..', 'bin', 'ralphss')] : ['node', OWN_BIN]);
}

/** Rewrites each `ralphss …` command in a message so that the command works as printed. */
export function withOwnCommand(message: string, cwd: string): string {
  if (!message.includes('`ralphss ')) return message;
  const command = ownCommand(cwd);
  return message.replaceAll('`ralphss ', () => `\`${command} `);
}
