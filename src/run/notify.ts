import { unescape as percentDecoded } from 'node:querystring';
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
import { capture } from '../system/process/process.js';
import { clip, formatTime, lastLines } from '../system/text.js';

const TIMEOUT_MS = 10_000;
/** Discord takes 2,000 characters. */
const LONGEST_TEXT = 1900;
/** Past this, ntfy refuses a body that it is to fill a template from. */
const LONGEST_TEMPLATED_BYTES = 32_000;

export interface NotifyContext extends Pick<Environment, 'environment'> {
  job: Job;
  state: JobState;
  settings: Pick<Settings, 'notify' | 'approvePhases'>;
  recorder: Pick<Reporter, 'notice'>;
  workspace: { screen: Screen };
}

/** `--notify`: tells commands and URLs when a run finishes, stops, starts to wait or has a question. */
export class Notifier {
  private run: NotifyContext | undefined;
  private hasToldOfWait = false;
  private pending: Promise<unknown> = Promise.resolve();

  /** With `isFollowed`, another job comes after this one, and sends the ending if this one finishes. */
  constructor(private readonly isFollowed = false) {}

  attach(run: NotifyContext): void {
    this.run = run;
  }

  hear(event: JobEvent): void {
    if (event.type === 'run-end' && event.reason === 'done' && this.isFollowed) return;
    if (event.type === 'run-end')
      this.send(['done', 'part'].includes(event.reason) ? 'finished' : 'stopped', event.message);
    else if (event.type === 'question') this.send('question', `Question ${event.number}. ${describeQuestion(event)}`);
    else if (event.type === 'order' && event.order === 'pause' && this.run?.settings.approvePhases)
      this.send('waiting', 'Paused for a look. `ralphss resume` goes on.');
    else if (event.type === 'turn-end' && !event.failure) this.hasToldOfWait = false;
    else if (event.type === 'wait' && ['limit', 'outage'].includes(event.cause) && !this.hasToldOfWait) {
      // One outage is many waits, and should be one buzz in the night.
      this.hasToldOfWait = true;
      this.send('waiting', `Waiting until ${formatTime(event.until)}: ${event.message}`);
    }
  }

  async delivered(): Promise<void> {
    await this.pending;
  }

  private send(event: 'finished' | 'stopped' | 'waiting' | 'question', message: string): void {
    const { run } = this;
    if (!run || run.settings.notify.length === 0) return;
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

function requestFor({ hostname }: URL, facts: { text: string }): { headers: Record<string, string>; body: string } {
  // ntfy shows a body as it is.
  if (/(^|\.)ntfy\./.test(hostname)) return { headers: { title: 'ralphss' }, body: facts.text };
  const text = hostname.endsWith('.slack.com')
    ? facts.text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')
    : facts.text;
  const body = JSON.stringify({ ...facts, text });
  const template = Buffer.byteLength(body) < LONGEST_TEMPLATED_BYTES && {
    'x-template': 'yes',
    'x-message': '{{.text}}',
  };
  return { headers: { 'content-type': 'application/json', ...template }, body };
}

async function post(url: URL, facts: { text: string }): Promise<void> {
  const { headers, body } = requestFor(url, facts);
  // fetch refuses a login in the URL, in words that show the password.
  if (url.username || url.password)
    headers.authorization = `Basic ${Buffer.from(percentDecoded(`${url.username}:${url.password}`)).toString('base64')}`;
  [url.username, url.password] = ['', ''];
  const response = await fetch(url, { method: 'POST', headers, body, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(
    (error: Error) => {
      throw error.cause instanceof Error && error.cause.message ? error.cause : error;
    },
  );
  await response.body?.cancel();
  if (response.redirected && url.protocol !== new URL(response.url).protocol)
    throw new Error('the address redirects, which may lose the message; give it with https');
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
}

async function deliver(run: NotifyContext, target: string, facts: { text: string }): Promise<void> {
  if (/^https?:\/\//i.test(target)) return post(new URL(target), facts);
  const options = {
    cwd: run.job.root,
    env: run.environment({}),
    input: `${JSON.stringify(facts)}\n`,
    timeoutMs: TIMEOUT_MS,
  };
  const { exitCode, stderr } = await capture({ command: 'bash', args: ['-c', target], ...options });
  if (exitCode !== 0) throw new Error(lastLines(stderr, 2) || `exit code ${exitCode ?? 'none'}`);
}
