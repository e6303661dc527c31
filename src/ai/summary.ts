import type { ModelMessage } from 'ai';
import { object, text } from '../agents/json.js';
import { estimateTokens } from './tokens.js';

export interface IterationSummary {
  /** The last iteration that the summary covers. */
  iteration: number;
  summary: string;
  toolsUsed: string[];
  filesModified: string[];
  estimatedTokens: number;
}

/** The file that the input of `readFile`, `writeFile` or `editFile` names. */
export const pathIn = (input: unknown): string => text(object(input).filePath) || text(object(input).path);

/** A summary, with what the tool calls in `messages` show. */
export function summaryOf(iteration: number, messages: ModelMessage[], summary: string): IterationSummary {
  const calls = messages.flatMap(({ role, content }) =>
    role === 'assistant' && typeof content !== 'string' ? content.filter((part) => part.type === 'tool-call') : [],
  );
  const changes = calls.filter(({ toolName }) => toolName === 'writeFile' || toolName === 'editFile');
  return {
    iteration,
    summary,
    toolsUsed: [...new Set(calls.map(({ toolName }) => toolName))],
    filesModified: [...new Set(changes.flatMap(({ input }) => pathIn(input) || []))],
    estimatedTokens: estimateTokens(summary),
  };
}
