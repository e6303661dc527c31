// An update is a three-way merge of the job as the old plan made it, as the new plan would make it, and as it is now.

import { join } from 'node:path';
import { countTasks, parseChecklist, readChecklist } from '../../job/checklist.js';
import type { Job } from '../../job/job.js';
import type { Move } from '../../job/journal/events.js';
import type { JobState } from '../../job/journal/state.js';
import { GUIDE_FILES, JOB_FILE, PHASES_DIR, phaseFiles, READING_FILE } from '../../job/layout.js';
import { planHashOf } from '../../job/plan-ticks.js';
import { templatesFor } from '../../job/templates.js';
import type { Omission } from '../../plan/plan.js';
import { listDir, readTextIfPresent } from '../../system/files.js';
import { mergeText } from '../../system/git/merge-file.js';
import { clip, plural } from '../../system/text.js';
import type { Draft } from '../draft.js';
import type { DraftOptions } from '../plan-draft.js';
import { draftOfPlan } from '../plan-draft.js';
import { type EarlierTasks, type ReadPlan, readPlan } from '../readings.js';
import type { Source } from '../source.js';
import { matchPhases } from './match-phases.js';
import type { Versions } from './merge-checklist.js';
import { mergeChecklist } from './merge-checklist.js';
import { changedCommands, mergeGate } from './merge-gate.js';
import { mergeJobFile } from './merge-job-file.js';
import { movedTasks } from './moved-tasks.js';
import { type OldPlan, oldPlanOf } from './old-plan.js';
import { NO_REGROUPING, regroupingOf } from './regrouped-tasks.js';
import { keyOfText } from './wording.js';

export interface JobUpdate {
  /** The new text of each file, by its path in the job. Null removes the file. */
  files: Record<string, string | null>;
  /** Descriptions of the changes, to show to the user. */
  changes: string[];
  /** Phases that must be proven again. */
  reopened: string[];
  moves: Move[];
  /** Done tasks that the plan no longer has. */
  dropped: string[];
  hasNewChecks: boolean;
  warnings: string[];
  omissions: Omission[];
  /** Set if a model has to read the new text. It holds the job's current tasks, to show to that model. */
  unread?: EarlierTasks;
  /** Nothing was merged, because a rough reading would replace a better reading. */
  isHeldBack?: boolean;
}

export interface UpdateOptions extends Pick<DraftOptions, 'phasesAt' | 'reading' | 'settings'> {
  /** The source is the job's stored copy of its plan, so `source` in job.toml must not change. */
  isSameText?: boolean;
}

function readAgain(job: Job, old: OldPlan, source: Source, { phasesAt, reading }: UpdateOptions): ReadPlan {
  if (reading || phasesAt) return readPlan(source, job.root, reading ?? { phasesAt });
  const isUnedited = planHashOf(old.text) === planHashOf(source.text);
  return old.isFromJob && isUnedited ? { plan: old.plan } : readPlan(source, job.root, old.record);
}

