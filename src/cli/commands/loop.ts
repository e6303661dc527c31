import { join } from 'node:path';
import { partsOf } from '../../engine/turn/prompt-parts.js';
import { PHASE_FILES } from '../../job/layout.js';
import { UserError } from '../../system/errors.js';
import { isFile } from '../../system/files.js';
import type { Handler } from '../context.js';
import { type PlanlessOptions, runPlanless } from '../launch/planless.js';

const loop: Handler<PlanlessOptions & { prompt?: string; prd?: string; state?: string }> = async (
  words,
  options,
  context,
) => {
  const { cwd } = context;
  const prompt = [...partsOf(words, cwd), ...(options.prompt === undefined ? [] : [{ text: options.prompt }])];
  if (prompt.length === 0 && isFile(join(cwd, PHASE_FILES.prompt))) prompt.push({ file: PHASE_FILES.prompt });
  if (prompt.length === 0 && !options.prd && !options.state) {
    throw new UserError(
      'There is no prompt, and no PROMPT.md here.',
      'Give one: `ralphss loop "fix the failing tests"`.',
    );
  }
  return runPlanless({ kind: 'prompt', prompt, settings: {} }, options, context);
};

export default loop;
