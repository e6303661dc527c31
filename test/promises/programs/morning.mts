// A user's program, written from the docs of format 2. It must compile and run as it is.
import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import * as ralphss from 'ralphss';

const { dir: job } = await ralphss.scaffold({ file: 'plan.md' });
const place = { job, cwd: process.cwd() };
assert.ok(await ralphss.forecast({ ...place, settings: { 'max-cost': 20 }, until: 'phase-1' }));

await ralphss.runJob({ ...place, phase: 'phase-1' });
const { status, verified, questions, decisions, phases, messages } = await ralphss.status(place);
assert.deepEqual([status, verified, questions.length, phases.length], ['stopped', false, 1, 2]);
assert.deepEqual([decisions, messages], [[], []]);
assert.ok(await ralphss.answer({ ...place, text: 'Blue', to: 1 }));
await assert.rejects(ralphss.withdraw({ ...place, message: 'no-such-message' }));

const outcomes = await ralphss.runJobs({ jobs: [job], cwd: place.cwd });
assert.deepEqual([outcomes.length, outcomes[0]?.reason], [1, 'done']);
assert.equal((await ralphss.verify(place)).verified, true);
assert.match(await ralphss.report(place), /Create c\.txt/);
await assert.rejects(ralphss.approve({ ...place, phase: 'no-such-phase' }));

const undone = await ralphss.undo({ ...place, phase: 'phase-2', note: 'Not like that', dryRun: true });
assert.deepEqual([undone.phase, undone.tasks, undone.commits.length], ['phase-2', ['Create c.txt'], 1]);

appendFileSync('plan.md', '\n## Phase 3: Third\n\n- [ ] Create d.txt\n');
const { changes, reopened } = await ralphss.update({ ...place, dryRun: false });
assert.deepEqual([changes.length > 0, reopened], [true, []]);
const { phase, task } = await ralphss.skip({ ...place, what: 'd.txt' });
assert.deepEqual([phase, task], ['phase-3', 'Create d.txt']);
