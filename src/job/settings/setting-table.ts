// Every setting, once. Flags, TOML keys, front matter, validation and help are all made from this table.
// It imports only types, so that `--help` stays quick.
import type { ValueSpec, ValueTypes } from './values.js';

interface Row extends ValueSpec {
  help: string;
  /** The help of the `--no-` form, where "do not" before `help` would be wrong or hard to read. */
  offHelp?: string;
  /** Stands for the value in `--help`. */
  value?: string;
  /** As a user would write it. */
  default?: string | number | boolean | object;
  short?: string;
  alias?: string;
  aliasShort?: string;
  env?: string;
}

/** By the heading under which `--help` and the manual list them. */
const GROUPS = {
  Agent: {
    agent: {
      type: 'text',
      value: 'name[:model]',
      default: 'claude',
      alias: 'provider',
      env: 'RALPHSS_AGENT',
      help: 'the agent to use: claude, codex, another one that `ralphss doctor` lists, or api:MODEL; list several with commas to fail over',
    },
    agentCmd: {
      type: 'text',
      value: 'command',
      help: 'use this command as the agent; it gets the prompt on stdin, or in place of {prompt} or {prompt-file}',
    },
    agentAcp: { type: 'text', value: 'command', help: 'use this command as the agent, over the Agent Client Protocol' },
    agents: { type: 'agents', default: {}, help: 'agents that you define, each under its own name' },
    baseUrl: {
      type: 'text',
      value: 'url',
      env: 'RALPHSS_BASE_URL',
      help: 'the address of the OpenAI-compatible server for --agent api:MODEL',
    },
    model: { type: 'text', value: 'model', help: 'the model to use, if --agent does not name one' },
    effort: { type: 'text', value: 'level', help: 'how hard the model thinks' },
    allowedTools: { type: 'list', value: 'tools', help: 'the only tools that the agent may use' },
    disallowedTools: { type: 'list', value: 'tools', help: 'tools that the agent may not use' },
    maxTurns: { type: 'count', help: 'the most model calls that the agent may make in one turn' },
    mcpConfig: { type: 'text', value: 'file', help: 'a JSON file of MCP servers for the agent' },
    hooksFile: { type: 'text', value: 'file', help: 'a settings file with hooks for Claude Code itself' },
    context: {
      type: 'text',
      value: 'mode',
      choices: ['fresh', 'warm', 'keep'],
      default: 'fresh',
      help: 'fresh starts a new session each turn, warm continues the last one while that is cheaper, keep always continues it; plans use warm unless you set this',
    },
    maxContext: {
      type: 'count',
      value: 'tokens',
      default: 80_000,
      help: 'with --context warm, start a new session once the last one has this many tokens',
    },
    keepContext: { type: 'switch', default: false, help: 'the same as --context keep' },
    agentArg: {
      type: 'list',
      short: 'X',
      value: 'arg',
      help: 'pass this argument to the agent; everything after -- is passed too',
    },
    prices: {
      type: 'prices',
      default: {},
      help: 'your own prices in dollars for a million tokens, by model or by agent',
    },
  },

  Proof: {
    verify: {
      type: 'list',
      value: 'command',
      help: 'a command that must pass when the job is finished; scaffold also uses it as the gate of each phase that has no check',
    },
    protect: { type: 'list', value: 'glob', help: 'files that the agent may not add, change or delete' },
    proof: {
      type: 'text',
      value: 'level',
      default: 'full',
      choices: ['full', 'gate'],
      help: 'full runs all the experiments on a finished phase; gate only runs its gate',
    },
    tests: {
      type: 'list',
      value: 'glob',
      help: 'files to treat as tests; start the pattern with ! for files that are not tests',
    },
    strict: { type: 'switch', default: false, help: 'stop at the first unverified phase, and exit 1' },
    review: {
      type: 'named',
      value: 'agent',
      default: true,
      env: 'RALPHSS_REVIEW',
      help: "have a new session review each phase against the plan; the reviewer is the job's agent unless you name another",
      offHelp: 'do not review each phase against the plan',
    },
    reviewRounds: { type: 'count', default: 2, help: 'the most reviews that one phase may get' },
    gateTimeout: { type: 'duration', default: '30m', help: 'how long a gate may run' },
  },

  Limits: {
    maxIterations: {
      type: 'count',
      short: 'n',
      env: 'MAX_LOOPS',
      help: 'the most iterations for each phase in one run, or 0 for no limit (default: 20 for a loop; no limit for a queue; for a plan, twice its open tasks plus 10, and at least 30)',
    },
    maxStalls: {
      type: 'count',
      default: 3,
      help: 'stop after this many turns in a row without progress, or 0 for no limit',
    },
    maxCost: { type: 'dollars', help: 'stop when all runs of the job together have cost this many US dollars' },
    maxTokens: { type: 'count', help: 'stop when all runs of the job together have used this many tokens' },
    maxTime: { type: 'duration', help: 'stop when all runs of the job together have taken this long' },
    maxAllowance: {
      type: 'count',
      value: 'percent',
      help: "act as if the usage limit were reached once this percentage of the subscription's allowance is used",
    },
    timeout: { type: 'duration', help: 'how long a turn may run' },
    idleTimeout: {
      type: 'duration',
      default: '10m',
      help: 'end a turn when the agent is silent for this long; it gets three times as long while it is busy, or if its output does not show that',
    },
  },

  Failures: {
    onFailure: {
      type: 'text',
      value: 'policy',
      choices: ['stop', 'continue', 'retry'],
      default: 'retry',
      help: 'what to do after a failed turn: stop, continue or retry',
    },
    maxFailures: { type: 'count', default: 5, help: 'stop after this many failed turns in a row, or 0 for no limit' },
    retryDelay: {
      type: 'duration',
      default: '2s',
      help: 'how long to wait before the first retry; each later wait is twice as long',
    },
    maxWait: {
      type: 'duration',
      default: '12h',
      help: 'the longest time to wait for a usage limit or an outage to end',
    },
    allowOverage: {
      type: 'switch',
      default: false,
      help: "let the agent go on into paid usage when the subscription's allowance is used up",
    },
  },

  'Branches and isolation': {
    parallel: { type: 'count', default: 1, help: 'how many phases to run at the same time, each in its own checkout' },
    overlapGates: {
      type: 'switch',
      default: false,
      help: 'let the gates of parallel phases run at the same time, if they share no port or database',
    },
    setup: { type: 'list', value: 'command', help: 'a command that prepares each new checkout, such as npm ci' },
    branch: {
      type: 'named',
      help: "switch to this branch and work there (default name: from the PRD, or from the job's name)",
    },
    worktree: {
      type: 'switch',
      help: 'work on a branch in a separate checkout, and leave the work on that branch',
      offHelp: 'work in your own checkout, and not in a separate one',
    },
    pr: { type: 'switch', default: false, help: "push the job's branch, and open a pull request with gh" },
    commit: { type: 'switch', default: true, help: 'commit the work that the agent leaves uncommitted' },
    sandbox: { type: 'switch', default: false, help: 'keep agents, gates and hooks from writing outside the project' },
    wrap: {
      type: 'text',
      value: 'command',
      help: 'run every agent, gate and hook through this command, such as docker run',
    },
  },

  Hooks: {
    cmdBefore: {
      type: 'list',
      value: 'command',
      help: 'run this before each iteration; if it fails, its output is added to the prompt',
    },
    cmdAfter: {
      type: 'list',
      value: 'command',
      help: 'run this after each iteration; if it fails, its output is added to the next prompt',
    },
    agentBefore: {
      type: 'list',
      value: 'prompt',
      help: 'give the agent this prompt, in an extra turn before each iteration',
    },
    agentAfter: {
      type: 'list',
      value: 'prompt',
      help: 'give the agent this prompt, in an extra turn after each iteration',
    },
    agentPre: { type: 'list', value: 'prompt', help: 'give the agent this prompt, in an extra turn before the run' },
    agentPost: { type: 'list', value: 'prompt', help: 'give the agent this prompt, in an extra turn after the run' },
    delay: { type: 'duration', short: 'd', help: 'how long to wait between iterations' },
    jitter: { type: 'duration', help: 'vary the wait between iterations at random, by up to this much' },
  },

  Loop: {
    completion: {
      type: 'text',
      short: 'c',
      value: 'phrase',
      help: 'end the loop when the agent says this phrase (default: <promise>COMPLETE</promise>)',
    },
    stopWhen: { type: 'text', value: 'command', help: 'end the loop when this command exits 0 after an iteration' },
    prd: {
      type: 'text',
      value: 'file',
      alias: 'state',
      aliasShort: 's',
      help: 'work through the stories of this prd.json',
    },
    keepTasks: {
      type: 'switch',
      default: false,
      help: 'have the agent keep its own checklist, as tasks.md in the job',
    },
    autoInstruction: { type: 'switch', default: true, help: "add ralphss's instructions and feedback to the prompt" },
  },

  Queue: {
    watch: { type: 'list', value: 'dir', help: 'make a task of each file in this folder' },
    every: {
      type: 'duration',
      help: "run a queue's prompt this often; for a plan with --pr, check its pull request for feedback this often",
    },
    serve: {
      type: 'count',
      value: 'port',
      help: 'accept tasks as HTTP POST requests on this port, from this machine only',
    },
    token: {
      type: 'text',
      value: 'secret',
      env: 'RALPHSS_TOKEN',
      help: 'the bearer token that --serve requires (default: a random one)',
    },
    workers: { type: 'count', default: 1, help: 'how many tasks to work on at the same time' },
    once: { type: 'switch', default: false, help: 'do the tasks that are waiting, then exit' },
  },

  'While you are away': {
    label: {
      type: 'text',
      value: 'text',
      help: 'a name for the run, which goes into RALPHSS_LABEL and the --log file',
    },
    log: {
      type: 'text',
      value: 'file',
      help: 'add a line of JSON to this file after each turn, with its tokens, cost and time',
    },
    notify: {
      type: 'list',
      value: 'command|url',
      help: 'send JSON to this command or URL when the run finishes, stops, starts to wait or has a question',
    },
    onBlocked: {
      type: 'text',
      value: 'policy',
      choices: ['continue', 'stop'],
      default: 'continue',
      help: 'what to do when the agent has a question: continue with the work that does not depend on it, or stop',
    },
    approvePhases: { type: 'switch', default: false, help: 'pause after each phase, until you resume' },
    keepAwake: { type: 'switch', default: true, help: 'keep the machine from sleeping during the run' },
  },
} as const satisfies Record<string, Record<string, Row>>;

