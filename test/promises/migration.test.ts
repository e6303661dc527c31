// Migration changes one number in job.toml, only under the lock, and nothing mistakes that for an edit.
import { join } from 'node:path';
import fs from 'fs-extra';
import { globSync } from 'tinyglobby';
import { describe, expect, test } from 'vitest';
import { expectExit, planOf } from '../support/project.ts';
import { RELEASES } from './releases.ts';
import { ALL, expectEnded, ONE_TURN, planJob, works } from './support.ts';

const jobFileOf = (project) => join(project.job, 'job.toml');
const upgraded = (text) => text.replace('format = 1', 'format = 3');

describe.for(RELEASES)('a job of $name', (release) => {
  async function killedInSecondTurn(...flags) {
    const project = await planJob(release, works, { kind: 'loop', heldAt: 2 }, { '.gitignore': '*.jsonl\n' });
    project.edit(jobFileOf(project), /^format = 1/, '# Mine, é.\r\n$& # Mine too.');
    await project.killedAt(['held'], 'run', ...flags);
    return project.upgrade();
  }

  test('is read with no write, and then migrated with its comments and no false alarm', async () => {
    const project = await killedInSecondTurn('--log', 'turns.jsonl');
    const before = project.read(jobFileOf(project));
    const stamps = () =>
      globSync(['**/.ralphss/**', '**/ralphss/**'], { cwd: project.base, dot: true, onlyFiles: false, absolute: true })
        // The killed run's `git fast-import` may still be finishing its pack.
        .filter((path) => !path.includes('/store/'))
        .sort()
        .map((path) => [path, fs.statSync(path).mtimeMs]);
    const untouched = stamps();
    for (const command of ['status', 'report', 'logs', 'config']) await project.exits(0, command, project.job);
    expect(stamps()).toEqual(untouched);

    expectEnded(await project.run('--log', 'turns.jsonl'));
    expect(project.read(jobFileOf(project))).toBe(upgraded(before));
    expect(await project.json('status')).toMatchObject({ editsPutBack: [], warnings: [] });
    expect((await project.make('plan.md', '--update')).changes ?? []).toEqual([]);
    expect(project.read(jobFileOf(project))).toContain('format = 3 # Mine too.');
  });

  test('ends whole when its migration was cut off before the last step', async () => {
    const project = await killedInSecondTurn();
    const before = project.read(jobFileOf(project));
    // A run that is refused has migrated the job and settled nothing. Taking the number back undoes the last step.
    expectExit(await project.run('--phase', 'no-such-phase'), 2);
    expect(project.read(jobFileOf(project))).toBe(upgraded(before));
    project.write(jobFileOf(project), before);
    expectEnded(await project.run());
    expect(await project.json('status')).toMatchObject({ editsPutBack: [], spend: { cost: 0.75 } });
    expect(project.subjects()).toEqual(ALL);
  });

  test.for([
    ['was killed', true],
    ['ended', false],
  ])('whose turn edited job.toml and %s has the edit put back, for --accept-edits', async ([, isKilled]) => {
    const edits = async (agent, isHeld) => {
      if (agent.call > 1) return agent.work();
      agent.edit(`${agent.jobDir}/job.toml`, '\n', '\nmax-stalls = 7\n');
      agent.mark('held', process.pid);
      if (isHeld) await agent.sleep(60_000);
    };
    const project = await planJob(release, edits, isKilled, { 'plan.md': planOf(['a.txt', 'b.txt', 'c.txt']) });
    await (isKilled ? project.killedAt(['held'], 'run') : project.exits(1, 'run', ...ONE_TURN));
    await project.upgrade().exits(1, 'run', '--max-cost', '0.5');
    expect(project.read(jobFileOf(project))).not.toContain('max-stalls = 7');
    expectEnded(await project.run('--accept-edits', '--max-cost', '9'));
    expect(project.read(jobFileOf(project))).toContain('max-stalls = 7');
  });
});