export async function planUpdate(
  job: Job,
  state: JobState,
  source: Source,
  options: UpdateOptions,
): Promise<JobUpdate> {
  const old = oldPlanOf(job, source);
  const read = readAgain(job, old, source, options);
  const { plan } = read;
  const update: JobUpdate = {
    files: {},
    changes: [],
    reopened: [],
    moves: [],
    dropped: [],
    hasNewChecks: false,
    warnings: [],
    omissions: plan.omissions,
  };
  if (plan.reading === 'rough' && plan !== old.plan) {
    const hasBetterReading = old.isFromJob || old.plan.reading === 'model';
    const worthKeeping = hasBetterReading || old.plan.reading === 'exact' ? old.plan.phases : [];
    update.unread = worthKeeping.map(({ title, tasks }) => ({ title, tasks: tasks.map(({ text }) => text) }));
    if (hasBetterReading)
      return {
        ...update,
        isHeldBack: true,
        changes: ['The edited plan has to be read again, which takes one call to the agent.'],
      };
  }
  const matches = matchPhases(
    old.plan.phases,
    plan.phases,
    old.plan.reading === 'rough' && !old.isFromJob && !state.run,
  );

  // The journal identifies phases by name. So each phase keeps its name, and a new phase gets a name never used before.
  const oldNames = new Map(
    old.plan.phases.map(({ name }) => [
      name,
      job.phases.find((own) => (own.fromPlan ?? own.name) === name)?.name ?? `removed-${name}`,
    ]),
  );
  const used = new Set([
    ...job.phases.map(({ name }) => name),
    ...state.phases.keys(),
    ...listDir(join(job.dir, PHASES_DIR)),
  ]);
  const freeName = (): string => {
    let number = job.phases.length + 1;
    while (used.has(`phase-${number}`)) number++;
    used.add(`phase-${number}`);
    return `phase-${number}`;
  };
  const names = new Map(
    plan.phases.map((phase) => [phase.name, oldNames.get(matches.get(phase)?.name ?? '') ?? freeName()]),
  );

  const { verify } = job.settings.values;
  const given = verify && !old.plan.settings.verify ? { verify } : {};
  const cwd = job.root;
  const before = await draftOfPlan({ ...source, text: old.text }, old, { cwd, names: oldNames, settings: given });
  const after = await draftOfPlan(source, read, { cwd, names, settings: { ...given, ...options.settings } });
  update.warnings = after.warnings;
  const isExact = !old.isFromJob && old.plan.reading === 'exact' && plan.reading === 'exact';
  const regrouping = isExact
    ? NO_REGROUPING
    : regroupingOf({ job, state }, { draft: before, text: old.text }, { draft: after, text: source.text });
  const render = templatesFor(job.root);
  const rendered = ({ files }: Draft, path: string): string => {
    const file = files.find((one) => one.path === path);
    return file ? render(file.template, file.data) : '';
  };
  const versions = (path: string): Versions => ({
    old: rendered(before, path),
    next: rendered(after, path),
    current: readTextIfPresent(join(job.dir, path)) ?? '',
  });

  const write = (path: string, text: string): void => {
    if (text !== readTextIfPresent(join(job.dir, path))) update.files[path] = text;
  };
  const moved = movedTasks(job, state, before, after);
  update.moves = [...moved.values()].flatMap(({ text, from, to, state: kept }) =>
    kept === 'open' ? [] : { task: text, from, to },
  );
  const order = new Map<string, string | undefined>();
  for (const [index, { name, title, gate }] of after.phases.entries()) {
    const own = job.phases.find((phase) => phase.name === name);
    const was = before.phases.find((phase) => phase.name === name);
    // A phase that the user removed from the job stays removed.
    if (was && !own) continue;
    order.set(name, plan.phases[index]?.name);
    const files = phaseFiles(`${PHASES_DIR}/${name}`);
    const list = versions(files.checklist);
    const bare = list.next.split('\n').slice(0, parseChecklist(list.next)[0]?.line).join('\n');
    const mayInheritTasks = [...moved.values()].some(({ to }) => to === name) || regrouping.inherited.size > 0;
    const tasks =
      own || mayInheritTasks
        ? mergeChecklist(own ? list : { ...list, old: bare, current: bare }, name, moved, regrouping)
        : { text: list.next, changes: [], rewordings: [], dropped: [] };
    const checks = mergeGate(versions(files.gate), was?.gate ?? [], gate);
    update.dropped.push(...tasks.dropped);
    write(files.checklist, tasks.text);
    write(files.gate, checks.text);
    write(files.prompt, await mergeText(versions(files.prompt)));
    const changes = own
      ? [...tasks.changes, ...checks.changes]
      : [`Added the phase "${title}", with ${plural(countTasks(parseChecklist(tasks.text)).open, 'task')} to do.`];
    const hasLostWork = update.moves.some(({ from }) => from === name);
    if (own && (changes.length > 0 || hasLostWork) && state.phase(name).end) {
      update.reopened.push(name);
      changes.push('It is open again.');
    }
    if (own) changes.push(...tasks.rewordings);
    if (was && !old.isFromJob && was.text !== after.phases[index]?.text && changes.length === 0)
      changes.push('Changed its description, which later turns will see.');
    update.changes.push(...changes.map((change) => `${name}: ${change}`));
  }

  const entries = [...order];
  for (const [index, { name, title, checklist }] of job.phases.entries()) {
    if (order.has(name)) continue;
    const planned = before.phases.find((one) => one.name === name)?.tasks.map(({ text }) => keyOfText(text));
    if (planned) {
      const lost = readChecklist(checklist).filter(({ text, done }) => !done && !moved.has(keyOfText(text)));
      const work = state.worktrees.has(name)
        ? ' Its work has not landed, and stays on its own branch.'
        : state.phase(name).commits.length > 0
          ? ' Its commits stay.'
          : '';
      update.changes.push(
        `${name}: Dropped the phase "${title}".${work}`,
        ...lost.map(
          ({ text }) =>
            `${name}: Dropped "${clip(text, 100)}"${planned.includes(keyOfText(text)) ? '' : ', which was in the job but never in the plan'}.`,
        ),
      );
      update.files[`${PHASES_DIR}/${name}`] = null;
      continue;
    }
    entries.splice(entries.findIndex(([other]) => other === job.phases[index - 1]?.name) + 1, 0, [name, undefined]);
  }

  const { dropped, added } = changedCommands(before.checks, after.checks);
  update.changes.push(
    ...dropped.map((command) => `The whole plan: Dropped the check \`${command}\`.`),
    ...added.map((command) => `The whole plan: Added the check \`${command}\`.`),
  );
  update.hasNewChecks = dropped.length + added.length > 0;
  const jobFile = versions(JOB_FILE);
  // Taking `source` out of the base makes the merge always replace the job's `source`.
  if (!options.isSameText) jobFile.old = jobFile.old.replace(/^source = .*/m, '');
  write(JOB_FILE, mergeJobFile(jobFile, new Map(entries)));
  if (read.record) write(READING_FILE, rendered(after, READING_FILE));
  else if (old.record) update.files[READING_FILE] = null;
  write(GUIDE_FILES.masterPlan, await mergeText(versions(GUIDE_FILES.masterPlan)));
  write(GUIDE_FILES.spec, rendered(after, GUIDE_FILES.spec));
  return update;
}
