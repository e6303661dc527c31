import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { parseResetTime } from '../../dist/agents/reset-time.js';
import { backOff, decide, FRESH_TALLY, tallied } from '../../dist/engine/loop/decide.js';
import { sameOutput } from '../../dist/engine/loop/same-output.js';
import { parseAgentStatus } from '../../dist/engine/turn/agent-status.js';
import { systemClock } from '../../dist/system/clock.js';

const POLICY = { maxStalls: 3, maxFailures: 5, onFailure: 'retry' };
const turn = (more) => ({ claim: {}, ticked: [], commits: [], changed: 0, ...more });

test.for([
  ['open tasks', {}, 'turn'],
  ['an exit signal over open tasks', { last: turn({ claim: { exit: true } }) }, 'turn'],
  ['a finished checklist', { workLeft: false }, 'prove'],
  ['a green gate', { workLeft: false, proof: 'green' }, 'done'],
  ['a green gate on the last iteration', { workLeft: false, proof: 'green', tally: { iterations: 30 } }, 'done'],
  ['a red gate', { workLeft: false, proof: 'red' }, 'turn'],
  [
    'more wanted, with progress',
    { workLeft: false, proof: 'green', last: turn({ claim: { exit: false }, changed: 1 }) },
    'turn',
  ],
  ['more wanted, without', { workLeft: false, proof: 'green', last: turn({ claim: { exit: false } }) }, 'done'],
  ['blocked', { workLeft: false, last: turn({ claim: { blocked: true } }) }, 'blocked'],
  ['three stalls', { tally: { stalls: 3 } }, 'stall'],
  ['five failures', { tally: { failures: 5 } }, 'failures'],
  ['five like outputs', { workLeft: false, proof: 'red', tally: { sameOutput: 5 } }, 'gate'],
  ['the cap', { tally: { iterations: 30 } }, 'cap'],
  ['no cap', { cap: 0, tally: { iterations: 999 } }, 'turn'],
])('decide: %s', ([, facts, step]) => {
  expect(
    decide(
      {
        workLeft: true,
        hasChecklist: true,
        proof: 'none',
        cap: 30,
        ...facts,
        tally: { ...FRESH_TALLY, ...facts.tally },
      },
      POLICY,
    ),
  ).toBe(step);
});

test.for([
  ['progress', { changed: 1 }, { iterations: 2, stalls: 0, failures: 0 }],
  ['nothing', {}, { iterations: 2, stalls: 2, failures: 0 }],
  ['a limit', { failure: { kind: 'limit' } }, { iterations: 1, stalls: 1, failures: 1 }],
  ['an error', { failure: { kind: 'error' } }, { iterations: 1, stalls: 1, failures: 2 }],
  [
    'a timeout after a tick',
    { failure: { kind: 'timeout' }, ticked: ['a'] },
    { iterations: 2, stalls: 0, failures: 1 },
  ],
])('tally: %s', ([, facts, expected]) => {
  expect(tallied({ iterations: 1, stalls: 1, failures: 1, sameOutput: 0 }, turn(facts), POLICY)).toMatchObject(
    expected,
  );
});

test('the back-off doubles up to five minutes', () => {
  expect([1, 2, 3, 9, 9999].map((count) => backOff(count, 2000))).toEqual([2000, 4000, 8000, 300_000, 300_000]);
});

