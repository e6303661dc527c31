import { join } from 'node:path';
import Handlebars from 'handlebars';
import { stringify } from 'smol-toml';
import { errorMessage, UserError } from '../system/errors.js';
import { readTextIfPresent } from '../system/files.js';
import { packagePath } from '../system/paths.js';
import { oneLine, plural } from '../system/text.js';
import { gateLine } from './gate-script.js';
import { templateOverrideDir } from './layout.js';

/** Renders `templates/NAME.hbs`. Values are data: they are neither escaped nor rendered again. */
export type Render = (name: string, data: object) => string;

function backticks(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return '`'.repeat(Math.max(least, longest + 1));
}

function inlineCode(text: string): string {
  const ticks = backticks(text, 1);
  return ticks.length > 1 ? `${ticks} ${oneLine(text)} ${ticks}` : `\`${oneLine(text)}\``;
}

/** Writes a TOML value on one line, even a table. */
export function tomlValue(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(tomlValue).join(', ')}]`;
  if (typeof value !== 'object' || value === null) return stringify({ value }).trim().slice('value = '.length);
  return `{ ${Object.entries(value)
    .map(([key, inner]) => `${/^[\w-]+$/.test(key) ? key : tomlValue(key)} = ${tomlValue(inner)}`)
    .join(', ')} }`;
}

/** Each helper escapes a value for the language of the file that it goes into. */
const HELPERS = {
  shell: (text: string): string => `"${text.replace(/[\\"$`]/g, '\\$&')}"`,
  toml: tomlValue,
  gateLine,
  line: (text: string): string => oneLine(text),
  cell: (text: string): string => oneLine(text).replaceAll('|', '\\|'),
  // Outside code spans, a `<` would be taken for HTML.
  prose: (text: string): string => oneLine(text).replace(/(`[^`]*`)|</g, (_, code?: string) => code ?? '\\<'),
  mermaid: (text: string): string => oneLine(text).replace(/["#<>`]/g, (mark) => `#${mark.charCodeAt(0)};`),
  code: inlineCode,
  fence: (text: string): string => `${backticks(text, 3)}\n${text.trimEnd()}\n${backticks(text, 3)}`,
  join: (items: string[]): string => items.join(', '),
  plural: (count: number, noun: string): string => plural(count, noun),
};

const handlebars = Handlebars.create();
handlebars.registerHelper(HELPERS);
// Handlebars' `log` helper would print to the console where a template means a value named `log`.
handlebars.unregisterHelper('log');
const compiled = new Map<string, Handlebars.TemplateDelegate>();

/** A project's own file in `.ralphss/templates/` wins over ours. */
export function templatesFor(root: string): Render {
  const render: Render = (name, data) => {
    const override = join(templateOverrideDir(root), `${name}.hbs`);
    const own = readTextIfPresent(override);
    const source = own ?? readTextIfPresent(packagePath('templates', `${name}.hbs`));
    if (source === undefined) throw new Error(`There is no template named ${name}.`);
    const template =
      compiled.get(source) ??
      handlebars.compile(source, { noEscape: true, strict: true, knownHelpers: { log: false } });
    compiled.set(source, template);
    try {
      // Unlike a partial, this lets a project override the included template too.
      return template(data, { helpers: { include: (part: string) => render(part, data).trimEnd() } });
    } catch (error) {
      if (own === undefined || error instanceof UserError) throw error;
      throw new UserError(`The template ${override} is broken: ${errorMessage(error)}`, 'Fix it or remove it.');
    }
  };
  return render;
}
