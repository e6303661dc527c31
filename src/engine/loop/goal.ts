import type { Access, Agent, AgentCall } from '../../agents/agent.js';
import type { Ending } from '../../job/journal/ending.js';
import type { Settings } from '../../job/settings/setting-table.js';
import type { Guidance } from '../turn/guidance.js';
import type { Turn, TurnRequest } from '../turn/turn.js';

/** Why a goal is not proven. */
export interface Red {
  /** For the user. */
  summary: string;
  /** Compared from one repair to the next. */
  output: string;
  /** For the agent. */
  guidance: Guidance;
}

export interface PromptFacts {
  iteration: number;
  cap: number;
  /** Rendered. */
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

/** What runs around each iteration. An ending ends the goal. */
export interface Lifecycle {
  before(isFirst: boolean): Promise<Ending | undefined>;
  /** The iteration is only its steps. */
  skipsTurn?(): Promise<boolean>;
  after(): Promise<Ending | undefined>;
}

/** What a mode wants of the engine: what to ask next, and when it is done. */
export interface Goal extends Pick<TurnRequest, 'checklist' | 'promptFile' | 'wantsAnswer' | 'throwAway'> {
  phase: string;
  worker?: number;
  access: Access;
  /** The lifecycle step that it carries out. */
  step?: string;
  /** Its work is whatever the prompt says, so the agent is not reminded of tasks or commits. */
  isOpenEnded?: boolean;
  lifecycle?: Lifecycle;
  overrides?: Partial<Settings>;
  /** Iterations already spent on it in this run. */
  spent?: number;
  /** 0 for no cap. */
  cap(): number;
  agents(): Agent[];
  /** The user no longer wants it. */
  isCalledOff?(): boolean;
  workLeft(last: Turn | undefined): boolean;
  /** Gathers the evidence once no work is left. Nothing means done. `hasTurnLeft` tells whether red would earn a turn. */
  prove(last: Turn | undefined, hasTurnLeft: boolean): Promise<Red | Ending | undefined>;
  /** Called as soon as a turn has ended, even if the run is stopping. */
  afterTurn?(turn: Turn): void;
  prompt(facts: PromptFacts): Prompt;
}

/** Where in a job a turn or a step runs. */
export type Site = Pick<Goal, 'phase' | 'worker'>;
