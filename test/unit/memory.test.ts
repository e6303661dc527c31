import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { JobState } from '../../dist/job/journal/state.js';
import { layered, resolveSettings } from '../../dist/job/settings/settings.js';

const start = (turn) => ({ type: 'turn-start', turn, agent: 'claude', worker: 1, phase: 'p' });
const end = (turn, more = {}) => ({
  ...start(turn),
  type: 'turn-end',
  claim: {},
  ticked: [],
  commits: [],
  putBack: [],
  changed: 1,
  sessionKey: 'claude 1 /dir',
  sessionId: 's',
  ...more,
});
function sessionAfter(...events) {
  const state = new JobState();
  for (const event of events) state.apply(event);
  return state.memory.sessions.get('claude 1 /dir');
}

test('what another worker takes up during a turn counts for that turn’s session too', () => {
  expect(sessionAfter(start(1), { type: 'message-withdrawn' }, end(1)).isBehind).toBe(true);
  expect(sessionAfter(start(1), { type: 'sessions-cleared' }, end(1))).toBeUndefined();
  expect(sessionAfter({ type: 'sessions-cleared' }, start(1), end(1)).isBehind).toBe(false);
});

test('a session is behind the work of a fresh turn that left no session', () => {
  expect(sessionAfter(start(1), end(1), start(2), end(2, { sessionId: undefined })).isBehind).toBe(true);
});

const line = (event, second, run = 'a') => JSON.stringify({ ...event, time: new Date(second * 1000), run });
const usage = (cost) => ({ type: 'usage', usage: { inputTokens: 1, outputTokens: 1, cost }, turn: 1 });

test.for([
  ['a torn line', line(usage(3), 70).slice(0, -9)],
  ['an event of another process', line({ type: 'notice', message: 'Hello' }, 900, 'b')],
])('a killed turn keeps its cost and time before %s', ([, last]) => {
  const dir = mkdtempSync(join(tmpdir(), 'ralphss-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  mkdirSync(join(dir, 'logs'));
  const lines = [line({ type: 'run-start', phases: [] }, 0), line(start(1), 1), line(usage(2), 60), last];
  writeFileSync(join(dir, 'logs/events.jsonl'), `${lines.join('\n')}\n`);
  expect(JobState.read(dir).used).toMatchObject({ cost: 2, elapsedMs: 60_000 });
});

test.for([
  [{ context: 'warm' }, { 'keep-context': true }, 'keep'],
  [{ context: 'keep' }, { 'keep-context': false }, 'fresh'],
  [{ context: 'warm' }, { 'keep-context': false }, 'warm'],
  [{ 'keep-context': true }, { context: 'warm' }, 'warm'],
])('%j under %j is %s', ([weaker, stronger, context]) => {
  expect(resolveSettings({ root: '.', flags: layered(weaker, stronger), onlyFlags: true }).context).toBe(context);
});
