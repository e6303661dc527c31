// An update is a three-way merge of the job as the old plan made it, as the new plan would make it, and as it is now.

import { join } from 'node:path';
import { countTasks, parseChecklist, readChecklist } from '../../job/checklist.js';
import type { Job } from '../../job/job.js';
import type { Move, TaskEdit } from '../../job/journal/events.js';
import type { JobState } from '../../job/journal/state.js';
import { GUIDE_FILES, JOB_FILE, PHASES_DIR, phaseFiles, READING_FILE } from '../../job/layout.js';
import { planHashOf } from '../../job/plan-ticks.js';
import { isReviewOn } from '../../job/review-scope.js';
import { settingsToday } from '../../job/settings-today.js';
import { templatesFor } from '../../job/templates.js';
import type { Omission, Plan, PlanPhase } from '../../plan/plan.js';
import { listDir, readTextIfPresent } from '../../system/files.js';
import { mergeText } from '../../system/git/merge-file.js';
import { clip, plural } from '../../system/text.js';
import type { Draft } from '../draft.js';
import { type DraftOptions, draftOfPlan } from '../plan-draft.js';
import { type EarlierTasks, type ReadPlan, readPlan } from '../readings.js';
import type { Source } from '../source.js';
import { ticksOfAgents, withoutTicks } from './agents-ticks.js';
import { matchPhases } from './matching.js';
import { mergeChecklist, type Versions } from './merge-checklist.js';
import { checkChanges, mergeGate } from './merge-gate.js';
import { mergeJobFile } from './merge-job-file.js';
import { type OldPlan, oldPlanOf } from './old-plan.js';
import { inheritedStates, movedTasks, oldTasksOf } from './progress.js';
import { comparingWords, keyOfText, lineKeysOf } from './wording.js';

