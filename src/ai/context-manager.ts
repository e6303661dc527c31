import { generateText, type LanguageModel, type ModelMessage } from 'ai';
import { templatesFor } from '../job/templates.js';
import { packagePath } from '../system/paths.js';
import { clip } from '../system/text.js';
import { type IterationSummary, summaryOf } from './summary.js';
import { estimateMessageTokens, estimateTokens, sum } from './tokens.js';
import { type FileView, type LineRange, TrackedFiles, viewOf } from './tracked-files.js';

export interface RalphContextConfig {
  /** The default is 150,000. */
  maxContextTokens?: number;
  /** How many of the latest iterations are never summarised. The default is 2. */
  recentIterationsToKeep?: number;
  /** With `false`, a loop drops its older iterations instead. */
  enableSummarization?: boolean;
  /** The default is the loop's model. */
  summarizationModel?: LanguageModel;
  /** The most tokens that the change log may take. The default is 5,000. */
  changeLogBudget?: number;
  /** The most tokens that tracked files may take. The default is 50,000. */
  fileContextBudget?: number;
  /** A longer file is read in parts. The default is 30,000. */
  maxFileChars?: number;
}

export interface ChangeLogEntry {
  timestamp: number;
  iteration: number;
  type: 'decision' | 'action' | 'error' | 'observation';
  summary: string;
  details?: string;
}

interface TokenBudget {
  total: number;
  used: { files: number; changeLog: number; summaries: number };
  available: number;
}

/** The share of the token budget that earlier messages may fill. The rest is left for the next iteration. */
const SHARE_FOR_HISTORY = 0.7;

const section = (title: string, items: string[]): string =>
  items.length > 0 ? `## ${title}\n\n${items.join('\n')}` : '';

/** What a long loop remembers beside its messages: files that were read, a log of changes, and summaries. */
export class RalphContextManager {
  private readonly files: TrackedFiles;
  private log: ChangeLogEntry[] = [];
  private summaries: IterationSummary[] = [];
  private iteration = 0;

  constructor(private readonly config: RalphContextConfig = {}) {
    this.files = new TrackedFiles(config.fileContextBudget ?? 50_000);
  }

  getTokenBudget(): TokenBudget {
    const total = this.config.maxContextTokens ?? 150_000;
    const used = {
      files: this.files.tokens,
      changeLog: sum(this.log.map(({ summary, details = '' }) => estimateTokens(summary) + estimateTokens(details))),
      summaries: sum(this.summaries.map(({ estimatedTokens }) => estimatedTokens)),
    };
    return { total, used, available: total - sum(Object.values(used)) };
  }

  setIteration(iteration: number): void {
    this.iteration = iteration;
  }

  /** `content` always replaces the tracked copy, with or without `refresh`, as the file may have changed. */
  trackFileRead(path: string, content: string, options?: { lineRange?: LineRange; refresh?: boolean }): FileView {
    const view = viewOf(content, this.config.maxFileChars ?? 30_000, options?.lineRange);
    this.files.keep(path, view.content, view.lineRange);
    return view;
  }

  trackFileWrite(path: string, content: string): void {
    this.files.byPath.delete(path);
    this.addChangeLogEntry({ type: 'action', summary: `Wrote ${path}`, details: `${content.length} characters` });
  }

  trackFileEdit(path: string, oldString: string, newString: string): void {
    const file = this.files.byPath.get(path);
    // The replacement is a function, because a `$&` in a replacement string would be expanded.
    if (file)
      this.files.keep(
        path,
        file.content.replace(oldString, () => newString),
        file.lineRange,
      );
    const [from, to] = [oldString, newString].map((text) => JSON.stringify(clip(text, 60)));
    this.addChangeLogEntry({ type: 'action', summary: `Edited ${path}`, details: `${from} became ${to}` });
  }

  addChangeLogEntry(entry: Omit<ChangeLogEntry, 'timestamp' | 'iteration'>): void {
    this.log.push({ ...entry, timestamp: Date.now(), iteration: this.iteration });
    const budget = this.config.changeLogBudget ?? 5000;
    while (this.log.length > 0 && this.getTokenBudget().used.changeLog > budget) this.log.shift();
  }

  getChangeLogContext(): string {
    const lines = this.log.map(
      ({ iteration, type, summary, details }) =>
        `- Iteration ${iteration}, ${type}: ${summary}${details ? ` (${details})` : ''}`,
    );
    return section('What has happened so far', lines);
  }

  getFileContext(): string {
    const files = [...this.files.byPath.values()].reverse().map(({ path, content, lineRange }) => {
      const lines = lineRange ? ` lines="${lineRange.start}-${lineRange.end}"` : '';
      return `<file path=${JSON.stringify(path)}${lines}>\n${content}\n</file>`;
    });
    return section('Files that were read', files);
  }

  getIterationSummariesContext(): string {
    const lines = this.summaries.map(({ iteration, summary, toolsUsed, filesModified }) => {
      const [tools, files] = [toolsUsed, filesModified].map((names) => names.join(', ') || 'none');
      return `- Up to iteration ${iteration}: ${summary} (tools: ${tools}; changed files: ${files})`;
    });
    return section('Earlier iterations', lines);
  }

  /** Text to append to a system prompt. It leaves out the tracked files, which are already in the tools' results. */
  buildContextInjection(): string {
    return [this.getIterationSummariesContext(), this.getChangeLogContext()]
      .map((part) => part && `\n\n${part}`)
      .join('');
  }

  /** Keeps a summary that was written elsewhere. */
  addSummary(iteration: number, messages: ModelMessage[], text: string): IterationSummary {
    const summary = summaryOf(iteration, messages, text);
    this.summaries.push(summary);
    return summary;
  }

  /** If the model fails, the summary still names the tools and the files. */
  async summarizeIteration(
    iteration: number,
    messages: ModelMessage[],
    model: LanguageModel,
  ): Promise<IterationSummary> {
    const prompt = templatesFor(packagePath())('prompt/summarise', { goal: '', transcript: JSON.stringify(messages) });
    const { text } = await generateText({ model: this.config.summarizationModel ?? model, prompt }).catch(() => ({
      text: 'No summary could be written.',
    }));
    return this.addSummary(iteration, messages, text);
  }

  /** For a loop that you write. Once the messages fill most of the budget, older iterations become a summary. */
  async prepareMessagesForIteration(
    messages: ModelMessage[],
    iteration: number,
    model: LanguageModel,
    // ralph-loop-agent takes this argument. It is not needed here, because every dropped message is summarised.
    _previousResult?: unknown,
  ): Promise<{ messages: ModelMessage[]; summarized: boolean }> {
    this.setIteration(iteration);
    const { enableSummarization = true, recentIterationsToKeep: kept = 2 } = this.config;
    // An iteration ends at a reply with no tool result after it. Cutting there never parts a call from its result.
    const ends = messages.flatMap(({ role }, at) =>
      role === 'assistant' && messages[at + 1]?.role !== 'tool' ? [at + 1] : [],
    );
    const cut = ends.at(-1 - kept);
    const fits = sum(messages.map(estimateMessageTokens)) < this.getTokenBudget().total * SHARE_FOR_HISTORY;
    if (!enableSummarization || fits || !cut) return { messages, summarized: false };
    await this.summarizeIteration(iteration - 1 - kept, messages.slice(0, cut), model);
    return { messages: messages.slice(cut), summarized: true };
  }

  clear(): void {
    this.files.byPath.clear();
    this.log = [];
    this.summaries = [];
    this.iteration = 0;
  }
}
