// node bench/review.mjs CASES REVIEWER. docs/proof.md has the method and the figures.
// CASES is a JSON list of { id, clone, base, commit, task }. REVIEWER is a command that takes a prompt, as for --agent-cmd.
import { join } from 'node:path';
import fs from 'fs-extra';
import { freshClone, replay } from './replaying.mjs';

const [cases, reviewer] = process.argv.slice(2);
if (!reviewer) throw new Error('Name the cases and the reviewer: node bench/review.mjs CASES REVIEWER');
for (const { id, clone, base, commit, task } of fs.readJsonSync(cases)) {
  const cwd = freshClone(clone, base);
  const { cli, events } = replay(cwd, { commit, task, reviewer });
  const [{ status, why, proof }] = JSON.parse(cli(['status', '--json']).stdout).phases;
  const calls = events.filter(({ type }) => type === 'turn-start').map(({ step = 'work' }) => step);
  const faults = events.flatMap((event) => (event.type === 'review-refused' ? event.faults : []));
  const notes = events.findLast(({ type }) => type === 'review')?.review.notes;
  console.log(JSON.stringify({ id, status, why, calls, faults, notes, requirements: proof?.requirements }));
  fs.removeSync(join(cwd, '..'));
}
