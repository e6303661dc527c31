import { join, relative } from 'node:path';
import fs from 'fs-extra';
import { overBudget } from '../../engine/loop/budget.js';
import type { Prompt } from '../../engine/loop/goal.js';
import type { LoopContext } from '../../engine/loop/iterate.js';
import type { Round } from '../../job/job.js';
import type { Ending } from '../../job/journal/ending.js';
import { DISCUSSION_FILES, supersededDir } from '../../job/layout.js';
import { answerOf } from '../../job/phase-overview.js';
import { UserError } from '../../system/errors.js';
import { isFile, readTextIfPresent, writeAtomic } from '../../system/files.js';
import { displayPath } from '../../system/paths.js';
import { shellQuote } from '../../system/process/shell.js';
import { hashOf, plural } from '../../system/text.js';
import { together } from '../../system/together.js';
import { ask } from '../ask.js';
import type { ModeContext } from '../mode.js';
import { fixPlan, splitOffPlan } from './planner.js';

/** Matches a "Decision" heading or label that is followed by some text. */
const DECISION = /^\W*Decision\b\W*[\p{L}\p{N}]/imu;

/** Groups the rounds into stages. The rounds of a stage speak at the same time. */
function stagesOf(rounds: readonly Round[]): Round[][] {
  const stages: Round[][] = [];
  for (const round of rounds) {
    if (round.blind && stages.length > 0) stages.at(-1)?.push(round);
    else stages.push([round]);
  }
  return stages;
}

export async function runDiscussion(run: ModeContext): Promise<Ending> {
  let hasSpoken = false;
  for (;;) {
    await run.steering.hold();
    run.steering.collect();
    run.refresh();
    const due = stagesOf(run.job.rounds)
      .find((stage) => !stage.every(answerOf))
      ?.filter((round) => !answerOf(round));
    if (!due) return conclude(run, hasSpoken);
    // A round that fails does not cancel the other rounds, whose answers are already being paid for.
    const endings = await together(due.map((round, index) => speak(run.anotherWorker(), round, index + 1)));
    const ending = endings.find(Boolean);
    if (ending) return ending;
    hasSpoken = true;
  }
}

async function speak(run: LoopContext, round: Round, worker: number): Promise<Ending | undefined> {
  const isLast = round.name === run.job.rounds.at(-1)?.name;
  let undecided: string | undefined;
  while (!answerOf(round)) {
    const answer = await ask(run, {
      phase: round.name,
      worker,
      agent: round.agent,
      promptFile: round.prompt,
      prompt: () => roundPrompt(run, round, undecided),
      onAnswer(text, earlierWords) {
        // A speaker may give its answer, check one more thing, and end with "the above stands".
        const said = earlierWords.endsWith(text) ? earlierWords : `${earlierWords}\n\n${text}`.trim();
        const lacksDecision = isLast && !DECISION.test(said);
        if (lacksDecision && undecided === undefined) undecided = said;
        else writeAtomic(round.output, `${said}\n`);
        if (lacksDecision && answerOf(round))
          run.recorder.report('The last speaker was asked twice, and wrote no "Decision" section.');
      },
    });
    if (typeof answer !== 'string') return answer;
  }
  run.recorder.emit({ type: 'phase-end', phase: round.name, result: 'done' });
  return undefined;
}

/** `undecided` is the judge's earlier answer, which lacked a decision. */
export function roundPrompt(
  run: Pick<LoopContext, 'job' | 'render' | 'state'>,
  round: Round,
  undecided?: string,
): Prompt {
  const { job, render } = run;
  const stages = stagesOf(job.rounds);
  const ownStage = stages.findIndex((stage) => stage.some(({ name }) => name === round.name));
  const earlier = stages.slice(0, ownStage);
  const place = job.rounds.findIndex(({ name }) => name === round.name);
  const isLast = place === job.rounds.length - 1;
  const header = render('disc/header', { number: place + 1, total: job.rounds.length, speaker: round.speaker }).trim();
  // Each remark of the user's is placed after the last stage that had spoken when the remark was made.
  const remarksAfter = (index: number): object[] =>
    [...run.state.dialogue.messages.values()]
      .filter(
        ({ afterRounds, isWithdrawn }) =>
          !isWithdrawn &&
          earlier.findLastIndex((stage) => stage.some(({ name }) => afterRounds.includes(name))) === index,
      )
      .map(({ text }) => ({ remark: text }));
  const statement = (other: Round): object => ({
    speaker: other.speaker,
    isOwn: other.speaker === round.speaker,
    text: answerOf(other),
  });
  const record = [
    ...remarksAfter(-1),
    ...earlier.flatMap((stage, index) => [
      ...inOrderFor(stage, place, job.name).map(statement),
      ...remarksAfter(index),
    ]),
  ];
  const text = render('disc/round', {
    header,
    speaker: round.speaker,
    topic: readTextIfPresent(join(job.dir, DISCUSSION_FILES.topic))?.trim(),
    record,
    instruction: readTextIfPresent(round.instruction)?.trim(),
    isLast,
    undecided,
    wantsPlan: isLast && job.writePlan,
  });
  return { header, text, task: round.title };
}

