export type { StopCondition, VerifyCompletion } from '../library/stop.js';
export type { ChangeLogEntry, IterationSummary, RalphContextConfig } from './context-manager.js';
export { RalphContextManager } from './context-manager.js';
export { createContextAwareTools } from './context-tools.js';
export { type CostRates, calculateCost, getModelPricing } from './cost.js';
export { RalphLoopAgent } from './ralph-loop-agent.js';
export {
  costIs,
  inputTokenCountIs,
  iterationCountIs,
  outputTokenCountIs,
  tokenCountIs,
} from './stop.js';
export type { TrackedFile } from './tracked-files.js';
export type {
  OnIterationEndCallback,
  OnIterationStartCallback,
  RalphLoopAgentCallParameters,
  RalphLoopAgentResult,
  RalphLoopAgentSettings,
  RalphLoopResult,
  RalphLoopSettings,
  RalphStopCondition,
  RalphStopConditionContext,
  VerifyCompletionContext,
  VerifyCompletionFunction,
  VerifyCompletionResult,
} from './types.js';
export { addLanguageModelUsage, aggregateStepUsage, estimateMessageTokens, estimateTokens } from './usage.js';
