// `--notify`: tells commands and URLs when a run finishes, stops, starts to wait or has a question.

import { unescape as percentDecoded } from 'node:querystring';
import type { JobEvent } from '../job/journal/events.js';
import { overviewOf } from '../job/overview.js';
import { describeQuestion } from '../job/questions.js';
import { errorMessage } from '../system/errors.js';
import { capture } from '../system/process/process.js';
import { clip, formatTime, lastLines } from '../system/text.js';
import type { Run } from './run.js';

/** Discord takes 2,000 characters. */
const LONGEST_TEXT = 1900;
/** ntfy refuses to fill a template from a larger body than this. */
const LONGEST_TEMPLATED_BYTES = 32_000;
const TIMEOUT_MS = 10_000;

export class Notifier {
  private hasToldOfWait = false;
  /** Resolves once every notification so far has been sent. */
  delivered: Promise<unknown> = Promise.resolve();

  /** With `isFollowed`, another job comes next, so this job's success is left for the last job to announce. */
  constructor(
    private readonly run: Run,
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
    this.delivered = this.delivered.then(() => Promise.all(run.settings.notify.map(attempt)));
  }
}

function requestFor({ hostname }: URL, facts: { text: string }): { headers: Record<string, string>; body: string } {
  // ntfy shows the body as it is, so it gets plain text and not JSON.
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
  // fetch refuses a URL with a login, and its error would show the password.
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

async function deliver(run: Run, target: string, facts: { text: string }): Promise<void> {
  if (/^https?:\/\//i.test(target)) return post(new URL(target), facts);
  const input = `${JSON.stringify(facts)}\n`;
  const options = { cwd: run.job.root, env: run.environment({}), input, timeoutMs: TIMEOUT_MS };
  const { exitCode, stderr } = await capture({ command: 'bash', args: ['-c', target], ...options });
  if (exitCode !== 0) throw new Error(lastLines(stderr, 2) || `exit code ${exitCode ?? 'none'}`);
}
