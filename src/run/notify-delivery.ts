// Sends one notification to a URL or to a command.
import { unescape as percentDecoded } from 'node:querystring';
import type { Environment } from '../engine/turn/environment.js';
import type { Job } from '../job/job.js';
import { capture } from '../system/process/process.js';
import { lastLines } from '../system/text.js';

const TIMEOUT_MS = 10_000;

/** ntfy refuses to fill a template from a larger body than this. */
const LONGEST_TEMPLATED_BYTES = 32_000;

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

export async function deliver(
  run: Pick<Environment, 'environment'> & { job: Job },
  target: string,
  facts: { text: string },
): Promise<void> {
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
