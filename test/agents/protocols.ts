// The wire formats of the model APIs, as far as the CLIs need them.
import { resolve } from 'node:path';

const textOf = (content) =>
  typeof content === 'string' ? content : (content ?? []).map((part) => part.text ?? '').join('\n');

export const anthropic = (cwd) => ({
  route: /^\/v1\/messages(\?|$)/,
  read: ({ messages }) => ({
    prompt: messages
      .filter(({ role }) => role === 'user')
      .map(({ content }) => textOf(content))
      .join('\n'),
    step: messages.filter(({ role }) => role === 'assistant').length,
  }),
  error: ({ status, message }) => ({
    type: 'error',
    error: { type: status === 401 ? 'authentication_error' : 'rate_limit_error', message },
  }),
  events({ text, shell, write, read }, id, { model }) {
    const [name, input] =
      (shell && ['Bash', { command: shell }]) ||
      (write && ['Write', { file_path: resolve(cwd, write[0]), content: write[1] }]) ||
      (read && ['Read', { file_path: resolve(cwd, read) }]) ||
      [];
    const usage = { input_tokens: 1000, cache_read_input_tokens: 400, output_tokens: 50 };
    return [
      {
        type: 'message_start',
        message: { id: `msg_${id}`, type: 'message', role: 'assistant', model, content: [], usage },
      },
      {
        type: 'content_block_start',
        index: 0,
        content_block: name ? { type: 'tool_use', id: `toolu_${id}`, name, input: {} } : { type: 'text', text: '' },
      },
      {
        type: 'content_block_delta',
        index: 0,
        delta: name ? { type: 'input_json_delta', partial_json: JSON.stringify(input) } : { type: 'text_delta', text },
      },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: name ? 'tool_use' : 'end_turn' }, usage },
      { type: 'message_stop' },
    ];
  },
});
