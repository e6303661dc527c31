import type { AgentEvent, Allowance, Failure } from '../job/journal/events.js';
import type { Usage } from '../job/journal/usage.js';
import type { Settings } from '../job/settings/setting-table.js';
import type { Render } from '../job/templates.js';
import type { Launcher } from '../system/process/process.js';
import type { ProcessId } from '../system/process/process-table.js';

export type Access = 'work' | 'read-only';

export interface AgentCall {
  prompt: string;
  /** The user wrote the whole prompt, so it must be sent byte for byte, with nothing escaped. */
  isVerbatim?: boolean;
  /** The checkout that the agent works in. */
  cwd: string;
  /** The user's project. Relative paths in the settings start here. */
  root: string;
  access: Access;
  /**
   * The job's folder, which may be outside `cwd`. The agent must be able to read it, and write to it in a work turn.
   */
  jobDir: string;
  /** One more folder that the agent must be able to read. */
  referenceDir?: string;
  env: Record<string, string>;
  settings: Settings;
  /** A part of the prompt that stays the same for about `turns` turns, and so may be worth caching. */
  lasting?: { text: string; turns?: number };
  /**
   * The session to resume. `used` is the session's usage so far, which some CLIs report again in their totals. `news`
   * is a shorter prompt, to be sent only if the session is really resumed.
   */
  session?: { id: string; used: Usage; news?: string };
  /** What is left of the job's budget, in dollars. */
  costLeft?: number;
  render: Render;
  launcher?: Launcher;
  signal: AbortSignal;
  /** Called when the text that was sent differs from `prompt`, so that the log shows what the model got. */
  onPromptChanged(sent: string): void;
  onEvent(event: AgentEvent): void;
  /** Called at any sign of life. `busy` is true while the agent thinks or runs a tool, or if its output cannot tell. */
  onActivity(busy: boolean): void;
  onRawOutput(chunk: Buffer): void;
  onSpawn(child: ProcessId): void;
}

/** One request to a model, or the sum of `count` requests. */
export interface Requests {
  model?: string;
  usage: Usage;
  count: number;
  /** The part of the input that was written to the cache, which some models charge more for. */
  writtenTokens?: number;
  /** The agent reported only a total, so `count` is a guess. */
  isSum?: boolean;
}

/** How an agent from an `[agents.NAME]` table differs from the built-in agent that it is based on. */
export interface Variant {
  name?: string;
  env?: Record<string, string>;
  /** The command that is run in place of the CLI's usual program. */
  words?: string[];
}

export interface AgentResult {
  /** The final message, and nothing that a tool or the prompt said. */
  text: string;
  usage?: Usage;
  /** The requests that make up `usage`, if they are known. Some models charge a higher rate for a long request. */
  requests?: Requests[];
  /** The tool calls that the agent was not allowed to make. */
  denied?: string[];
  allowance?: Allowance[];
  sessionId?: string;
  /** The size of the agent's context, for an agent that reports this size and not its requests. */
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
  /** Describes to the user what the agent is allowed to do. */
  permissions(access: Access, settings: Settings): string;
  /** Why the agent cannot run on this machine, or undefined if it can. */
  missing(cwd: string): { message: string; fix: string } | undefined;
  /** What a person does about a failure that trying again cannot fix. */
  fixFor(failure: Failure): string;
  /** The command that a turn would run, for `--dry-run` to show. */
  commandLine?(
    call: Pick<AgentCall, 'prompt' | 'cwd' | 'root' | 'jobDir' | 'access' | 'settings' | 'render'>,
  ): Promise<string[]>;
  run(call: AgentCall): Promise<AgentResult>;
}

export function labelOf({ name, model }: Agent): string {
  return model ? `${name}:${model}` : name;
}
