import type { ToolExecutionOptions, ToolSet } from 'ai';
import { object, text } from '../agents/json.js';
import type { RalphContextManager } from './context-manager.js';
import { pathIn } from './summary.js';
import type { LineRange } from './tracked-files.js';

type Fields = Record<string, unknown>;
/** Returns what to add to the tool's output, if anything. */
type Tracker = (manager: RalphContextManager, path: string, input: Fields, output: Fields) => object | undefined;

const TRACKERS = new Map<string, Tracker>([
  [
    'readFile',
    (manager, path, { lineRange }, { content }) =>
      typeof content === 'string'
        ? manager.trackFileRead(path, content, { lineRange: lineRange as LineRange | undefined })
        : undefined,
  ],
  ['writeFile', (manager, path, { content }) => void manager.trackFileWrite(path, text(content))],
  [
    'editFile',
    (manager, path, input) => void manager.trackFileEdit(path, text(input.old_string), text(input.new_string)),
  ],
]);

/** Wraps the tools named `readFile`, `writeFile` and `editFile`, to report each successful call to `manager`. */
export function createContextAwareTools<TOOLS extends ToolSet>(tools: TOOLS, manager: RalphContextManager): TOOLS {
  const entries = Object.entries(tools).map(([name, tool]) => {
    const track = TRACKERS.get(name);
    if (!track || !tool.execute) return [name, tool];
    const tracked = (input: unknown, output: unknown): unknown => {
      const [path, fields] = [pathIn(input), object(output)];
      const more = path && fields.success ? track(manager, path, object(input), fields) : undefined;
      return more ? { ...fields, ...more } : output;
    };
    const execute = (input: unknown, options: ToolExecutionOptions): unknown => {
      const output: unknown = tool.execute?.(input as never, options);
      // A tool that streams its results must not be wrapped in a promise, or the SDK would not see the stream.
      if (Symbol.asyncIterator in Object(output)) return output;
      return Promise.resolve(output).then((value) => tracked(input, value));
    };
    return [name, { ...tool, execute }];
  });
  return Object.fromEntries(entries) as TOOLS;
}
