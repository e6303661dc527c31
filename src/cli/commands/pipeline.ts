import { basename, resolve } from 'node:path';
import { readPipeline } from '../../scaffold/pipeline-file.js';
import { readSource } from '../../scaffold/source.js';
import type { Handler } from '../context.js';
import { type PlanlessOptions, runPlanless } from '../launch/planless.js';

const pipeline: Handler<PlanlessOptions & { file?: string }> = async ([given = 'pipeline.toml'], options, context) => {
  const { cwd } = context;
  const file = options.file ?? given;
  const { text } = await readSource(file, cwd);
  return runPlanless(
    { kind: 'pipeline', title: basename(file, '.toml'), ...readPipeline(resolve(cwd, file), text, cwd) },
    options,
    context,
  );
};

export default pipeline;
