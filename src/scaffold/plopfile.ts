import { join } from 'node:path';
import fs from 'fs-extra';
import type { ActionType, NodePlopAPI } from 'plop';
import { traitsOf } from '../job/kinds.js';
import { templatesFor } from '../job/templates.js';
import { errorMessage, explainError } from '../system/errors.js';
import { displayPath, isInside } from '../system/paths.js';
import { draftDiscussion } from './discussion-draft.js';
import type { Draft, DraftFile } from './draft.js';
import { type DraftOptions, draftPlanJob } from './plan-draft.js';
import { readSource, type Source } from './source.js';
import { publish, refuseToOverwrite, stagingDirOf } from './staging.js';

/** A user who runs plop supplies `file`. ralphss supplies `draft`, which it has already shown to the user. */
export interface Answers {
  file?: string;
  name?: string;
  draft?: Draft;
  /** The topmost folder that was created for the job. It is removed if an action fails. */
  made?: string;
  /** What made an action fail. plop itself keeps only the text of an error. */
  error?: unknown;
}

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

function action(answers: Answers, step: (isForced: boolean) => string | Promise<string>): ActionType {
  return async (_answers, config) => {
    try {
      return await step(Boolean(config.force));
    } catch (error) {
      answers.error = error;
      if (answers.made) fs.removeSync(answers.made);
      throw new Error([errorMessage(error), explainError(error)?.fix].join(' '));
    }
  };
}

/** plop's `add` action would escape values as HTML, render `{{x}}` in a path, and ignore a template's misspelt name. */
function addFile(draft: Draft, { path, template, data, executable }: DraftFile): string {
  const target = join(stagingDirOf(draft), path);
  if (!isInside(stagingDirOf(draft), target)) throw new Error(`${path} is outside the job.`);
  fs.outputFileSync(target, templatesFor(draft.root)(template, data), { mode: executable ? 0o777 : 0o666 });
  return path;
}

export default function plopfile(plop: NodePlopAPI): void {
  plop.setDefaultInclude({ generators: true });
  for (const [generator, { description, input, draft: draftOf }] of Object.entries(GENERATORS)) {
    const actions = (answers: Answers = {}): ActionType[] => {
      const cwd = plop.getDestBasePath();
      // A job's files are known only after its source is read, so the first action appends the other actions.
      const list = [
        action(answers, async (isForced) => {
          const { file = '', name } = answers;
          const draft = answers.draft ?? (await draftOf(await readSource(file, cwd), { cwd, name: name || undefined }));
          if (!isForced) refuseToOverwrite(draft);
          answers.made = fs.mkdirSync(stagingDirOf(draft), { recursive: true });
          list.push(
            ...draft.files.map((one) => action(answers, () => addFile(draft, one))),
            action(answers, async () => {
              await publish(draft);
              return [displayPath(draft.root, draft.dir), ...draft.warnings].join('\n! ');
            }),
          );
          return draft.title;
        }),
      ];
      return list;
    };
    plop.setGenerator(generator, { description, prompts: [{ type: 'input', name: 'file', message: input }], actions });
  }
}
