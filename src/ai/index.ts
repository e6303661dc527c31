export {
  costIs,
  inputTokenCountIs,
  iterationCountIs,
  outputTokenCountIs,
  type StopCondition,
  tokenCountIs,
} from '../library/stop.js';
export type { VerifyCompletion } from '../library/verified-loop.js';
export { RalphLoopAgent, type RalphLoopResult, type RalphLoopSettings } from './ralph-loop-agent.js';
