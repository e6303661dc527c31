import type { Failure, FailureKind } from '../job/journal/events.js';
import { parseResetTime } from './reset-time.js';

/** First match wins. "Quota exceeded, check your billing" comes with a 429, but it is `credit`: no wait will help. */
const WORDINGS: [FailureKind, RegExp][] = [
  [
    'credit',
    /credit balance|spend cap|disabled by your admin|insufficient[_ ](quota|credits?|funds|balance)|out of credits?|^(quota exceeded|you exceeded your current quota)(?!.*(retry|gemini|google)).*billing|payment required/i,
  ],
  [
    'limit',
    /hit your .{0,30}limit|(usage|rate|hour|weekly|session)[ _-]?limit|limit reached|out of extra usage|temporarily limiting|too many requests|(been|have) exhausted|resource_exhausted|quota (exceeded|will reset)|exceeded your .{0,20}quota|(status|error|http|rejected):? \(?429\b/i,
  ],
  [
    'auth',
    /not logged in|missing environment variable|(please|run) \/?login|401 unauthori[sz]ed|^(error: )?unauthori[sz]ed|failed to authenticate|authentication[ _](failed|error|required)|api[ _-]?key (is )?(not valid|invalid)|(invalid|incorrect|missing)[ _](x-)?api[ _-]?key|token (could not be refreshed|(has )?expired)|(status|error|http):? 40[13]\b/i,
  ],
  [
    'setup',
    /issue with the selected model|model.{0,80}(not[ _]found|does not exist|not supported)|unknown (option|argument|model)|unexpected argument|status 404|requested entity was not found/i,
  ],
  [
    'outage',
    /connection (refused|dropped|failed|error|lost|reset|closed)|cannot connect|could not connect|fetch failed|network (error|is unreachable)|overloaded|(at|no) capacity|high demand|server error|service unavailable|stream disconnected|socket (hang up|connection was closed)|\bE(CONN[A-Z]+|NOTFOUND|TIMEDOUT|AI_AGAIN)\b|(status|error|http):? 5\d\d\b/i,
  ],
];

function kindOfStatus(status: number): FailureKind | undefined {
  return status >= 500
    ? 'outage'
    : ({ 401: 'auth', 402: 'credit', 403: 'auth', 404: 'setup', 429: 'limit' } as const)[status];
}

export interface Clues {
  kind?: FailureKind;
  /** The HTTP status. */
  status?: number;
  resetAt?: number;
}

interface Thrown {
  message?: unknown;
  status?: unknown;
  statusCode?: unknown;
  responseHeaders?: Record<string, string>;
}

/** Classifies an error that an SDK threw, which may carry the status and the headers of the response. */
export function failureOf(error: unknown): Failure {
  const { statusCode, status, responseHeaders, message } = Object(error) as Thrown;
  const seconds = Number(responseHeaders?.['retry-after']);
  const resetAt = seconds >= 0 ? Date.now() + seconds * 1000 : undefined;
  return classify(String(message ?? error), { status: Number(statusCode ?? status) || undefined, resetAt });
}

/** Classifies an error from a CLI. Never pass it text from a model or a tool, which may only mention an error. */
export function classify(message: string, clues: Clues = {}): Failure {
  const worded = WORDINGS.find(([, pattern]) => pattern.test(message))?.[0];
  // A login service that is down is no reason to log in again.
  const isDown =
    (clues.status ?? 0) >= 500 ||
    /\b(status|error|http|code):? 5\d\d\b|(service|temporarily) unavailable/i.test(message);
  const likeliest = worded === 'credit' ? worded : (clues.kind ?? kindOfStatus(clues.status ?? 0) ?? worded ?? 'error');
  const kind = likeliest === 'auth' && isDown ? 'outage' : likeliest;
  if (kind !== 'limit') return { kind, message };
  return { kind, message, resetAt: clues.resetAt ?? parseResetTime(message, Date.now()) };
}
