import { parse, TomlError } from 'smol-toml';
import { UserError } from '../../system/errors.js';
import { readInputIfPresent } from '../../system/files.js';

export function readToml(path: string): Record<string, unknown> | undefined {
  const text = readInputIfPresent(path);
  if (text === undefined) return undefined;
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const cause = error.message.split('\n')[0]?.replace('Invalid TOML document: ', '');
    throw new UserError(`${path}, line ${error.line}: ${cause}.`, 'Fix that line. Text needs quotes: max-time = "2h".');
  }
}
