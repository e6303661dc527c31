// Every setting, once. Flags, TOML keys, front matter, validation and help are all made from this table.
// It imports nothing, so that `--help` stays quick.

export interface ValueTypes {
  text: string;
  list: string[];
  switch: boolean;
  /** A switch that can carry a name. */
  named: string | boolean;
  count: number;
  dollars: number;
  /** Milliseconds. */
  duration: number;
  /** US dollars for a million tokens, by model or agent. */
  prices: Record<string, { input: number; output: number; cached?: number }>;
  agents: Record<string, NamedAgent>;
}

/** An agent that the user has named. It has one of `acp`, `cli` and `command`. */
export interface NamedAgent {
  acp?: string;
  cli?: string;
  /** With `cli`: the command that stands in for its program. */
  program?: string;
  command?: string;
  model?: string;
  env?: Record<string, string>;
}

export interface SettingSpec {
  type: keyof ValueTypes;
  group:
    | 'Agent'
    | 'Proof'
    | 'Limits'
    | 'Failures'
    | 'Hooks'
    | 'Branches and isolation'
    | 'Loop'
    | 'Queue'
    | 'While you are away';
  help: string;
  /** For a switch with no default, whose `--no-` form does more than undo it. */
  offHelp?: string;
  /** Stands for the value in `--help`. */
  value?: string;
  /** As a user would write it. */
  default?: string | number | boolean | object;
  choices?: readonly string[];
  short?: string;
  alias?: string;
  aliasShort?: string;
  env?: string;
}

