import type {
  CallSettings,
  GenerateTextResult,
  generateText,
  LanguageModel,
  LanguageModelUsage,
  PrepareStepFunction,
  StopCondition as StepCondition,
  SystemModelMessage,
  TelemetrySettings,
  ToolCallRepairFunction,
  ToolChoice,
  ToolSet,
} from 'ai';
import type { Progress } from '../library/stop.js';
import type { Verdict } from '../library/verified-loop.js';
import type { RalphContextConfig } from './context-manager.js';

type OneOrMore<T> = T | T[];

export type Iteration<TOOLS extends ToolSet = ToolSet> = GenerateTextResult<TOOLS, never>;

export interface RalphStopConditionContext<TOOLS extends ToolSet = ToolSet> {
  iteration: number;
  allResults: Iteration<TOOLS>[];
  totalUsage: LanguageModelUsage;
  /** The model's id. */
  model: string;
}

export type RalphStopCondition<TOOLS extends ToolSet = ToolSet> = (
  context: RalphStopConditionContext<TOOLS>,
) => boolean | PromiseLike<boolean>;

export interface VerifyCompletionContext<TOOLS extends ToolSet = ToolSet> {
  result: Iteration<TOOLS>;
  /** The first iteration is 1. */
  iteration: number;
  allResults: Iteration<TOOLS>[];
  originalPrompt: string;
}

export type VerifyCompletionResult = Verdict;
export type VerifyCompletionFunction<TOOLS extends ToolSet = ToolSet> = (
  context: VerifyCompletionContext<TOOLS>,
) => Verdict | Promise<Verdict>;

export type OnIterationStartCallback = (event: { iteration: number }) => unknown;
export type OnIterationEndCallback<TOOLS extends ToolSet = ToolSet> = (event: {
  iteration: number;
  /** In milliseconds. */
  duration: number;
  result: Iteration<TOOLS>;
}) => unknown;

/** The settings that are passed to the SDK unchanged, in every iteration. */
interface SdkSettings<TOOLS extends ToolSet> extends Omit<CallSettings, 'abortSignal'> {
  model: LanguageModel;
  tools?: TOOLS;
  toolChoice?: ToolChoice<NoInfer<TOOLS>>;
  activeTools?: (keyof NoInfer<TOOLS>)[];
  prepareStep?: PrepareStepFunction<NoInfer<TOOLS>>;
  providerOptions?: Parameters<typeof generateText>[0]['providerOptions'];
  experimental_context?: unknown;
  experimental_repairToolCall?: ToolCallRepairFunction<NoInfer<TOOLS>>;
  experimental_telemetry?: TelemetrySettings;
}

export interface RalphLoopAgentSettings<TOOLS extends ToolSet = ToolSet> extends SdkSettings<TOOLS> {
  id?: string;
  instructions?: string | OneOrMore<SystemModelMessage>;
  /** The loop stops when any of the conditions holds. The default is 10 iterations. */
  stopWhen?: OneOrMore<
    (context: RalphStopConditionContext<NoInfer<TOOLS>> & Progress) => boolean | PromiseLike<boolean>
  >;
  /** Ends one iteration. The default is 20 steps. */
  toolStopWhen?: OneOrMore<StepCondition<NoInfer<TOOLS>>>;
  verifyCompletion?: VerifyCompletionFunction<NoInfer<TOOLS>>;
  onIterationStart?: OnIterationStartCallback;
  onIterationEnd?: OnIterationEndCallback<NoInfer<TOOLS>>;
  contextManagement?: RalphContextConfig;
  onContextSummarized?(event: { iteration: number; summarizedIterations: number; tokensSaved: number }): unknown;
}

export type RalphLoopSettings = RalphLoopAgentSettings;

export interface RalphLoopAgentCallParameters {
  prompt: string;
  abortSignal?: AbortSignal;
  /** Keeps what the context manager holds from the previous call. */
  preserveContext?: boolean;
  /** How many iterations came before this call. */
  startIteration?: number;
}

export interface RalphLoopAgentResult<TOOLS extends ToolSet = ToolSet> {
  text: string;
  iterations: number;
  /** Every stop condition gives `max-iterations`, even a limit on tokens or cost. */
  completionReason: 'verified' | 'max-iterations' | 'aborted';
  /** What `verifyCompletion` last said, or why a limit could not be kept. */
  reason?: string;
  /** The last of `allResults`, so it is missing if the first iteration was aborted. */
  result: Iteration<TOOLS>;
  allResults: Iteration<TOOLS>[];
  totalUsage: LanguageModelUsage & Totals;
}

/** A result typed for specific tools cannot be assigned to the type for any tools, so the outcome has both types. */
export type Outcome<TOOLS extends ToolSet> = RalphLoopAgentResult<TOOLS> & RalphLoopResult;

type Totals = { inputTokens: number; outputTokens: number; totalTokens: number };
type AnyIteration = Pick<
  Iteration,
  'text' | 'finishReason' | 'usage' | 'totalUsage' | 'toolCalls' | 'toolResults' | 'response' | 'steps'
>;

/** The part of a result that does not depend on the tools. */
export interface RalphLoopResult
  extends Pick<RalphLoopAgentResult, 'text' | 'iterations' | 'completionReason' | 'reason'> {
  /** Missing if the loop was aborted in its first iteration. */
  result?: AnyIteration;
  allResults: AnyIteration[];
  totalUsage: Totals;
}
