import { partsOf } from '../../engine/turn/prompt-parts.js';
import type { Handler } from '../context.js';
import { type PlanlessOptions, runPlanless } from '../launch/planless.js';

const queue: Handler<PlanlessOptions> = (words, options, context) =>
  runPlanless({ kind: 'queue', prompt: partsOf(words, context.cwd), settings: {} }, options, context);

export default queue;
