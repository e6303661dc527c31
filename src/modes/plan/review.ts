import { agentChain } from '../../agents/registry.js';
import type { LoopContext } from '../../engine/loop/iterate.js';
import { countTasks, readChecklist } from '../../job/checklist.js';
import type { Phase } from '../../job/job.js';
import type { Ending } from '../../job/journal/ending.js';
import { baseOf } from '../../proof/own-base.js';
import { readTextIfPresent, writeAtomic } from '../../system/files.js';
import { headOf } from '../../system/git/branches.js';
import { emptyTree } from '../../system/git/entries.js';
import { hasObject } from '../../system/git/history.js';
import type { Repository } from '../../system/git/repository.js';
import { clip, oneLine } from '../../system/text.js';
import { ask, headed } from '../ask.js';

const LONGEST_DIFF = 150_000;
const MOST_FINDINGS = 20;
const TRIES_FOR_A_VERDICT = 2;

/** The findings of a review: none for an approval, and nothing at all if it gave no verdict. */
export function readVerdict(answer: string): string[] | undefined {
  const plain = answer.replaceAll('**', '');
  const verdict = [...plain.matchAll(/^\W*VERDICT: *(APPROVED?|CHANGES)\W*$/gim)].at(-1)?.[1];
  const findings = [...plain.matchAll(/^ *(?:[-*] \[ \]|(?:[-*] |#+ |\d+\. )?FINDING(?: #?\d+)?:) *(.+)/gim)]
    .map(([, finding = '']) => clip(oneLine(finding), 600))
    .filter((finding) => !/^\W*(none|n\/a|no findings?)\W*$/i.test(finding));
  if (findings.length > 0) return findings.slice(0, MOST_FINDINGS);
  if (verdict?.toUpperCase().startsWith('APPROVE')) return [];
  // Changes that are asked for in prose are one task.
  const prose = verdict && oneLine(plain.replace(/^\W*VERDICT:.*/gim, ''));
  return prose ? [clip(prose, 2000)] : undefined;
}

/** Has another model read a green phase. Its findings become open tasks. An ending means that there was no review. */
export async function reviewPhase(run: LoopContext, phase: Phase, worker: number): Promise<Ending | undefined> {
  const { review, reviewRounds } = run.settings;
  const { reviews, isApproved } = run.state.phase(phase.name);
  if (!review || reviews.length >= reviewRounds || isApproved) return undefined;
  const diff = await diffSince(run.workspace.repository, await baseOf(run, phase.name));
  if (diff === '' && !run.state.phase(phase.name).changed) return undefined;
  const checklist = readTextIfPresent(phase.checklist) ?? '';
  const data = {
    phase,
    round: reviews.length + 1,
    rounds: reviewRounds,
    checklist,
    diff: diff && clip(diff, LONGEST_DIFF),
    jobDir: run.job.dir,
  };
  const text = run.render('prompt/review', data);
  const question = { phase: phase.name, worker, step: 'review', agents: () => agentChain(run.settings, review) };

  for (let tries = 0; tries < TRIES_FOR_A_VERDICT; tries++) {
    const answer = await ask(run, { ...question, prompt: headed(text) });
    if (typeof answer !== 'string')
      return { ...answer, message: `${phase.name} is green but not reviewed. ${answer.message}` };
    const findings = readVerdict(answer);
    if (!findings) continue;
    if (findings.length > 0) {
      writeAtomic(
        phase.checklist,
        `${readTextIfPresent(phase.checklist)?.trimEnd()}\n\n${run.render('job/findings.md', { ...data, findings })}`,
      );
      run.recorder.emit({ type: 'tasks', phase: phase.name, ...countTasks(readChecklist(phase.checklist)) });
    }
    return void run.recorder.emit({ type: 'review', phase: phase.name, findings });
  }
  return {
    reason: 'failures',
    message: `${phase.name} is green but not reviewed: the reviewer gave no verdict.`,
    fix: 'Choose another with --review.',
  };
}

async function diffSince(repository: Repository | undefined, base: string | undefined): Promise<string | undefined> {
  if (!repository || !(await headOf(repository))) return undefined;
  const from = base && (await hasObject(repository, base)) ? base : await emptyTree(repository);
  return repository.diff(`${from}..HEAD`, ['--patch-with-stat']);
}
