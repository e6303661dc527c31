import { setTimeout as sleep } from 'node:timers/promises';
import { isRunning } from '../../job/control/steer.js';
import { JournalReader } from '../../job/journal/journal.js';
import { JobState } from '../../job/journal/state.js';
import { isDirectory } from '../../system/files.js';
import { jsonView, plainView } from '../../views/plain.js';
import { print } from '../../views/style.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';

const POLL_MS = 150;

const logs: Handler<{ follow?: boolean; json?: boolean }> = async ([wanted], { follow, json }, context) => {
  const { dir, root, name } = await pickJob(wanted, context);
  const view = json ? jsonView : plainView({ root, verbose: context.verbose });
  const state = new JobState();
  const journal = new JournalReader(dir, (event) => {
    state.apply(event);
    view.show(event);
  });
  journal.read();
  if (!state.run && !json) print([`${name} has not run yet.`]);
  const hasMoreToCome = (): boolean => (state.run ? isRunning(state) : isDirectory(dir));
  while (follow && hasMoreToCome() && process.stdout.writable) {
    await sleep(POLL_MS);
    journal.read();
  }
  return undefined;
};

export default logs;
