// The names that docs/library.md shows are public. Breaking one needs an upgrade step in CHANGELOG.md.
export type { JobEvent } from './job/journal/events.js';
export type { Usage } from './job/journal/usage.js';
export type { Agent, AgentCall, AgentResult } from './library/agent.js';
export {
  type Outcome,
  type Plan,
  parsePlan,
  type RunJobOptions,
  runJob,
  runJobs,
  type ScaffoldOptions,
  scaffold,
  verify,
} from './library/jobs.js';
export { type LoopOptions, type LoopOutcome, runLoop } from './library/loop.js';
export { answer, approve, forecast, redo, report, skip, status, undo, update, withdraw } from './library/review.js';
export {
  costIs,
  inputTokenCountIs,
  iterationCountIs,
  outputTokenCountIs,
  type StopCondition,
  tokenCountIs,
} from './library/stop.js';
export type { VerifyCompletion } from './library/verified-loop.js';
