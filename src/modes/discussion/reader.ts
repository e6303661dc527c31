import { join } from 'node:path';
import fs from 'fs-extra';
import { agentChain } from '../../agents/registry.js';
import type { Job } from '../../job/job.js';
import { MAIN } from '../../job/journal/events.js';
import type { Reporter } from '../../job/journal/recorder.js';
import { addUsage, NO_USAGE, totalTokens, type Usage } from '../../job/journal/usage.js';
import { GUIDE_FILES, readingCacheFile } from '../../job/layout.js';
import { planHashOf } from '../../job/plan-ticks.js';
import { linesToRead } from '../../plan/parse.js';
import { checkReading } from '../../plan/reading/faults.js';
import { ignoreHomeDir } from '../../scaffold/home-dir.js';
import {
  type EarlierTasks,
  keepReading,
  type ReadingRequest,
  readingPrompt,
  recordOf,
} from '../../scaffold/readings.js';
import type { Source } from '../../scaffold/source.js';
import { readTextIfPresent, writeAtomic } from '../../system/files.js';
import { ask } from '../ask.js';
import type { Mode } from '../mode.js';

const MENDING_TURNS = 2;

/** Has a model read a plan. The mode saves the reading and ends as `done` only if the reading fits the text. */
export function readerMode(source: Source, earlier?: EarlierTasks): Mode {
  return {
    access: 'read-only',
    agents: (_job, settings) => agentChain(settings),
    async run(run) {
      let request: ReadingRequest = { earlier };
      for (let turns = 0; turns <= MENDING_TURNS; turns++) {
        const answer = await ask(run, {
          phase: MAIN,
          step: 'read',
          prompt: readingPrompt(run.render, source, request),
        });
        if (typeof answer !== 'string') return answer;
        const { reading, faults } = checkReading(answer, linesToRead(source.text));
        if (reading) {
          keepReading(run.job.root, recordOf(source, reading));
          return { reason: 'done', message: 'The plan has been read.' };
        }
        request = { earlier, answer, faults };
      }
      return {
        reason: 'failures',
        message: `The model's reading did not match the plan's text. ${request.faults?.[0]}`,
      };
    },
  };
}

// A plan is often read before its job exists, so the cost waits in a file until the job's next run counts it.
const costFile = (root: string, plan: string): string => readingCacheFile(root, `${planHashOf(plan)}.cost`);
const costIn = (path: string): Usage | null => fs.readJsonSync(path, { throws: false });

export function keepReadingCost(root: string, plan: string, usage: Usage): void {
  if (totalTokens(usage) === 0) return;
  const path = costFile(root, plan);
  ignoreHomeDir(root);
  writeAtomic(path, JSON.stringify(addUsage(costIn(path) ?? NO_USAGE, usage)));
}

export function countReadingCost({ root, dir }: Job, recorder: Reporter): void {
  const path = costFile(root, readTextIfPresent(join(dir, GUIDE_FILES.spec)) ?? '');
  const usage = costIn(path);
  if (!usage) return;
  recorder.emit({ type: 'plan-read', usage });
  fs.removeSync(path);
}