const SETTINGS = {
  agent: {
    type: 'text',
    group: 'Agent',
    value: 'name[:model]',
    default: 'claude',
    alias: 'provider',
    env: 'RALPHSS_AGENT',
    help: 'claude, codex, another agent that `ralphss doctor` lists, or api:MODEL; several with commas take over from each other',
  },
  agentCmd: {
    type: 'text',
    group: 'Agent',
    value: 'command',
    help: 'any other command; it gets the prompt on stdin, or at {prompt} or {prompt-file}',
  },
  agentAcp: { type: 'text', group: 'Agent', value: 'command', help: 'any agent that speaks the Agent Client Protocol' },
  agents: { type: 'agents', group: 'Agent', default: {}, help: 'agents of your own, by name' },
  baseUrl: {
    type: 'text',
    group: 'Agent',
    value: 'url',
    env: 'RALPHSS_BASE_URL',
    help: 'the OpenAI-compatible server of the api agent',
  },
  model: { type: 'text', group: 'Agent', value: 'model', help: 'the model, where --agent names none' },
  effort: { type: 'text', group: 'Agent', value: 'level', help: 'how hard the model thinks' },
  allowedTools: { type: 'list', group: 'Agent', value: 'tools', help: 'the tools that it may use, in place of all' },
  disallowedTools: { type: 'list', group: 'Agent', value: 'tools', help: 'tools that it may not use' },
  maxTurns: { type: 'count', group: 'Agent', help: "the agent's own limit on model calls in one turn" },
  mcpConfig: { type: 'text', group: 'Agent', value: 'file', help: 'MCP servers, as JSON' },
  hooksFile: { type: 'text', group: 'Agent', value: 'file', help: "Claude Code's own hooks, as a settings file" },
  context: {
    type: 'text',
    group: 'Agent',
    value: 'mode',
    choices: ['fresh', 'warm', 'keep'],
    default: 'fresh',
    help: "a new session each turn, the agent's last one while that is cheaper, or always the last one; plans have warm",
  },
  maxContext: {
    type: 'count',
    group: 'Agent',
    value: 'tokens',
    default: 80_000,
    help: 'with --context warm, start afresh once the session is this large',
  },
  keepContext: { type: 'switch', group: 'Agent', default: false, help: 'the same as --context keep' },
  agentArg: {
    type: 'list',
    group: 'Agent',
    short: 'X',
    value: 'arg',
    help: 'passed to the agent, as is all that follows --',
  },
  prices: { type: 'prices', group: 'Agent', default: {}, help: 'dollars for a million tokens, by model or agent' },

  verify: {
    type: 'list',
    group: 'Proof',
    value: 'command',
    help: 'a check that the finished job must pass; scaffold also makes it the gate of phases that state none',
  },
  protect: { type: 'list', group: 'Proof', value: 'glob', help: 'files that the agent may not add, change or delete' },
  proof: {
    type: 'text',
    group: 'Proof',
    value: 'level',
    default: 'full',
    choices: ['full', 'gate'],
    help: 'full proves each commit by experiment; gate only runs the gate',
  },
  tests: { type: 'list', group: 'Proof', value: 'glob', help: 'files that are tests, or with ! that are not' },
  strict: { type: 'switch', group: 'Proof', default: false, help: 'stop at the first unverified phase, with exit 1' },
  review: {
    type: 'named',
    group: 'Proof',
    value: 'agent',
    default: true,
    env: 'RALPHSS_REVIEW',
    help: "have a new session try each phase against the plan, by default with the job's own agent",
  },
  reviewRounds: { type: 'count', group: 'Proof', default: 2, help: 'most reviews of one phase' },
  gateTimeout: { type: 'duration', group: 'Proof', default: '30m', help: 'time limit of a gate' },

  maxIterations: {
    type: 'count',
    group: 'Limits',
    short: 'n',
    env: 'MAX_LOOPS',
    help: 'iterations per phase and run, 0 for no cap (default: 20 for a loop, none for a queue; for a plan, twice its open tasks plus 10, and at least 30)',
  },
  maxStalls: { type: 'count', group: 'Limits', default: 3, help: 'turns in a row without progress, 0 for no limit' },
  maxCost: { type: 'dollars', group: 'Limits', help: 'budget of the job in US dollars, over all its runs' },
  maxTokens: { type: 'count', group: 'Limits', help: 'token budget of the job, over all its runs' },
  maxTime: { type: 'duration', group: 'Limits', help: 'time budget of the job, over all its runs' },
  maxAllowance: {
    type: 'count',
    group: 'Limits',
    value: 'percent',
    help: "treat this much of a subscription's window as its limit",
  },
  timeout: { type: 'duration', group: 'Limits', help: 'time limit of a turn' },
  idleTimeout: {
    type: 'duration',
    group: 'Limits',
    default: '10m',
    help: 'silence that ends a turn; three times that while the agent is busy, or where its stream cannot tell',
  },

  onFailure: {
    type: 'text',
    group: 'Failures',
    value: 'policy',
    choices: ['stop', 'continue', 'retry'],
    default: 'retry',
    help: 'after a failed turn: stop, continue or retry',
  },
  maxFailures: { type: 'count', group: 'Failures', default: 5, help: 'failed turns in a row, 0 for no limit' },
  retryDelay: { type: 'duration', group: 'Failures', default: '2s', help: 'the first back-off; it doubles each time' },
  maxWait: { type: 'duration', group: 'Failures', default: '12h', help: 'longest wait for a usage limit or an outage' },
  allowOverage: { type: 'switch', group: 'Failures', default: false, help: 'let a subscription run into paid usage' },

  parallel: {
    type: 'count',
    group: 'Branches and isolation',
    default: 1,
    help: 'phases at a time, each in a worktree',
  },
  setup: {
    type: 'list',
    group: 'Branches and isolation',
    value: 'command',
    help: "prepares each new worktree, and the lab's checkout",
  },
  branch: {
    type: 'named',
    group: 'Branches and isolation',
    help: "work on a new branch (default name: the PRD's, or the job's)",
  },
  worktree: {
    type: 'switch',
    group: 'Branches and isolation',
    help: 'work on a branch beside your checkout, and leave the work there',
    offHelp: 'work in your own checkout',
  },
  pr: {
    type: 'switch',
    group: 'Branches and isolation',
    default: false,
    help: 'push the branch and open a pull request with gh',
  },
  commit: {
    type: 'switch',
    group: 'Branches and isolation',
    default: true,
    help: 'commit what the agent leaves uncommitted',
  },
  sandbox: {
    type: 'switch',
    group: 'Branches and isolation',
    default: false,
    help: 'let agents and gates write only to the project',
  },
  wrap: { type: 'text', group: 'Branches and isolation', value: 'command', help: 'put this before agents and gates' },

  cmdBefore: {
    type: 'list',
    group: 'Hooks',
    value: 'command',
    help: "run before each iteration; a failure's output joins the prompt",
  },
  cmdAfter: { type: 'list', group: 'Hooks', value: 'command', help: 'run after each iteration; likewise' },
  agentBefore: { type: 'list', group: 'Hooks', value: 'prompt', help: 'a turn of its own before each iteration' },
  agentAfter: { type: 'list', group: 'Hooks', value: 'prompt', help: 'a turn of its own after each iteration' },
  agentPre: { type: 'list', group: 'Hooks', value: 'prompt', help: 'a turn of its own before the run' },
  agentPost: { type: 'list', group: 'Hooks', value: 'prompt', help: 'a turn of its own after the run' },
  delay: { type: 'duration', group: 'Hooks', short: 'd', help: 'pause between iterations' },
  jitter: { type: 'duration', group: 'Hooks', help: 'vary that pause by up to this much' },

  completion: {
    type: 'text',
    group: 'Loop',
    short: 'c',
    value: 'phrase',
    help: 'ends the loop when the agent says it (default: <promise>COMPLETE</promise>)',
  },
  stopWhen: { type: 'text', group: 'Loop', value: 'command', help: 'ends the loop when it exits 0 after an iteration' },
  prd: {
    type: 'text',
    group: 'Loop',
    value: 'file',
    alias: 'state',
    aliasShort: 's',
    help: 'work through the stories of a prd.json',
  },
  keepTasks: { type: 'switch', group: 'Loop', default: false, help: 'have the agent keep a tasks.md in the job' },
  autoInstruction: { type: 'switch', group: 'Loop', default: true, help: 'add anything to the prompt' },

  watch: { type: 'list', group: 'Queue', value: 'dir', help: 'each file there is a task' },
  every: {
    type: 'duration',
    group: 'Queue',
    help: "run a queue's prompt this often; for a plan with --pr, look at its pull request this often",
  },
  serve: { type: 'count', group: 'Queue', value: 'port', help: 'take tasks by POST on loopback' },
  token: {
    type: 'text',
    group: 'Queue',
    value: 'secret',
    env: 'RALPHSS_TOKEN',
    help: 'the bearer token of --serve (default: a random one)',
  },
  workers: { type: 'count', group: 'Queue', default: 1, help: 'tasks at a time' },
  once: { type: 'switch', group: 'Queue', default: false, help: 'do what is waiting, then exit' },

  label: {
    type: 'text',
    group: 'While you are away',
    value: 'text',
    help: 'names the run, in RALPHSS_LABEL and the log',
  },
  log: {
    type: 'text',
    group: 'While you are away',
    value: 'file',
    help: "append each turn's tokens, cost and time as JSON",
  },
  notify: {
    type: 'list',
    group: 'While you are away',
    value: 'command|url',
    help: 'gets the facts as JSON on finishing, stopping, waiting and each question',
  },
  onBlocked: {
    type: 'text',
    group: 'While you are away',
    value: 'policy',
    choices: ['continue', 'stop'],
    default: 'continue',
    help: 'after a question: continue with what does not depend on it, or stop',
  },
  approvePhases: {
    type: 'switch',
    group: 'While you are away',
    default: false,
    help: 'pause after each phase, for a look',
  },
  keepAwake: { type: 'switch', group: 'While you are away', default: true, help: 'keep the machine from sleeping' },
} as const satisfies Record<string, SettingSpec>;

type Table = typeof SETTINGS;
export type SettingName = keyof Table;

type ValueOf<Spec extends SettingSpec> = Spec extends { choices: readonly (infer Choice)[] }
  ? Choice
  : ValueTypes[Spec['type']] | (Spec extends { default: unknown } | { type: 'list' } ? never : undefined);

export type Settings = { [Name in SettingName]: ValueOf<Table[Name]> };

/** Settings as a user wrote them, by key: `{ 'max-time': '2h' }`. */
export type WrittenSettings = Record<string, unknown>;

/** `maxCost` is `max-cost` as a key and `--max-cost` as a flag. */
export function keyOf(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

export const SETTING_ENTRIES = Object.entries(SETTINGS) as [SettingName, SettingSpec][];
export const groupOf = (name: SettingName): SettingSpec['group'] => SETTINGS[name].group;
export const SETTING_KEYS: string[] = SETTING_ENTRIES.map(([name]) => keyOf(name));

/** Tables have no flag. */
export const isTable = ({ type }: SettingSpec): boolean => type === 'prices' || type === 'agents';
