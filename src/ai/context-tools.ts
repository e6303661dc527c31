import type { ToolExecutionOptions, ToolSet } from 'ai';
import { object, text } from '../agents/json.js';
import { pathIn, type RalphContextManager } from './context-manager.js';
import type { LineRange } from './tracked-files.js';

type Fields = Record<string, unknown>;

/** Reports one successful call to the manager. Returns what to add to the tool's output, if anything. */
function track(manager: RalphContextManager, tool: string, input: Fields, output: Fields): object | undefined {
  const path = pathIn(input);
  if (!path || !output.success) return undefined;
  if (tool === 'writeFile') manager.trackFileWrite(path, text(input.content));
  if (tool === 'editFile') manager.trackFileEdit(path, text(input.old_string), text(input.new_string));
  if (tool !== 'readFile' || typeof output.content !== 'string') return undefined;
  return manager.trackFileRead(path, output.content, { lineRange: input.lineRange as LineRange | undefined });
}

/** Wraps the tools named `readFile`, `writeFile` and `editFile`, to report each successful call to `manager`. */
export function createContextAwareTools<TOOLS extends ToolSet>(tools: TOOLS, manager: RalphContextManager): TOOLS {
  const entries = Object.entries(tools).map(([name, tool]) => {
    if (!['readFile', 'writeFile', 'editFile'].includes(name) || !tool.execute) return [name, tool];
    const tracked = (input: unknown, output: unknown): unknown => {
      const more = track(manager, name, object(input), object(output));
      return more ? { ...object(output), ...more } : output;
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
