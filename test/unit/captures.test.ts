import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { CLI_SPECS } from '../../dist/agents/registry.js';

/** Feeds a capture to its adapter, in chunks that cut lines and characters in two. */
function replay(name, exitCode) {
  const read = (extension) => {
    const path = join(import.meta.dirname, '../captures', `${name}.${extension}`);
    return fs.existsSync(path) ? fs.readFileSync(path) : Buffer.alloc(0);
  };
  const events = [];
  const reader = CLI_SPECS.find((spec) => name.startsWith(spec.name)).reader((event) => events.push(event), {
    settings: {},
  });
  const stream = read('jsonl');
  for (let at = 0; at < stream.length; at += 37) reader.push(stream.subarray(at, at + 37));
  return { events, ...reader.result({ exitCode, stderr: read('stderr').toString().trim() }) };
}

test('Claude Code: a turn with tools gives events, the final message and the cost', () => {
  const { events, text, usage, failure, sessionId } = replay('claude/edit-commit', 0);
  expect(events.filter(({ type }) => type === 'tool-call').map(({ tool }) => tool)).toEqual(['Read', 'Write', 'Bash']);
  expect(events).toContainEqual({ type: 'thinking', text: 'Read the plan first.' });
  expect({ text, failure }).toEqual({ text: 'Done.\nEXIT_SIGNAL: false', failure: undefined });
  expect(usage).toEqual({ inputTokens: 1200, cachedTokens: 1200, outputTokens: 200, cost: 0.00984 });
  expect(sessionId).toMatch(/^[0-9a-f-]{36}$/);
});

test("Claude Code: two results are paid once, and a subagent's or a summary's signal is not the agent's", () => {
  expect(replay('claude/subagent', 0)).toMatchObject({ text: 'Main second.', usage: { cost: 0.00984 } });
  expect(replay('claude/compaction', 0).text).not.toContain('EXIT_SIGNAL');
});

test.for([
  ['claude/rate-limit-allowed', 0, undefined],
  ['claude/401', 1, 'auth'],
  ['claude/not-logged-in', 1, 'auth'],
  ['claude/credit-low', 1, 'credit'],
  ['claude/429-five-hour-limit', 1, 'limit', 1798195874000],
  ['claude/429-oauth-plain', 1, 'limit'],
  ['claude/529', 1, 'outage'],
  ['claude/connection-refused', 1, 'outage'],
  ['claude/unknown-model', 1, 'setup'],
  ['claude/prompt-too-long', 1, 'error'],
  ['claude/max-turns', 1, 'error'],
  ['claude/sigint', 0, 'error'],
  ['claude/skill-inject-denied', 0, 'error'],
])('%s (exit %i) is %s', ([name, exitCode, kind, resetAt]) => {
  const { failure } = replay(name, exitCode);
  expect(failure?.kind, failure?.message).toBe(kind);
  if (resetAt) expect(failure.resetAt).toEqual(resetAt);
});
