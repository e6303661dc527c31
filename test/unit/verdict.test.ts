import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withVerdict } from '../../dist/job/job-verdict.js';
import { exitCodeOf } from '../../dist/job/journal/ending.js';
import { CLAIM_NAMES } from '../../dist/job/journal/proof.js';
import { JobState } from '../../dist/job/journal/state.js';
import { loadJob, placeOf } from '../../dist/job/load.js';
import { overviewOf } from '../../dist/job/overview.js';
import { gateHashOf } from '../../dist/job/phase-standing.js';
import { receiptOf, shortReceiptOf } from '../../dist/views/receipt.js';
import { Project } from '../support/project.ts';

const SEEDED = { seed: 24, numRuns: 1000 };
const finding = fc.oneof(
  { weight: 6, arbitrary: fc.constant({ result: 'held' }) },
  fc.record({ result: fc.constantFrom('failed', 'not-run') }),
  fc.constant({ result: 'not-run', isWaived: true }),
  fc.constant(undefined),
);
const proofs = fc.record(Object.fromEntries(CLAIM_NAMES.map((claim) => [claim, finding]))).map((findings) => ({
  level: 'full',
  testFiles: [],
  ...Object.fromEntries(Object.entries(findings).map(([claim, one]) => [claim, one && { ...one, why: `<${claim}>` }])),
}));

test('a receipt ticks the claims that held, and no others', () => {
  fc.assert(
    fc.property(proofs, (proof) => {
      const held = CLAIM_NAMES.filter((claim) => proof[claim]?.result === 'held');
      const ticked = receiptOf(proof).filter((line) => line.includes('✓'));
      expect(ticked.map((line) => /<(\w+)>/.exec(line)[1])).toEqual(held);
      expect([undefined, held.length]).toContain(shortReceiptOf(proof)?.match(/✓/g).length);
    }),
    SEEDED,
  );
});

test('a job exits 0 only if each part is approved, or has every claim held or waived', async () => {
  const project = await new Project({ git: false }).scaffold();
  const job = loadJob(placeOf(project.job));
  for (const { checklist } of job.phases) project.edit(checklist, /\[ \]/g, '[x]');
  const stands = (proof) =>
    proof.passes?.result === 'held' &&
    proof.breaksNothing &&
    proof.needsWork &&
    CLAIM_NAMES.every((claim) => !proof[claim] || proof[claim].result === 'held' || proof[claim].isWaived);
  const part = fc.record({
    proof: proofs,
    isApproved: fc.boolean(),
    written: fc.constantFrom('verified', 'unverified'),
  });
  const codes = new Set();
  fc.assert(
    fc.property(fc.tuple(part, part, part), (parts) => {
      const state = new JobState();
      const emit = (event) => state.apply({ ...event, time: '2027-01-01T00:00:00Z', run: 'a' });
      for (const [at, { proof, isApproved, written }] of parts.entries()) {
        const phase = job.phases[at]?.name ?? 'final';
        emit({ type: 'proof', phase, proof, asks: [] });
        if (job.phases[at]) emit({ type: 'phase-end', phase, result: written, gateHash: gateHashOf(job.phases[at]) });
        if (isApproved) emit({ type: 'approved', phase });
      }
      const code = exitCodeOf(withVerdict(job, state, { reason: 'done', message: '' }));
      codes.add(code);
      expect(code).toBe(parts.every(({ proof, isApproved }) => isApproved || stands(proof)) ? 0 : 4);
      expect(overviewOf(job, state).phases.map(({ status }) => status === 'verified')).toEqual(
        parts.slice(0, 2).map(({ proof }) => !!stands(proof)),
      );
    }),
    { ...SEEDED, numRuns: 300 },
  );
  expect([...codes].sort()).toEqual([0, 4]);
});
