import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { processTable } from '../../dist/system/process/process-table.js';
import { expectExit, ready, until } from '../support/project.ts';

const KILLS = Number(process.env.SOAK_KILLS ?? 20);
const FILES = [1, 2, 3].map((phase) => [1, 2, 3].map((task) => `${phase}-${task}.txt`));
const PLAN = FILES.map(
  (files, index) =>
    `## Phase ${index + 1}: P\nDepends on: none\n${files.map((file) => `- [ ] Create ${file}\nVerify: \`test -s ${file}\`\n`).join('')}`,
).join('\n');

/** Writes in two steps, leaves a daemon behind, and leaves every other commit to the runner. */
async function worker(agent) {
  const [task] = agent.openTasks();
  if (!task) throw new Error(`Called with no open task:\n${agent.prompt.slice(0, 700)}`);
  const file = task.split(' ').at(-1);
  agent.daemon();
  agent.write(file, 'half');
  await agent.sleep(30);
  agent.write(file, `${file}\n`);
  agent.tick();
  await agent.sleep(20);
  if (agent.call % 2) agent.commit(task, file);
  agent.status(agent.openTasks().length === 0);
}

/** Git runs this for each file that it writes. In the user's checkout that is a landing, which it marks and draws out. */
function slowLandings(project) {
  project.program('smudge', `[ "$(pwd -P)" != '${project.dir}' ] || { touch ../landing; sleep 0.1; }; cat`);
  project.git('config', 'filter.slow.smudge', 'smudge');
  project.git('config', 'filter.slow.clean', 'cat');
}

test.for(['1', '3'])(
  `with --parallel %s, a job whose runner is killed at ${KILLS} random moments resumes to the same files`,
  async (parallel) => {
    const delays = fc.sample(fc.noBias(fc.integer({ min: 0, max: 600 })), KILLS * 4);
    let [kills, killsInLandings] = [0, 0];
    while (kills < KILLS) {
      const project = await ready(worker, {
        plan: PLAN,
        settings: { parallel },
        files: { '.gitattributes': '*.txt filter=slow\n' },
      });
      slowLandings(project);
      const mine = [];
      for (let isOver = false; !isOver && kills < KILLS; ) {
        const starts = project.eventsOf('run-start').length;
        fs.removeSync(project.path('../landing'));
        const running = project.run();
        const delay = delays.pop();
        // Most kills are timed from the start of the work, so that they do not all land in Node's start-up.
        if (delay % 8) await until(() => project.eventsOf('run-start').length > starts || running.exitCode !== null);
        const aimsAtLanding = delay % 4 === 1;
        if (aimsAtLanding) await until(() => project.hasMark('landing') || running.exitCode !== null);
        await Promise.race([sleep(aimsAtLanding ? delay / 4 : delay), running]);
        running.kill('SIGKILL');
        isOver = !(await running).isTerminated;
        if (!isOver) kills++;
        if (!isOver && aimsAtLanding) killsInLandings++;
        // The user commits, so that there are rebases to be killed too. Git may still be busy with the landing.
        if (delay % 5 === 0) {
          const subject = `Mine ${kills}`;
          const commit = await project.exec('git', ['commit', '--allow-empty', '--only', '-m', subject]);
          if (commit.exitCode === 0) mine.push(subject);
        }
      }
      expectExit(await project.run(), 0);
      expect(project.git('worktree', 'list').split('\n')).toHaveLength(1);
      expect(project.subjects().sort()).toEqual([...FILES.flat().map((file) => `Create ${file}`), ...mine].sort());
      for (const file of FILES.flat()) expect(project.git('show', `HEAD:${file}`)).toBe(file);
      expect(project.git('status', '--porcelain')).toBe('');
      expect((await project.json('status')).verified).toBe(true);
      const everyone = processTable.list().map(({ pid }) => pid);
      expect(processTable.marked(everyone, `FAKE_AGENT_DIR=${project.base}`)).toEqual([]);
    }
    expect(killsInLandings).toBeGreaterThan(0);
  },
);