test.for([
  [
    '---RALPH_STATUS---\nSTATUS: COMPLETE\nEXIT_SIGNAL: true\nSUMMARY: Did it\n---RALPH_STATUS---',
    { exit: true, summary: 'Did it' },
  ],
  [
    '```\n---LOOP_STATUS---\n**STATUS:** BLOCKED\n**EXIT_SIGNAL:** false\n---END_LOOP_STATUS---\n```',
    { exit: false, blocked: true },
  ],
  ['Done.\nEXIT_SIGNAL: true', { exit: true }],
  ['\u001b[32mEXIT_SIGNAL: true\u001b[0m', { exit: true }],
  ['The file has:\n```\nEXIT_SIGNAL: true\n```', {}],
  ['> EXIT_SIGNAL: true', {}],
  ['> ---RALPH_STATUS---\n> STATUS: BLOCKED\n> ---RALPH_STATUS---', {}],
  ['```\n---RALPH_STATUS---\nEXIT_SIGNAL: true\n---RALPH_STATUS---\n```\nThat is for later.', {}],
  ['When I am done I will print:\n```\n---RALPH_STATUS---\nEXIT_SIGNAL: true\n---RALPH_STATUS---\n```', {}],
  ['I will not say EXIT_SIGNAL: true yet.\nSTATUS: BLOCKED', {}],
  ['---RALPH_STATUS---\nSTATUS: IN_PROGRESS | COMPLETE | BLOCKED\nEXIT_SIGNAL: false | true\n---RALPH_STATUS---', {}],
  [
    '---RALPH_STATUS---\nEXIT_SIGNAL: true\n---RALPH_STATUS---\nNo:\n---RALPH_STATUS---\nEXIT_SIGNAL: false\n---RALPH_STATUS---',
    { exit: false },
  ],
  ['Which one?', { asked: true }],
])('the claim of %j', ([text, claim]) => expect(parseAgentStatus(text)).toEqual(claim));

describe('reset times, at 10:00 UTC on 25 December 2026, in Seoul', () => {
  test.for([
    ["You've hit your 5-hour limit · resets 10:51am (UTC)", '2026-12-25T10:51'],
    ['weekly limit · resets Dec 28, 9:51am (Europe/Berlin)', '2026-12-28T08:51'],
    ['Opus limit · resets Jan 3, 2027, 8am (UTC)', '2027-01-03T08:00'],
    ['resets Apr 16, 11am (Europe/Berlin)', '2027-04-16T09:00'],
    ["You're out of extra usage · resets 1pm (America/Los_Angeles)", '2026-12-25T21:00'],
    ['Your limit will reset at 12am (America/Chicago).', '2026-12-26T06:00'],
    ['resets 9:58am (UTC)', '2026-12-25T09:58'],
    ['resets 7am (UTC)', '2026-12-26T07:00'],
    ['Claude AI usage limit reached|1798200000', '2026-12-25T12:00'],
    ['or try again at 10:51 PM.', '2026-12-25T13:51'],
    ['try again at Dec 28th, 2026 5:51 PM.', '2026-12-28T08:51'],
    ['try again in 5 days 22 hours 11 minutes', '2026-12-31T08:11'],
    ['try again in 2.5s', '2026-12-25T10:00:02.500'],
    ['Your quota will reset after 8h44m7s.', '2026-12-25T18:44:07'],
    ['Suggested retry after 2s.', '2026-12-25T10:00:02'],
    ['try again later.', undefined],
    ['resets 5pm (Mars/Olympus)', undefined],
  ])('%s', ([message, expected]) => {
    vi.stubEnv('TZ', 'Asia/Seoul');
    onTestFinished(vi.unstubAllEnvs);
    expect(parseResetTime(message, Date.parse('2026-12-25T10:00Z'))).toBe(expected && Date.parse(`${expected}Z`));
  });
});

test('a wait follows the wall clock, which jumps while a laptop sleeps', async () => {
  const wakeAt = Date.now() + 5 * 3_600_000;
  const waiting = systemClock.sleepUntil(wakeAt, new AbortController().signal);
  vi.useFakeTimers({ toFake: ['Date'], now: wakeAt });
  onTestFinished(vi.useRealTimers);
  await expect(waiting).resolves.toBeUndefined();
});

test('gate outputs are alike but for times and temp paths', () => {
  const output = (count, n) =>
    `${count} failed in ${n}.5s at 10:0${n}:00\nduration_ms ${n}1.2\n/tmp/run-${n}/log (${n} ms)`;
  expect(sameOutput(output(3, 1), output(3, 2))).toBe(true);
  expect(sameOutput(output(3, 1), output(2, 1))).toBe(false);
});
