// Reads JSON and YAML so that every record and field still knows its line.
import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import { errorMessage, UserError } from '../../system/errors.js';

const DEEPEST = 50;
/** The YAML parser needs some hundred times a file's size in memory. */
const LARGEST_YAML = 2 ** 20;
const LARGEST_EXPANSION = 5 * LARGEST_YAML;

interface Place {
  line: number;
  keys: Map<string, number>;
}

const places = new WeakMap<object, Place>();

export type Values = Record<string, unknown>;

const isHolder = (value: unknown): value is Values => typeof value === 'object' && value !== null;
export const isRecord = (value: unknown): value is Values => isHolder(value) && !Array.isArray(value);

/** The line of a list or record from `readJson` or `readYaml`, or the line of one of its keys. */
export function lineOf(holder: unknown, key = ''): number {
  const place = isHolder(holder) ? places.get(holder) : undefined;
  return place?.keys.get(key) ?? place?.line ?? 1;
}

export const isJson = (text: string, fileName: string): boolean =>
  /^\s*(\{\s*["}]|\[\s*\{)/.test(text) || (/\.json$/i.test(fileName) && text.trim() !== '');

const tooDeep = (line: number): UserError =>
  new UserError(
    `Line ${line}: the data nests too deeply (the limit is ${DEEPEST} levels).`,
    'Use fewer levels of lists and records.',
  );

export function readJson(text: string, firstLine = 1): unknown {
  const root = parseJson(text, firstLine);
  const open: { holder: unknown; place: Place; key: string; isList: boolean }[] = [];
  let [line, last, lastLine] = [firstLine, '', firstLine];
  for (const [token] of text.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]:,\n]/g)) {
    const top = open.at(-1);
    if (token === '\n') line++;
    else if (token === '{' || token === '[') {
      if (open.length === DEEPEST) throw tooDeep(line);
      const holder = top ? isHolder(top.holder) && top.holder[top.key] : root;
      const place = { line, keys: new Map<string, number>() };
      if (isHolder(holder)) places.set(holder, place);
      if (top?.isList) top.place.keys.set(top.key, line);
      open.push({ holder, place, key: '0', isList: token === '[' });
    } else if (token === '}' || token === ']') open.pop();
    else if (token === ':' && top) {
      top.key = JSON.parse(last);
      // JSON.parse keeps only the last of two equal keys, which could silently lose a list of tasks.
      if (top.place.keys.has(top.key) && isHolder(top.holder) && isHolder(top.holder[top.key]))
        throw new UserError(`Line ${lastLine}: ${last} is given twice.`, 'Merge the two.');
      top.place.keys.set(top.key, lastLine);
    } else if (token === ',' && top?.isList) top.key = String(Number(top.key) + 1);
    else [last, lastLine] = [token, line];
  }
  return root;
}

function parseJson(text: string, firstLine: number): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const cause = errorMessage(error).replace(/( in JSON)? at position.*|, (\.\.\.)?".*/s, '');
    throw new UserError(
      `Line ${firstLine - 1 + lineOfFault(text)}: not valid JSON: ${cause}.`,
      'Look for a missing or extra comma, quote or bracket.',
    );
  }
}

/** V8 gives no position for some faults. This finds the shortest prefix that is invalid, and not just unfinished. */
function lineOfFault(text: string): number {
  const isWrong = (length: number): boolean => {
    try {
      JSON.parse(text.slice(0, length));
      return false;
    } catch (error) {
      const position = /position (\d+)/.exec(errorMessage(error))?.[1];
      return position ? Number(position) < length : !errorMessage(error).includes('end of JSON');
    }
  };
  let [low, high] = [0, text.trimEnd().length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isWrong(middle)) high = middle;
    else low = middle + 1;
  }
  return text.slice(0, Math.max(0, low - 1)).split('\n').length;
}

export function readYaml(text: string): unknown {
  if (text.length > LARGEST_YAML)
    throw new UserError('The YAML is over the limit of 1 MB.', 'Split it into several plans.');
  const lineCounter = new LineCounter();
  const lineAt = (node: unknown): number => lineCounter.linePos((isNode(node) && node.range?.[0]) || 0).line || 1;
  const document = parseDocument(text, { lineCounter, merge: true, logLevel: 'error' });
  const [fault] = document.errors;
  if (fault) {
    const cause = fault.code === 'MULTIPLE_DOCS' ? 'a second document starts here' : fault.message;
    throw new UserError(
      `Line ${fault.linePos?.[0].line ?? 1}: not valid YAML: ${cause.replace(/ at line \d+.*/s, '')}.`,
      'Check the indent; text that holds a colon needs quotes.',
    );
  }
  const mark = (node: unknown, value: unknown, depth: number): void => {
    if (!isHolder(value) || !(isMap(node) || isSeq(node))) return;
    if (depth === DEEPEST) throw tooDeep(lineAt(node));
    const entries = isMap(node)
      ? node.items.map(({ key, value }) => ({ name: String(isScalar(key) ? key.value : ''), at: key, child: value }))
      : node.items.map((child, index) => ({ name: String(index), at: child, child }));
    places.set(value, { line: lineAt(node), keys: new Map(entries.map(({ name, at }) => [name, lineAt(at)])) });
    for (const { name, child } of entries) mark(child, value[name], depth + 1);
  };
  let root: unknown;
  try {
    root = document.toJS();
    // The parser limits the number of aliases, but not the size of what they repeat, and lets an alias contain itself.
    let size = 0;
    JSON.stringify(root, (key, value: unknown) => {
      size += key.length + (typeof value === 'string' ? value.length : 1);
      if (size > LARGEST_EXPANSION) throw new RangeError('its aliases repeat too much');
      return value;
    });
  } catch (error) {
    let line = 0;
    visit(document, {
      Alias(_, node) {
        line = lineAt(node);
        return visit.BREAK;
      },
    });
    throw new UserError(
      `Line ${line || 1}: the YAML cannot be expanded: ${errorMessage(error).split('\n', 1)[0]}.`,
      'Write out what its aliases (*name) stand for.',
    );
  }
  mark(document.contents, root, 0);
  return root;
}
