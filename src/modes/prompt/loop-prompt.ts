import type { Prompt, PromptFacts } from '../../engine/loop/goal.js';
import type { Job } from '../../job/job.js';
import { traitsOf } from '../../job/kinds.js';
import type { Settings } from '../../job/settings/setting-table.js';
import { templatesFor } from '../../job/templates.js';
import { withoutPastedData } from '../../plan/pasted-data.js';

export interface LoopPromptData extends PromptFacts {
  /** The user's own words. */
  prompt: string;
  phrase?: string;
  prd?: object | '';
  taskList?: object;
  /** A queue's task. */
  task?: { name: string; path: string; text: string };
}

/** Wraps the user's prompt in the instructions of ralphss, unless `--no-auto-instruction` is set. */
export function composePrompt({ root, kind }: Job, settings: Settings, data: LoopPromptData): Prompt {
  const { autoInstruction, label, verify, proof, commit } = settings;
  const render = templatesFor(root);
  const header = render('prompt/loop-header', { ...data, label }).trim();
  if (!autoInstruction)
    return { header, text: [data.prompt, data.task?.text].filter(Boolean).join('\n\n'), isVerbatim: !data.task };
  const values = {
    ...data,
    header,
    label,
    prompt: withoutPastedData(data.prompt.trim()),
    isProven: verify.length > 0 && proof === 'full' && commit,
    isQueue: traitsOf({ kind }).takesTasks,
  };
  return {
    header,
    text: render('prompt/loop', values),
    lasting: { text: render('prompt/loop-brief', values).trimEnd() },
  };
}
