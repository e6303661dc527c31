// Format 1 recorded only how a phase ended. Format 2 had proofs, whose claims were not today's.

import { type EventBody, FINAL, type JobEvent, type PhaseEnd } from '../journal/events.js';
import { type Finding, failed, held, notRun, type Proof, waived } from '../journal/proof.js';
import { NO_REVIEW } from '../journal/review.js';
import { judge } from '../verdict.js';

type OldClaim = Omit<Finding, 'result' | 'why'> & { result: 'held' | 'failed' | 'untested' | 'dropped'; why?: string };
type OldProof = Omit<Proof, 'passes' | 'needsWork'> & Record<'passes' | 'needsWork' | 'keepsTests', OldClaim>;

type OldEvent =
  | { type: 'holdout'; passed: boolean; commit?: string }
  | { type: 'side-build'; command: string }
  | { type: 'tests-weakened'; phase: string; findings: string[] }
  | { type: 'failing-before' }
  | { type: 'review'; phase: string; findings: string[] };

/** A line of a journal, with the fields that only earlier formats wrote. */
export type StoredEvent = JobEvent & {
  testDefinition?: string;
  /** The files that a turn or a step left uncommitted, each with a hash of its content. */
  uncommitted?: Record<string, string>;
};

const EARLIER = 'an earlier ralphss made this proof';

function findingOf({ result, why, ...more }: OldClaim, seen: string): Finding {
  if (result === 'dropped') return waived(why ?? EARLIER);
  return { ...more, result: result === 'untested' ? 'not-run' : result, why: why ?? seen };
}

/** The old claim "Keeps the old tests" never ran the whole suite, so it cannot count as "Breaks nothing". */
function upgraded({ passes, needsWork, keepsTests, ...rest }: OldProof): Proof {
  const kept = keepsTests.log ? 'the old tests that were changed still pass' : 'no old test was changed';
  return {
    ...rest,
    passes: findingOf(
      passes,
      rest.level === 'full' ? "the gate was green on the commit's own files" : 'the gate was green in the work tree',
    ),
    needsWork: findingOf(needsWork, 'the gate was red without it'),
    breaksNothing:
      keepsTests.result === 'held' ? waived(`${EARLIER}, and saw only that ${kept}`) : findingOf(keepsTests, ''),
  };
}

/** A proof that gives the verdict with which the phase ended. */
function proofFor({ why, fix, hasSkips, isRed }: PhaseEnd, known: Proof | undefined): Proof {
  const gateOnly = waived(`${EARLIER}, and ran only the gate`);
  const passes = held('the gate was green in the work tree');
  const proof = known ?? { level: 'gate', testFiles: [], passes, breaksNothing: gateOnly, needsWork: gateOnly };
  if (isRed) return { ...proof, passes: failed('its gate is red') };
  const reason = hasSkips ? /^you skipped .*"(?: and \d+ more)?, and (.*)$/s.exec(why ?? '')?.[1] : why;
  if (!reason || reason === judge({ proof }).why) return proof;
  const claim = reason.includes('is no longer on') ? 'stillPasses' : 'passes';
  return { ...proof, [claim]: notRun(reason, { fix }) };
}

/**
 * Gives the events of one journal today's shape, in their order. Journals are append-only and travel between machines,
 * so one can mix formats, and every line passes through here whenever it is read. Today's events come out unchanged.
 */
export function eventUpgrader(): (event: StoredEvent) => JobEvent[] {
  const last = new Map<string, { proof: Proof; isOld: boolean }>();

  function convert(event: EventBody | OldEvent): EventBody[] {
    switch (event.type) {
      case 'proof': {
        const isOld = 'keepsTests' in event.proof;
        const proof = isOld ? upgraded(event.proof as unknown as OldProof) : event.proof;
        last.set(event.phase, { proof, isOld });
        return [{ ...event, proof }];
      }
      case 'phase-end': {
        const known = last.get(event.phase);
        if (known?.isOld === false || (event.result !== 'verified' && event.result !== 'unverified')) return [event];
        const proof = proofFor(event, known?.proof);
        return proof === known?.proof ? [event] : [{ type: 'proof', phase: event.phase, proof, asks: [] }, event];
      }
      case 'experiment':
        return [{ ...event, label: event.label ?? 'The gate' }];
      case 'holdout': {
        const finding = event.passed ? held('they pass') : failed('the held-out tests fail', { request: 'holdout' });
        return [{ type: 'finding', phase: FINAL, claim: 'heldOut', finding: { ...finding, commit: event.commit } }];
      }
      case 'side-build':
        return [{ type: 'lab-prepared', commands: [event.command] }];
      case 'tests-weakened': {
        const message = `Tests were weakened in ${event.phase}: ${event.findings.join('; ')}.`;
        return event.findings.length > 0 ? [{ type: 'notice', level: 'warning', lasting: true, message }] : [];
      }
      case 'review':
        if (!('findings' in event)) return [event];
        // An old review had no evidence and covered no task, so its findings become notes.
        return [
          { type: 'review', phase: event.phase, review: { ...NO_REVIEW, notes: event.findings }, isUpdate: true },
        ];
      case 'failing-before':
        return [];
      default:
        return [event];
    }
  }

  return (event) => {
    delete event.testDefinition;
    delete event.uncommitted;
    return convert(event).map((body) => Object.assign(body, { time: event.time, run: event.run }));
  };
}
