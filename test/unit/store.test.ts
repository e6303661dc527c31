import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { makeRoom } from '../../dist/engine/evidence/checkpoints/store-limit.js';
import { privateDirsAt } from '../../dist/job/private-dir.js';
import { sizeOf } from '../../dist/system/files.js';
import { Store } from '../../dist/system/git/store.js';
import { scratchDir } from '../support/project.ts';

test.for([
  { kept: 1, limit: 300_000, size: 50_000, checkpoints: 20 },
  { kept: 20, limit: 1_000_000, size: 20_000, checkpoints: 60 },
])('a full store is cut to $kept of each workspace, and stays near its limit', async (sizes) => {
  const { kept, limit, size, checkpoints } = sizes;
  const dir = join(scratchDir(), 'store');
  const cuts = new Set();
  const store = new Store(dir, { project: () => undefined, makeRoom: () => limit, onCut: (n) => cuts.add(n) });
  const save = (ref, bytes) =>
    store.writing(async () => {
      const entries = new Map([['file', { mode: '100644', id: await store.add(bytes) }]]);
      return { bytes, id: await store.commit(ref, Date.now(), { note: {}, entries }) };
    });

  const idle = await save('refs/workspaces/idle', Buffer.from('idle'));
  const saved = [];
  while (saved.length < checkpoints) {
    saved.push(await save('refs/workspaces/busy', randomBytes(size)));
    // It is weighed between checkpoints, by their content alone.
    expect(sizeOf(dir)).toBeLessThan(limit * 1.1 + size);
  }
  expect([...cuts]).toEqual([kept]);
  const { git } = store;
  for (const { id, bytes } of [idle, ...saved.slice(-kept)])
    expect((await git.query(['cat-file', 'blob', `${id}:file`])).stdout.equals(bytes)).toBe(true);
  expect(await git.holds(['cat-file', '-e', saved[0].id])).toBe(false);
});

test('a store commits only what has changed, and goes on after a kill has left a lock', async () => {
  const dir = join(scratchDir(), 'store');
  const open = () => new Store(dir, { project: () => undefined, makeRoom: () => 1e9, onCut() {} });
  const save = (store, path) =>
    store.writing(async () => {
      const entries = new Map([[path, { mode: '100644', id: await store.add(Buffer.from(path)) }]]);
      return store.commit('refs/workspaces/one', Date.now(), { note: {}, entries });
    });
  const store = open();
  const first = await save(store, 'a');
  expect(await save(store, 'a')).toBe(first);
  const second = await save(store, 'a/b');
  fs.writeFileSync(join(dir, 'refs/workspaces/one.lock'), '');
  const third = await save(open(), 'c');
  expect(await store.git.ask(['rev-list', third])).toBe(`${third}\n${second}\n${first}\n`);
  for (const [id, path] of [
    [second, 'a/b'],
    [third, 'c'],
  ])
    expect(await store.git.ask(['ls-tree', '-r', '--name-only', id])).toBe(`${path}\n`);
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
