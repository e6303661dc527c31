export type { StopCondition } from '../library/stop.js';
export type { VerifyCompletion } from '../library/verified-loop.js';
export { type ChangeLogEntry, type RalphContextConfig, RalphContextManager } from './context-manager.js';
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
export type { IterationSummary } from './summary.js';
export { estimateMessageTokens, estimateTokens } from './tokens.js';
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
export { addLanguageModelUsage, aggregateStepUsage } from './usage.js';
