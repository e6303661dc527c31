import type { Environment } from '../engine/turn/environment.js';
import type { Job } from '../job/job.js';
import type { JobEvent } from '../job/journal/events.js';
import type { Reporter } from '../job/journal/recorder.js';
import type { JobState } from '../job/journal/state.js';
import { overviewOf } from '../job/overview.js';
import { describeQuestion } from '../job/questions.js';
import type { Settings } from '../job/settings/setting-table.js';
import type { Screen } from '../screen/screen.js';
import { errorMessage } from '../system/errors.js';
import { clip, formatTime } from '../system/text.js';
import { deliver } from './notify-delivery.js';

/** Discord takes 2,000 characters. */
const LONGEST_TEXT = 1900;
export interface NotifyContext extends Pick<Environment, 'environment'> {
  job: Job;
  state: JobState;
  settings: Pick<Settings, 'notify' | 'approvePhases'>;
  recorder: Pick<Reporter, 'notice'>;
  workspace: { screen: Screen };
}

/** `--notify`: tells commands and URLs when a run finishes, stops, starts to wait or has a question. */
export class Notifier {
  private hasToldOfWait = false;
  private pending: Promise<unknown> = Promise.resolve();

  /** With `isFollowed`, another job comes next, so this job's success is left for the last job to announce. */
  constructor(
    private readonly run: NotifyContext,
    private readonly isFollowed = false,
  ) {}

  hear(event: JobEvent): void {
    if (event.type === 'run-end' && event.reason === 'done' && this.isFollowed) return;
    if (event.type === 'run-end')
      this.send(['done', 'part'].includes(event.reason) ? 'finished' : 'stopped', event.message);
    else if (event.type === 'question') this.send('question', `Question ${event.number}. ${describeQuestion(event)}`);
    else if (event.type === 'order' && event.order === 'pause' && this.run.settings.approvePhases)
      this.send('waiting', 'Paused, so that you can look at the last phase. Continue with `ralphss resume`.');
    else if (event.type === 'turn-end' && !event.failure) this.hasToldOfWait = false;
    else if (event.type === 'wait' && ['limit', 'outage'].includes(event.cause) && !this.hasToldOfWait) {
      // One outage causes many waits, and should wake the user only once.
      this.hasToldOfWait = true;
      this.send('waiting', `Waiting until ${formatTime(event.until)}: ${event.message}`);
    }
  }

  async delivered(): Promise<void> {
    await this.pending;
  }

  private send(event: 'finished' | 'stopped' | 'waiting' | 'question', message: string): void {
    const { run } = this;
    if (run.settings.notify.length === 0) return;
    const overview = overviewOf(run.job, run.state);
    const { reason, exitCode } = overview.ending ?? {};
    const facts = structuredClone({ text: `${run.job.name}: ${message}`, reason, exitCode, ...overview });
    const screened = async (): Promise<{ text: string }> => {
      const { text: whole, ...rest } = await run.workspace.screen.blankOutStrings(facts);
      const text = clip(whole, LONGEST_TEXT);
      // Slack shows `text` and Discord `content`, where an agent's words must not call @everyone.
      return Object.assign({ event, text, content: text, allowed_mentions: { parse: [] } }, rest);
    };
    const attempt = (target: string): Promise<void> =>
      screened()
        .then((body) => deliver(run, target, body))
        .catch((error) => run.recorder.notice('warning', `A notification failed: ${errorMessage(error)}`));
    this.pending = this.pending.then(() => Promise.all(run.settings.notify.map(attempt)));
  }
}
