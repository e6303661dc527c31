// Makes a new phase of a pull request's failing checks and review comments.

import { join } from 'node:path';
import { testCommands } from '../../ecosystems/registry.js';
import { quotedDetails } from '../../job/checklist-changes.js';
import { readGateScript } from '../../job/gate-script.js';
import type { Job } from '../../job/job.js';
import type { Feedback } from '../../job/journal/events.js';
import type { Recorder } from '../../job/journal/recorder.js';
import { JOB_FILE, PHASES_DIR, phaseFiles } from '../../job/layout.js';
import { templatesFor, tomlValue } from '../../job/templates.js';
import { Screen } from '../../screen/screen.js';
import { readTextIfPresent } from '../../system/files.js';
import { clip, oneLine, plural, printable } from '../../system/text.js';
import { changeJobFiles } from './finish.js';

export interface NewFeedback extends Omit<Feedback, 'phase'> {
  /** The log or the comments. */
  details: string;
}

const TITLE = 'Answer the pull request';
const LONGEST_DETAILS = 12_000;

export async function addFeedbackPhase(job: Job, recorder: Recorder, found: readonly NewFeedback[]): Promise<void> {
  const isTaken = (name: string): boolean =>
    recorder.state.phases.has(name) || job.phases.some((one) => one.name === name);
  let round = 1;
  while (isTaken(`pr-${round}`)) round++;
  const name = `pr-${round}`;
  const details = await Screen.around(job.root).blankOutStrings(found.map((one) => one.details));
  // The journal knows a task by its text, so each gets a number.
  const tasks = found.map((one, at) => ({
    ...one,
    phase: name,
    task: `${clip(oneLine(printable(one.task)), 200)} (${at + 1} of ${found.length})`,
    details: quotedDetails(clip(details[at] ?? '', LONGEST_DETAILS)),
  }));
  const projectTest = (await testCommands(job.root)).slice(0, 1);
  const earlierGates = job.phases.flatMap(({ gate, recheck }) => (recheck ? readGateScript(gate).commands : []));
  const gate = projectTest.length > 0 ? projectTest : [...new Set(earlierGates)];
  const number = job.phases.length + 1;
  const text =
    'The work of the earlier phases is in a pull request. If a task needs no change any more, tick it and say why.';
  const data = { name, title: TITLE, planTitle: job.title, number, total: number, text, context: '', tasks, gate };
  const [render, paths] = [templatesFor(job.root), phaseFiles(`${PHASES_DIR}/${name}`)];
  const table = { name, title: TITLE, 'depends-on': job.phases.map((phase) => phase.name), 'from-plan': '' };
  const keys = Object.entries(table).map(([key, value]) => `${key} = ${tomlValue(value)}\n`);
  const files = {
    [paths.prompt]: render('job/PROMPT.md', data),
    [paths.checklist]: render('job/feedback-tasks.md', data),
    [paths.gate]: render('job/verify.sh', { ...data, isProjectTest: projectTest.length > 0, leftOut: [] }),
    [JOB_FILE]: `${readTextIfPresent(join(job.dir, JOB_FILE))?.trimEnd()}\n\n[[phases]]\n${keys.join('')}`,
  };
  changeJobFiles(job, recorder, files, {
    reopened: [name],
    changes: [`The pull request brings ${plural(tasks.length, 'new task')}, in the phase ${name}.`],
    feedback: tasks.map(({ details: _, ...feedback }) => feedback),
  });
  recorder.emit({ type: 'tasks', phase: name, open: tasks.length, done: 0 });
}
