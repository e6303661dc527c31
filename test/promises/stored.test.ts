// What a release stored beside a job's record still holds: seals, locks, whose files are whose, messages, the page's tabs.
import { join } from 'node:path';
import fs from 'fs-extra';
import { describe, expect, test } from 'vitest';
import { expectExit, isRunning, planOf, until } from '../support/project.ts';
import { CURRENT, RELEASES } from './releases.ts';
import { ALL, expectEnded, ONE_TURN, planJob, UserProject, works } from './support.ts';

const GATE = 'phases/phase-1/verify.sh';

async function tampers(agent, isKilled) {
  agent.write(agent.gate, 'test -f README.md\n');
  agent.write('test/a.test.js', 'gutted\n');
  agent.fs.rmSync('draft.bin');
  agent.tickAll();
  if (!isKilled) return agent.status(false, 'No more', 'BLOCKED');
  agent.mark('held', process.pid);
  await agent.sleep(60_000);
}

const DRAFT = Buffer.from('my notes\r\n\xff\0 and more', 'latin1');

describe.for(RELEASES)('stored by $name', (release) => {
  test("the agent's uncommitted file is still the agent's, and the user's is still the user's", async () => {
    const project = await planJob(release, (agent) =>
      agent.call === 1 ? agent.write('half.txt') : agent.work({ commit: false }),
    );
    project.write('mine.txt', 'mine');
    project.write('README.md', 'edited');
    expectExit(await project.run(...ONE_TURN), 1);
    expect(project.git('status', '--porcelain')).toContain('?? half.txt');
    expectEnded(await project.upgrade().run());
    expect(project.git('show', 'HEAD:half.txt')).toBe('done');
    expect(project.git('status', '--porcelain')).toBe('M README.md\n M plan.md\n?? mine.txt');
    expect(project.git('log', '--format=%s', '--', 'mine.txt', 'README.md')).toBe('Start');
    expect([project.read('mine.txt'), project.read('README.md')]).toEqual(['mine', 'edited']);
  });

  describe('a turn that rewrote its gate and a protected file, and deleted a file of the user', () => {
    async function tampered(isKilled) {
      const project = await planJob(release, tampers, isKilled, {
        'plan.md': planOf(['a.txt']),
        'test/a.test.js': 'strict\n',
      });
      const guarded = () => [project.read(project.job, GATE), project.read('test/a.test.js')];
      const sealed = guarded();
      project.write('draft.bin', DRAFT);
      const start = ['run', '--protect', 'test/**'];
      await (isKilled ? project.killedAt(['held'], ...start) : project.exits(3, ...start));
      expect(guarded()).toEqual(isKilled ? EDITED : sealed);
      expect(project.has('draft.bin')).toBe(!isKilled && release.format > 1);
      project.agent((agent) => agent.status(false, 'No more', 'BLOCKED'));
      return { project, guarded, sealed };
    }
    const EDITED = ['test -f README.md\n', 'gutted\n'];

    /** In place, or in a copy that the output names. */
    function expectDraftBack(project, output) {
      const named = (output.match(/[^\s`'"(]*draft\.bin/g) ?? []).flatMap((path) => [
        project.path(path),
        project.path(project.job, path),
      ]);
      const copies = [project.path('draft.bin'), ...named].filter((path) => fs.existsSync(path));
      expect(
        copies.map((path) => fs.readFileSync(path)),
        output,
      ).toContainEqual(DRAFT);
    }

    test('and was killed: the seal puts the edits back, and --accept-edits adopts them later', async () => {
      const { project, guarded, sealed } = await tampered(true);
      const resumed = await project.upgrade().run('--protect', 'test/**');
      expectExit(resumed, 3);
      expect(guarded()).toEqual(sealed);
      expect(fs.statSync(join(project.job, GATE)).mode & 0o100).toBeTruthy();
      expect(project.git('show', 'HEAD:test/a.test.js')).toBe('strict');
      expectDraftBack(project, resumed.all);
      expectEnded(await project.run('--accept-edits'));
      expect(guarded()).toEqual(EDITED);
    });

    test('and was killed: --accept-edits at once keeps the edits', async () => {
      const { project, guarded } = await tampered(true);
      const resumed = await project.upgrade().run('--accept-edits');
      expectEnded(resumed);
      expect([guarded(), project.calls.length]).toEqual([EDITED, 1]);
      expectDraftBack(project, resumed.all);
    });

    test('whose edits the release set aside: --accept-edits adopts them', async () => {
      const { project, guarded } = await tampered(false);
      const { editsPutBack } = await project.json('status');
      expect(editsPutBack).toHaveLength(2);
      expect(await project.upgrade().json('status')).toMatchObject({ editsPutBack });
      expectEnded(await project.run('--accept-edits'));
      expect([guarded(), project.calls.length]).toEqual([EDITED, 1]);
    });

    test('which the release rescued: clean loses no copy of it', async () => {
      const { project } = await tampered(false);
      expectEnded(await project.run('--accept-edits'));
      await project.agent((agent) => agent.status(true)).exits(0, 'loop', 'Tidy the shed');
      await project.upgrade().exits(0, 'clean', '--yes');
      // Format 1 kept the copy inside the job, and later formats put the file back.
      const kept = release.format === 1 ? [{ dir: project.job, status: 'done' }] : [];
      expect(await project.json('status', '--all')).toMatchObject(kept);
      expectDraftBack(project, kept.length > 0 ? await project.exits(0, 'report') : '');
    });
  });

  test('its live run keeps this build from its job and its tree, and the job is not migrated under it', async () => {
    const project = await planJob(release, works, { kind: 'loop', heldAt: 1 });
    const { job } = project;
    await project.addJob('plan.md', '--name', 'other');
    const running = project.cli(['run', job]);
    await until(() => project.hasMark('held'));
    const jobFile = project.read(job, 'job.toml');
    project.upgrade();
    for (const name of [job, 'other']) {
      const refused = await project.cli(['run', name, '--no-worktree']);
      expectExit(refused, 2);
      expect(refused.stderr).toContain(String(running.pid));
    }
    expect([project.calls.length, isRunning(project.mark('held'))]).toEqual([1, true]);
    expect(project.read(job, 'job.toml')).toBe(jobFile);
  });

  test('a live run is seen and stopped', async () => {
    const project = await planJob(release, works, { kind: 'loop', heldAt: 1 });
    const running = project.run();
    await until(() => project.hasMark('held'));
    expect(await project.upgrade().json('status')).toMatchObject({ status: 'running', pid: running.pid });
    await project.exits(0, 'stop', '--now');
    expectExit(await running, 1);
  });

  test("a killed run's agent and its child are ended before the next turn, and a torn line is skipped", async () => {
    const project = await planJob(release, async (agent) => {
      agent.mark('agent', process.pid);
      await agent.stubbornChild('child');
      await agent.sleep(60_000);
    });
    await project.killedAt(['child'], 'run');
    const orphans = ['agent', 'child'].map(project.mark);
    expect(orphans.filter(isRunning)).toEqual(orphans);
    fs.appendFileSync(join(project.job, 'logs/events.jsonl'), '{"type":"text","te');
    void project.agent(works, { kind: 'loop', heldAt: 2 }).upgrade().run();
    await until(() => project.hasMark('held'));
    expect(orphans.filter(isRunning)).toEqual([]);
  });

  test('run.sh works when the package that it names has been upgraded', async () => {
    const project = await planJob(release);
    const script = join(project.job, 'run.sh');
    expect(project.read(script)).toContain(release.bin);
    project.edit(script, release.dir, CURRENT.dir);
    expectExit(await project.exec('bash', [script, ...ONE_TURN]), 1);
    expectEnded(await project.exec('bash', [script, '--max-cost', '9']));
    expect(project.subjects()).toEqual(ALL);
  });

  test('messages, answered or queued, and a kept session reach later turns', async () => {
    const project = await planJob(release);
    project.agent((agent) => (agent.call === 3 ? agent.sleep(60_000) : agent.checklist && agent.work()));
    await project.exits(0, 'say', 'use tabs');
    const running = project.run('--keep-context');
    await until(() => project.calls.length === 3);
    await project.exits(0, 'say', 'mind the gap');
    running.kill('SIGKILL');
    await running;
    expectEnded(await project.upgrade().run('--keep-context'));
    expect(project.calls.slice(3).flatMap(({ args }) => args)).toContain('session-2');
    expect(project.calls.at(-1).prompt).toMatch(/use tabs.*mind the gap/s);
    expect(project.subjects()).toEqual(ALL);
  });

  test('the same command goes on with a queue, its posted tasks and its token', async () => {
    const project = new UserProject(release).agent((agent) => agent.call === 2 && agent.sleep(60_000));
    const old = await project.openQueue();
    for (const task of ['task-one', 'task-two', 'task-three']) await old.post(task);
    await until(() => project.calls.length === 2);
    await old.stop('SIGKILL');
    const queue = await project.upgrade().openQueue();
    await until(() => project.calls.length >= 4);
    expect((await queue.post('task-four', old.token)).status).toBe(202);
    await until(() => project.calls.length >= 5);
    const tasks = project.calls.map(({ env, prompt }) => /^task-(\w+)$/m.exec(prompt)?.[1] ?? env.RALPHSS_TASK_FILE);
    expect(tasks).toEqual(['one', 'two', 'two', 'three', 'four']);
    expect(await project.json('status', '--all')).toHaveLength(1);
  });

  test("the page's tabs, drafts and defaults are kept", async () => {
    const project = new UserProject(release, { 'other/README.md': '' });
    const old = await project.openPage();
    const form = { agent: 'codex', model: 'm', effort: 'low', loops: true, cap: '7', budget: '3' };
    const defaults = { ...form, keepContext: true, keepTasks: true };
    await old.request('POST', '/api/projects', { text: 'other' });
    await old.request('PUT', '/api/draft', { text: 'half a thought' });
    await old.request('PUT', '/api/defaults', defaults);
    await old.stop();
    const page = await project.upgrade().openPage();
    expect((await (await page.request('GET', '/api/projects')).json()).projects).toMatchObject([
      { path: project.dir, drafts: { prompt: 'half a thought' }, defaults },
      { path: project.path('other') },
    ]);
  });
});
