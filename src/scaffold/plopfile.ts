import type { NodePlopAPI } from 'plop';
import { traitsOf } from '../job/kinds.js';
import { errorMessage, explainError } from '../system/errors.js';
import { displayPath } from '../system/paths.js';
import { draftDiscussion } from './discussion-draft.js';
import type { Draft } from './draft.js';
import { type DraftOptions, draftPlanJob } from './plan-draft.js';
import { readSource, type Source } from './source.js';
import { writeJob } from './write.js';

/** A person's plop answers with `file`; ralphss itself comes with a draft that it has already shown. */
export interface Answers {
  generator?: string;
  file?: string;
  name?: string;
  draft?: Draft;
  force?: boolean;
  /** plop keeps only the text of an error. */
  onError?(error: unknown): void;
}

const WRITE_JOB = 'ralphss-job';

const GENERATORS: Record<
  string,
  { description: string; input: string; draft(source: Source, options: DraftOptions): Draft | Promise<Draft> }
> = {
  'ralphss-loop': { description: 'Turn a plan into a ralphss job', input: 'Plan file', draft: draftPlanJob },
  'ralphss-disc': {
    description: 'Turn a topic into a discussion among models',
    input: 'Topic file',
    draft: draftDiscussion,
  },
};

export const generatorFor = (draft: Draft): string => `ralphss-${traitsOf(draft).shelf}`;

export default function plopfile(plop: NodePlopAPI): void {
  plop.setDefaultInclude({ generators: true });
  // plop's own `add` would escape values as HTML, render users' text as a template and leave a job half written.
  plop.setActionType(WRITE_JOB, async (answers: Answers, config) => {
    try {
      const cwd = plop.getDestBasePath();
      const make = GENERATORS[String(answers.generator)]?.draft ?? draftPlanJob;
      const draft =
        answers.draft ??
        (await make(await readSource(answers.file ?? '', cwd), { cwd, name: answers.name || undefined }));
      await writeJob(draft, Boolean(answers.force ?? config.force));
      return displayPath(draft.root, draft.dir);
    } catch (error) {
      answers.onError?.(error);
      throw new Error([errorMessage(error), explainError(error)?.fix].join(' '));
    }
  });
  for (const [generator, { description, input }] of Object.entries(GENERATORS)) {
    const prompts = [{ type: 'input', name: 'file', message: input }];
    const actions = [{ type: WRITE_JOB, data: { generator } }];
    plop.setGenerator(generator, { description, prompts, actions });
  }
}
