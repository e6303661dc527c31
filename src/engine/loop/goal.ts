import type { Access, Agent, AgentCall } from '../../agents/agent.js';
import type { Ending } from '../../job/journal/ending.js';
import type { Settings } from '../../job/settings/setting-table.js';
import type { ThrowAway } from '../turn/call.js';
import type { Turn, TurnRequest } from '../turn/turn.js';

/** A part of the next prompt: the name of a template in `guidance/`, and its data. */
export interface Guidance {
  template: string;
  data?: object;
}

/** A failure that keeps a goal from being proven, and that the agent should repair. */
export interface Red {
  /** Shown to the user. */
  summary: string;
  /** Compared between repair turns, to detect that the repairs change nothing. */
  output: string;
  /** Added to the agent's next prompt. */
  guidance: Guidance;
}

export interface PromptFacts {
  iteration: number;
  cap: number;
  /** The guidance templates, already rendered. */
  guidance: string[];
  summaries: string[];
}

export interface Prompt {
  header: string;
  text: string;
  task?: string;
  isVerbatim?: boolean;
  lasting?: AgentCall['lasting'];
}

/** The steps that run around each iteration. If a step returns an ending, the goal ends. */
export interface Lifecycle {
  before(isFirst: boolean): Promise<Ending | undefined>;
  /** Whether this iteration runs only its steps, with no turn. */
  skipsTurn?(): Promise<boolean>;
  after(): Promise<Ending | undefined>;
}

/** What a mode wants of the engine: what to ask next, and when it is done. */
export interface Goal extends Pick<TurnRequest, 'checklist' | 'promptFile' | 'wantsAnswer'> {
  throwAway?: ThrowAway;
  phase: string;
  worker?: number;
  access: Access;
  /** The name of the lifecycle step that this goal carries out. */
  step?: string;
  /** The prompt alone defines the work, so the agent is not reminded of tasks or commits. */
  isOpenEnded?: boolean;
  lifecycle?: Lifecycle;
  overrides?: Partial<Settings>;
  /** Iterations already spent on this goal in this run. */
  spent?: number;
  /** The most iterations allowed, or 0 for no cap. */
  cap(): number;
  agents(): Agent[];
  /** Whether the user has cancelled the goal. */
  isCalledOff?(): boolean;
  workLeft(last: Turn | undefined): boolean;
  /** Runs once no work is left, and resolves to undefined if done. `hasTurnLeft` says if a repair turn could follow. */
  prove(last: Turn | undefined, hasTurnLeft: boolean): Promise<Red | Ending | undefined>;
  /** Called as soon as a turn has ended, even if the run is stopping. */
  afterTurn?(turn: Turn): void;
  prompt(facts: PromptFacts): Prompt;
}

/** Where in a job a turn or a step runs. */
export type Site = Pick<Goal, 'phase' | 'worker'>;
