import type { AgentEvent } from '../../job/journal/events.js';
import type { Settings } from '../../job/settings/setting-table.js';
import type { Captured } from '../../system/process/process.js';
import type { Access, AgentCall, AgentResult } from '../agent.js';
import type { Exit } from '../agent-process.js';

/** The settings that become a different flag for each CLI. A CLI may support only some of them. */
export const AGENT_OPTIONS = [
  'effort',
  'allowedTools',
  'disallowedTools',
  'maxTurns',
  'mcpConfig',
  'hooksFile',
] as const;
export type AgentOption = (typeof AGENT_OPTIONS)[number];

export type HostEnv = Readonly<Record<string, string | undefined>>;

export interface CliCall extends AgentCall {
  model?: string;
  /** The environment that the CLI will see, without the variables that `invoke` adds. */
  hostEnv: HostEnv;
  /** Runs the CLI with other arguments, for a command that calls no model. */
  ask(...args: string[]): Promise<Captured>;
  /** The `AGENT_OPTIONS` that are set, that the CLI supports, and that are safe in this turn. Paths are absolute. */
  options: Partial<Pick<Settings, AgentOption>>;
  /** The user's --agent-arg values. They go after the flags that ralphss adds. */
  extraArgs: string[];
  /** An empty folder that lasts for this call. */
  scratchDir: string;
}

export interface Invocation {
  args: string[];
  env?: Record<string, string | undefined>;
  input?: string;
  /** The start of the prompt, if that part is sent some other way than in `input`. */
  before?: string;
  isInterruptedFirst?: boolean;
  cleanUp?(): void;
}

/** Reads one call's output. */
export interface StreamReader {
  push(chunk: Buffer): void;
  /** The agent is thinking or running a tool, or its output cannot tell. */
  readonly busy: boolean;
  /** The call has given its result and has only to exit. */
  readonly finished: boolean;
  /** The call must be ended at once. */
  readonly mustStop?: boolean;
  /** Called after the CLI has exited, to ask it for anything that its output left out. */
  complete?(): Promise<void>;
  result(exit: Exit): AgentResult;
}

export type Login = 'yes' | 'no' | 'unknown';

/** All that differs from one agent CLI to the next. */
export interface CliSpec {
  name: string;
  program: string;
  installFix: string;
  loginFix: string;
  permissions: Record<Access, string>;
  /** The paths that the CLI keeps its state in, absolute or from the home folder. --sandbox leaves them writable. */
  ownPaths?(env: HostEnv): (string | undefined)[];
  supports: readonly AgentOption[];
  reportsCost: boolean;
  reportsAllowance?: boolean;
  /** An older version of the CLI is refused. */
  oldestVersion?: string;
  /** The id under which `model` is priced. With no `model`, the id of the CLI's default model. */
  priceAs?(model: string | undefined, env: HostEnv): string | undefined;
  invoke(call: CliCall): Invocation | Promise<Invocation>;
  reader(emit: (event: AgentEvent) => void, call: CliCall): StreamReader;
}

/** A CLI that ralphss knows by name. */
export interface KnownCli extends CliSpec {
  testedVersion: string;
  /** The package that an exported workflow installs, at `testedVersion`. */
  npmPackage: string;
  /** The environment variable that holds the CLI's key. An exported workflow fills it from a secret of the same name. */
  keyVariable: string;
  /** Files and folders that the CLI reads in a project and that people keep out of git. A new checkout gets copies. */
  projectFiles: readonly string[];
  /** The CLI confines commands with bubblewrap, so an exported workflow has to allow that. */
  usesBubblewrap?: boolean;
  /** Where the CLI looks for skills, both in a project and in the home folder. */
  skillsDir: string;
  /** Finds out whether the user is logged in, without calling a model. */
  login(ask: (...args: string[]) => Promise<Captured>, env: HostEnv): Promise<Login>;
}

/** A flag and its value, or nothing if there is no value. */
export const flag = (name: string, value: string | number | undefined): string[] =>
  value === undefined ? [] : [name, String(value)];

/**
 * Appends the user's arguments, for a CLI that refuses to get a flag twice. If both lists have a flag, the user's flag
 * wins in a work turn, and ralphss's flag wins in a read-only turn.
 */
export function withExtraArgs(
  ours: readonly string[],
  { extraArgs, access }: CliCall,
  repeatable: readonly string[],
): string[] {
  const nameOf = (arg: string): string => (arg.startsWith('-') ? (arg.split('=')[0] ?? '') : '');
  const without = (args: readonly string[], others: readonly string[]): string[] => {
    const isTwice = (arg = ''): boolean =>
      nameOf(arg) !== '' && !repeatable.includes(nameOf(arg)) && others.map(nameOf).includes(nameOf(arg));
    return args.filter((arg, at) => !isTwice(arg) && (nameOf(arg) !== '' || !isTwice(args[at - 1])));
  };
  return access === 'work' ? [...without(ours, extraArgs), ...extraArgs] : [...ours, ...without(extraArgs, ours)];
}
