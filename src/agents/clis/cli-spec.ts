import type { AgentEvent } from '../../job/journal/events.js';
import type { Settings } from '../../job/settings/setting-table.js';
import type { Captured, ProcessResult } from '../../system/process/process.js';
import type { Access, AgentCall, AgentResult } from '../agent.js';

/** The settings that each CLI has its own flag for, or none. */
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
  /** The environment that the CLI will see, less what `invoke` adds. */
  hostEnv: HostEnv;
  /** Runs the CLI again, for something that calls no model. */
  ask(...args: string[]): Promise<Captured>;
  /** Those of `AGENT_OPTIONS` that are set, supported, and safe in this mode. Paths are absolute. */
  options: Partial<Pick<Settings, AgentOption>>;
  /** What the user passes through. It goes after our own flags. */
  extraArgs: string[];
  /** An empty folder that lasts for this call. */
  scratchDir(): string;
}

export interface Invocation {
  args: string[];
  env?: Record<string, string | undefined>;
  input?: string;
  /** The start of the prompt, where that is sent some other way. */
  before?: string;
  isInterruptedFirst?: boolean;
  cleanUp?(): void;
}

export interface Exit extends ProcessResult {
  stderr: string;
}

/** Reads one call's output. */
export interface StreamReader {
  push(chunk: Buffer): void;
  /** It is thinking or running a tool, or the stream cannot tell. */
  readonly busy: boolean;
  /** The call has given its result and has only to exit. */
  readonly finished: boolean;
  /** The call must be ended at once. */
  readonly mustStop?: boolean;
  /** Asks the CLI for what its stream left out. */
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
  /** What it writes for itself, under the home folder or where a variable says. A sandbox lets it. */
  ownPaths?(env: HostEnv): (string | undefined)[];
  supports: readonly AgentOption[];
  reportsCost: boolean;
  reportsAllowance?: boolean;
  /** An older one is refused. */
  oldestVersion?: string;
  /** The id under which a model, or the default one, is priced. */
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
  /** Where it looks for skills, in a project and in the home folder. */
  skillsDir: string;
  /** Asks without calling a model. */
  login(ask: (...args: string[]) => Promise<Captured>, env: HostEnv): Promise<Login>;
}

/** A flag and its value, or nothing if there is no value. */
export const flag = (name: string, value: string | number | undefined): string[] =>
  value === undefined ? [] : [name, String(value)];

/** Our arguments and then the user's, for a CLI that refuses a flag twice. Theirs win, except in a read-only turn. */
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