export interface JobUpdate {
  /** The new text of each file, by its path in the job. Null removes the file. */
  files: Record<string, string | null>;
  /** Descriptions of the changes, to show to the user. */
  changes: string[];
  /** Phases that must be proven again. */
  reopened: string[];
  moves: Move[];
  edits: TaskEdit[];
  /** Phases whose work was done for other words than the plan now has. */
  reworded: string[];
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

/**
 * The job's name for each phase of the old and of the new plan. The journal identifies phases by name, so each phase
 * keeps its name, and a new phase gets a name that was never used before.
 */
function namesInJob(
  job: Job,
  state: JobState,
  old: OldPlan,
  plan: Plan,
): Record<'oldNames' | 'names', Map<string, string>> {
  const byPlace = old.plan.reading === 'rough' && !old.isFromJob && !state.run;
  const matches = matchPhases(old.plan.phases, plan.phases, byPlace);
  const inJob = (name: string): string =>
    job.phases.find((own) => (own.fromPlan ?? own.name) === name)?.name ?? `removed-${name}`;
  const used = [...job.phases.map(({ name }) => name), ...state.phases.keys(), ...listDir(join(job.dir, PHASES_DIR))];
  let number = job.phases.length;
  const freeName = (): string => (used.includes(`phase-${++number}`) ? freeName() : `phase-${number}`);
  const oldNames = new Map(old.plan.phases.map(({ name }) => [name, inJob(name)]));
  const names = new Map(
    plan.phases.map((phase) => [phase.name, oldNames.get(matches.get(phase)?.name ?? '') ?? freeName()]),
  );
  return { oldNames, names };
}

/** What a plan says of a phase's work, apart from its tasks and from the plan's own title. */
const proseOf = ({ context }: Plan, { title, text, criteria }: PlanPhase): string =>
  [title, context.replace(/^# .*/, ''), text, ...criteria].join('\n');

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
    edits: [],
    reworded: [],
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
  const { oldNames, names } = namesInJob(job, state, old, plan);
  const { verify } = job.settings.values;
  const given = verify && !old.plan.settings.verify ? { verify } : {};
  const cwd = job.root;
  const ticks = await ticksOfAgents(job, state);
  const [oldRead, newRead] = [withoutTicks(old, old.text, ticks), withoutTicks(read, source.text, ticks)];
  const before = await draftOfPlan({ ...source, text: old.text }, oldRead, { cwd, names: oldNames, settings: given });
  const after = await draftOfPlan(source, newRead, { cwd, names, settings: { ...given, ...options.settings } });
  update.warnings = after.warnings;
  const isExact = !old.isFromJob && old.plan.reading === 'exact' && plan.reading === 'exact';
  // Two exact readings group the same lines in the same way, so there progress need not follow the lines.
  const oldLines = new Set(isExact ? [] : lineKeysOf(old.text));
  const unedited = new Set(lineKeysOf(source.text).filter((key) => oldLines.has(key)));
  const edited = isExact ? undefined : lineKeysOf(`${old.text}\n${source.text}`).filter((key) => !unedited.has(key));
  const commands = [old.plan, plan]
    .flatMap((one) => [one, ...one.phases])
    .flatMap(({ checks }) => checks.map(({ command }) => command));
  const differ = comparingWords(commands, edited);
  const oldTasks = oldTasksOf(job, state, before.phases);
  const inherited = inheritedStates(oldTasks, after.phases, unedited);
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
  const moved = movedTasks(oldTasks, before.phases, after.phases);
  update.moves = [...moved.values()].flatMap(({ wording, from, to, state: kept }) =>
    kept === 'open' ? [] : { task: wording, from, to },
  );
  const isReviewing = isReviewOn(settingsToday(job, options.settings));
  const order = new Map<string, string | undefined>();
  for (const [index, planned] of after.phases.entries()) {
    const { name, title, gate } = planned;
    const own = job.phases.find((phase) => phase.name === name);
    const was = before.phases.find((phase) => phase.name === name);
    // A phase that the user removed from the job stays removed.
    if (was && !own) continue;
    order.set(name, plan.phases[index]?.name);
    const files = phaseFiles(`${PHASES_DIR}/${name}`);
    const list = versions(files.checklist);
    const bare = list.next.split('\n').slice(0, parseChecklist(list.next)[0]?.line).join('\n');
    const mayInheritTasks = [...moved.values()].some(({ to }) => to === name) || inherited.size > 0;
    const built = [...state.ledger.done, ...state.ledger.undos].flatMap(({ phase, tasks }) =>
      phase === name ? tasks : [],
    );
    const { proof } = state.proofs.of(name);
    const isUnreviewed = !isReviewing || (!!proof && (!proof.followsPlan || !!proof.followsPlan.isWaived));
    const context = { differ, mayBeRetitled: unedited.size > 0, inherited, built, isUnreviewed };
    const tasks =
      own || mayInheritTasks
        ? mergeChecklist(own ? list : { ...list, old: bare, current: bare }, name, moved, context)
        : { text: list.next, changes: [], rewordings: [], edits: [], hasNewWords: false };
    const checks = mergeGate(versions(files.gate), was?.gate ?? [], gate);
    update.edits.push(...tasks.edits);
    write(files.checklist, tasks.text);
    write(files.gate, checks.text);
    write(files.prompt, await mergeText(versions(files.prompt)));
    const changes = own
      ? [...tasks.changes, ...checks.changes]
      : [`Added the phase "${title}", with ${plural(countTasks(parseChecklist(tasks.text)).open, 'task')} to do.`];
    const hasLostWork = update.moves.some(({ from }) => from === name);
    const hasNewProse = !!was && differ(proseOf(old.plan, was), proseOf(plan, planned));
    const hasReviewableWork =
      !isUnreviewed && (state.phase(name).changed || update.moves.some(({ to }) => to === name));
    const isReworded =
      hasReviewableWork && (tasks.hasNewWords || hasNewProse) && countTasks(parseChecklist(tasks.text)).done > 0;
    const isOpenAgain = own && (changes.length > 0 || hasLostWork) && state.phase(name).end;
    if (isOpenAgain || isReworded) update.reopened.push(name);
    if (own) changes.push(...tasks.rewordings);
    if (hasNewProse) changes.push('Changed what the plan says of this phase.');
    if (isOpenAgain) changes.push('It is open again.');
    if (isReworded) {
      update.reworded.push(name);
      changes.push('Its ticks stay, and its work awaits a review against the new words.');
    }
    update.changes.push(...changes.map((change) => `${name}: ${change}`));
  }

  const entries = [...order];
  for (const [index, { name, title, checklist }] of job.phases.entries()) {
    if (order.has(name)) continue;
    const planned = before.phases.find((one) => one.name === name)?.tasks.map(({ text }) => keyOfText(text));
    if (planned) {
      const lost = readChecklist(checklist).filter(({ text, done }) => !done && !moved.has(keyOfText(text)));
      const { commits, wasAccepted } = state.phase(name);
      const fate = wasAccepted ? 'stay' : 'are unverified until you approve or undo them';
      const stays = commits.length > 0 ? ` Its commits ${fate}.` : '';
      const work = state.worktrees.has(name) ? ' Its work has not landed, and stays on its own branch.' : stays;
      update.changes.push(`${name}: Dropped the phase "${title}".${work}`);
      for (const { text } of lost) {
        const note = planned.includes(keyOfText(text)) ? '' : ', which was in the job but never in the plan';
        update.changes.push(`${name}: Dropped "${clip(text, 100)}"${note}.`);
      }
      update.files[`${PHASES_DIR}/${name}`] = null;
      continue;
    }
    entries.splice(entries.findIndex(([other]) => other === job.phases[index - 1]?.name) + 1, 0, [name, undefined]);
  }

  const wholePlan = checkChanges(before.checks, after.checks);
  update.changes.push(...wholePlan.map((change) => `The whole plan: ${change}`));
  update.hasNewChecks = wholePlan.length > 0;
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