type Groups = typeof GROUPS;
export type SettingName = { [Group in keyof Groups]: keyof Groups[Group] }[keyof Groups];
export type SettingSpec = Row & { group: keyof Groups };
type RowOf<Name extends SettingName> = Extract<Groups[keyof Groups], Record<Name, Row>>[Name];

type ValueOf<Spec extends Row> = Spec extends { choices: readonly (infer Choice)[] }
  ? Choice
  : ValueTypes[Spec['type']] | (Spec extends { default: unknown } | { type: 'list' } ? never : undefined);

export type Settings = { [Name in SettingName]: ValueOf<RowOf<Name>> };

/** Settings as a user wrote them, by key: `{ 'max-time': '2h' }`. */
export type WrittenSettings = Record<string, unknown>;

/** `maxCost` is `max-cost` as a key and `--max-cost` as a flag. */
export function keyOf(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

export const SETTING_ENTRIES = Object.entries(GROUPS).flatMap(([group, rows]) =>
  Object.entries(rows).map(([name, row]) => [name, { ...row, group }]),
) as [SettingName, SettingSpec][];
const SETTINGS = Object.fromEntries(SETTING_ENTRIES) as Record<SettingName, SettingSpec>;
export const groupOf = (name: SettingName): SettingSpec['group'] => SETTINGS[name].group;
export const SETTING_KEYS: string[] = SETTING_ENTRIES.map(([name]) => keyOf(name));

/** Tables have no flag. */
export const isTable = ({ type }: SettingSpec): boolean => type === 'prices' || type === 'agents';