/** Models favour what they read first, so each reader gets a different order. A retry gets the same order. */
function inOrderFor(stage: readonly Round[], reader: number, seed: string): Round[] {
  const shuffled = stage.toSorted((a, b) => hashOf(seed + a.name).localeCompare(hashOf(seed + b.name)));
  const first = reader % stage.length;
  return [...shuffled.slice(first), ...shuffled.slice(0, first)];
}

async function conclude(run: LoopContext, isNew: boolean): Promise<Ending> {
  const { dir, root, rounds, title, writePlan } = run.job;
  const last = rounds.at(-1) as Round;
  const answer = answerOf(last) ?? '';
  const { plan, rest } = writePlan ? splitOffPlan(answer) : { plan: '', rest: answer };
  const [synthesisFile, planFile] = [join(dir, DISCUSSION_FILES.synthesis), join(dir, DISCUSSION_FILES.plan)];
  const speakers = [
    ...new Map(rounds.map(({ speaker, agent }) => [`${speaker} ${agent}`, { speaker, agent }])).values(),
  ];
  const earlier = rounds.slice(0, -1);
  const judge = {
    ...last,
    hasSpoken: earlier.some(({ speaker }) => speaker === last.speaker),
    isTwin: earlier.some(({ agent }) => agent === last.agent),
  };
  if (isNew || !isFile(synthesisFile))
    writeAtomic(synthesisFile, run.render('disc/synthesis.md', { title, text: rest, speakers, judge }));
  const message = `Done: ${plural(rounds.length, 'round')}.`;
  if (!writePlan) return { reason: 'done', message };

  if (isNew || !isFile(planFile)) {
    const fixed = await fixPlan(run, plan, { goal: rest, phase: last.name, agent: last.agent });
    if ('reason' in fixed) return fixed;
    if (fixed.faults.length > 0) {
      const fix = `The drafts are in the job's logs. Run again, or write ${DISCUSSION_FILES.plan} yourself.`;
      const faults = fixed.faults.join(' ');
      return { reason: 'gate', message: `The synthesis is written, but the plan still has faults: ${faults}`, fix };
    }
    writeAtomic(planFile, `${fixed.plan}\n`);
  }
  const fix = `To carry out its plan: \`ralphss run ${shellQuote(displayPath(root, planFile))}\``;
  return { reason: 'done', message, fix };
}

/** Implements `--from-round`: moves the answers from that round on, and the conclusions, into `logs/`. */
export function supersedeRounds(run: Pick<LoopContext, 'job' | 'state' | 'settings'>, from: number): void {
  const { job, state } = run;
  if (!Number.isInteger(from) || from < 1 || from > job.rounds.length) {
    throw new UserError(
      `${job.name} has no such round.`,
      job.rounds.length > 0 ? `--from-round takes 1 to ${job.rounds.length}.` : '--from-round is for discussions.',
    );
  }
  const spent = overBudget(run);
  if (spent) throw new UserError(spent.message, spent.fix);
  const conclusions = [DISCUSSION_FILES.synthesis, DISCUSSION_FILES.plan].map((name) => join(job.dir, name));
  for (const path of [...job.rounds.slice(from - 1).map(({ output }) => output), ...conclusions].filter(isFile)) {
    fs.moveSync(path, join(job.dir, supersededDir(state.turnCount), relative(job.dir, path)), { overwrite: true });
  }
}
