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
    hostEnv: {},
    scratchDir: join(import.meta.dirname, '../captures', name),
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
  ['codex/recovered', 0, undefined],
  ['codex/http-401', 1, 'auth'],
  ['codex/missing-env-key', 1, 'auth'],
  ['codex/http-429', 1, 'limit'],
  ['codex/usage-limit-days', 1, 'limit'],
  ['codex/quota', 1, 'credit'],
  ['codex/overloaded', 1, 'outage'],
  ['codex/http-500', 1, 'outage'],
  ['codex/conn-refused-bounded', 1, 'outage'],
  ['codex/context-too-long', 1, 'error'],
  ['codex/unknown-model', 1, 'setup'],
  ['codex/full-auto', 2, 'setup'],
  ['gemini/recovered', 0, undefined],
  ['gemini/empty-response', 0, 'error'],
  ['gemini/loop-detected', 0, 'error'],
  ['gemini/context-overflow-local', 0, 'error'],
  ['gemini/http-401', 145, 'auth'],
  ['gemini/bad-key', 144, 'auth'],
  ['gemini/not-logged-in', 41, 'auth'],
  ['gemini/quota-daily', 173, 'limit'],
  ['gemini/quota-reset', 173, 'limit'],
  ['gemini/http-500', 244, 'outage'],
  ['gemini/conn-refused', 1, 'outage'],
  ['gemini/context-too-long', 144, 'error'],
  ['gemini/unknown-model', 1, 'setup'],
  ['opencode/error-context-once', 1, undefined],
  ['opencode/finish-length', 0, 'error'],
  ['opencode/outside-rejected', 0, 'error'],
  ['opencode/error-401', 1, 'auth'],
  ['opencode/error-429', 1, 'limit'],
  ['opencode/error-quota', 1, 'credit'],
  ['opencode/error-500', 1, 'outage'],
  ['opencode/error-refused', 1, 'outage'],
  ['opencode/error-404-model', 1, 'setup'],
  ['copilot/error-500-once', 0, undefined],
  ['copilot/sigterm-native', 0, 'error'],
  ['copilot/error-401', 1, 'auth'],
  ['copilot/error-429-retry-after', 1, 'limit'],
  ['copilot/error-refused', 1, 'outage'],
  ['copilot/error-404-model', 1, 'setup'],
  ['copilot/error-context', 1, 'error'],
])('%s (exit %i) is %s', ([name, exitCode, kind, resetAt]) => {
  const { failure } = replay(name, exitCode);
  expect(failure?.kind, failure?.message).toBe(kind);
  if (resetAt) expect(failure.resetAt).toEqual(resetAt);
});

test.for([
  ['codex', 'Done.\nEXIT_SIGNAL: true', [1800, 1200, 150]],
  ['gemini', 'Done.\nEXIT_SIGNAL: true', [1800, 1200, 210]],
  ['opencode', 'Done.', [3200, 800, 200]],
  ['copilot', expect.stringMatching(/^Done/), [3200, 800, 200]],
])('%s gives the same events, the final message, its tokens and a session', ([agent, expected, tokens]) => {
  const { events, text, usage, sessionId, failure } = replay(`${agent}/edit-commit`, 0);
  expect({ text, failure }).toEqual({ text: expected, failure: undefined });
  expect([usage.inputTokens, usage.cachedTokens, usage.outputTokens]).toEqual(tokens);
  expect(events.map(({ type }) => type)).toEqual(expect.arrayContaining(['text', 'tool-call', 'tool-result', 'usage']));
  expect(sessionId).toMatch(/\w{8}/);
});
