import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, onTestFinished, test } from 'vitest';
import { Store } from '../../dist/engine/evidence/checkpoints/store.js';
import { makeRoom } from '../../dist/engine/evidence/checkpoints/store-limit.js';
import { privateDirsAt } from '../../dist/job/private-dir.js';
import { sizeOf } from '../../dist/system/files.js';
import { scratchDir } from '../support/project.ts';

test.for([
  { kept: 1, limit: 300_000, size: 50_000, checkpoints: 20 },
  { kept: 20, limit: 1_000_000, size: 20_000, checkpoints: 60 },
])('a full store is cut to $kept of each workspace, and stays near its limit', async (sizes) => {
  const { kept, limit, size, checkpoints } = sizes;
  const dir = join(scratchDir(), 'store');
  const cuts = new Set();
  const store = new Store({ dir, objectFormat: async () => 'sha1', makeRoom: () => limit, onCut: (n) => cuts.add(n) });
  onTestFinished(() => store.close());
  const save = (ref, bytes) =>
    store.writing(async () => {
      const added = [['file', { mode: '100644', id: await store.add(bytes) }]];
      return { bytes, id: await store.commit(ref, { note: 'A checkpoint', isWhole: true, removed: [], added }) };
    });

  const idle = await save('refs/workspaces/idle', Buffer.from('idle'));
  const saved = [];
  while (saved.length < checkpoints) {
    saved.push(await save('refs/workspaces/busy', randomBytes(size)));
    await store.reader();
    // It is weighed between checkpoints, by their content alone.
    expect(sizeOf(dir)).toBeLessThan(limit * 1.1 + size);
  }
  expect([...cuts]).toEqual([kept]);
  const git = await store.reader();
  for (const { id, bytes } of [idle, ...saved.slice(-kept)])
    expect((await git.query(['cat-file', 'blob', `${id}:file`])).stdout.equals(bytes)).toBe(true);
  expect(await git.holds(['cat-file', '-e', saved[0].id])).toBe(false);
});

test("room is made from other jobs' stores, oldest first, but not from one with an open turn", () => {
  const root = scratchDir();
  const jobs = ['crashed', 'old', 'recent', 'own'].map((name, age) => {
    const dirs = privateDirsAt(join(root, 'jobs', name));
    fs.outputFileSync(join(dirs.store, 'objects/pack/pack'), Buffer.alloc(1000));
    fs.utimesSync(join(dirs.store, 'objects/pack'), 1000 + age, 1000 + age);
    return dirs;
  });
  fs.outputFileSync(join(jobs[0].seals, 'turn-1.json'), '');
  const after = (limit) => [makeRoom(root, jobs[3], 1000, limit), jobs.map(({ store }) => fs.existsSync(store))];
  expect(after(4000)).toEqual([1000, [true, true, true, true]]);
  expect(after(3500)).toEqual([1500, [true, false, true, true]]);
  expect(after(1000)).toEqual([250, [true, false, false, true]]);
});
