import type { AgentEvent, Allowance, Failure } from '../job/journal/events.js';
import type { Usage } from '../job/journal/usage.js';
import type { Settings } from '../job/settings/setting-table.js';
import type { Render } from '../job/templates.js';
import type { Launcher } from '../system/process/process.js';
import type { ProcessId } from '../system/process/process-table.js';

export type Access = 'work' | 'read-only';

export interface AgentCall {
  prompt: string;
  /** It is all the user's own, and is to be sent byte for byte. */
  isVerbatim?: boolean;
  /** The workspace. */
  cwd: string;
  /** The project, from which paths in the settings are read. */
  root: string;
  access: Access;
  /** The agent must be able to read and, when working, write here, wherever it is. */
  jobDir: string;
  /** One more folder that the agent must be able to read. */
  referenceDir?: string;
  env: Record<string, string>;
  settings: Settings;
  /** A part of the prompt which is the same in about that many turns. */
  lasting?: { text: string; turns?: number };
  /**
   * To be resumed. `used` is what it has used so far, which some CLIs report again. `news` may be sent in place of the
   * prompt, if the session is really resumed.
   */
  session?: { id: string; used: Usage; news?: string };
  /** What is left of the job's budget, in dollars. */
  costLeft?: number;
  render: Render;
  launcher?: Launcher;
  signal: AbortSignal;
  /** The agent had to send something other than `prompt`. */
  onPromptChanged(sent: string): void;
  onEvent(event: AgentEvent): void;
  /** Any sign of life. `busy` while it thinks or runs a tool, or if its stream cannot tell. */
  onActivity(busy: boolean): void;
  onRawOutput(chunk: Buffer): void;
  onSpawn(child: ProcessId): void;
}

/** One call of a model, or `count` of them together. */
export interface Requests {
  model?: string;
  usage: Usage;
  count: number;
  /** The part of the input that was written to the cache, which some models charge more for. */
  writtenTokens?: number;
  /** The count is a guess. */
  isSum?: boolean;
}

/** How a named agent differs from the one that it is made from. */
export interface Variant {
  name?: string;
  env?: Record<string, string>;
  /** In place of the program. */
  words?: string[];
}

export interface AgentResult {
  /** The final message, and nothing that a tool or the prompt said. */
  text: string;
  usage?: Usage;
  /** What makes up `usage`, where that is known. A request's size decides its rate. */
  requests?: Requests[];
  /** The tool calls that it was refused. */
  denied?: string[];
  allowance?: Allowance[];
  sessionId?: string;
  /** The size of its context, where it says that and not its requests. */
  contextTokens?: number;
  cacheLifeMs?: number;
  failure?: Failure;
}

/** Anything that can take a turn. It reports its failures in the result rather than throwing them. */
export interface Agent {
  readonly name: string;
  readonly model?: string;
  readonly reportsCost: boolean;
  readonly reportsAllowance?: boolean;
  readonly reportsTokens?: boolean;
  /** The model id under which its tokens are priced. */
  readonly pricedAs?: string;
  /** Tells the user what it is allowed to do. */
  permissions(access: Access, settings: Settings): string;
  /** Why it cannot run on this machine, if so. */
  missing(cwd: string): { message: string; fix: string } | undefined;
  /** What a person does about a failure that trying again cannot fix. */
  fixFor(failure: Failure): string;
  /** For `--dry-run`. */
  commandLine?(
    call: Pick<AgentCall, 'prompt' | 'cwd' | 'root' | 'jobDir' | 'access' | 'settings' | 'render'>,
  ): Promise<string[]>;
  run(call: AgentCall): Promise<AgentResult>;
}

export function labelOf({ name, model }: Agent): string {
  return model ? `${name}:${model}` : name;
}
