// The wire formats of the model APIs, as far as the CLIs need them.
import { resolve } from 'node:path';

const textOf = (content) =>
  typeof content === 'string' ? content : (content ?? []).map((part) => part.text ?? '').join('\n');

/** A resumed session holds its earlier turns too. The present turn begins after the last reply that called no tool. */
function turnIn(messages, { lead = '', isReply, isCall }) {
  const turn = messages.slice(messages.findLastIndex((message) => isReply(message) && !isCall(message)) + 1);
  const said = (some) =>
    lead + some.flatMap(({ role, content, parts }) => (role === 'user' ? textOf(content ?? parts) : [])).join('\n');
  return { prompt: said(turn), session: said(messages), step: turn.filter(isReply).length };
}

const USUAL = {
  anthropic: { input_tokens: 1000, cache_read_input_tokens: 400, output_tokens: 50 },
  responses: {
    input_tokens: 1400,
    input_tokens_details: { cached_tokens: 400 },
    output_tokens: 50,
    total_tokens: 1450,
  },
};

export const anthropic = (cwd) => ({
  route: /^\/v1\/messages(\?|$)/,
  read: ({ system, messages }) =>
    turnIn(messages, {
      // Claude Code may be given the start of our prompt as the end of its own.
      lead: /^LOOP · .*/ms.exec(textOf(system))?.[0].concat('\n'),
      isReply: ({ role }) => role === 'assistant',
      isCall: ({ content, tool_calls }) => tool_calls?.length > 0 || content?.some?.(({ type }) => type === 'tool_use'),
    }),
  error: ({ status, message }) => ({
    type: 'error',
    error: { type: status === 401 ? 'authentication_error' : 'rate_limit_error', message },
  }),
  events({ text, shell, write, read, tool, usage = USUAL.anthropic }, id, { model }) {
    const [name, input] =
      tool ||
      (shell && ['Bash', { command: shell }]) ||
      (write && ['Write', { file_path: resolve(cwd(), write[0]), content: write[1] }]) ||
      (read && ['Read', { file_path: resolve(cwd(), read) }]) ||
      [];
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

export const responses = () => ({
  route: /\/responses$/,
  read: ({ input }) =>
    turnIn(input, {
      isReply: ({ type, role }) => /_call$/.test(type) || role === 'assistant',
      isCall: ({ role }) => !role,
    }),
  error: ({ status, message }) => ({
    error: { message, type: status === 429 ? 'usage_limit_reached' : 'invalid_request_error' },
  }),
  events({ text, shell, write, read, usage = USUAL.responses }, id) {
    const cmd = shell ?? (read && `cat '${read}'`);
    const patch =
      write && `*** Begin Patch\n*** Add File: ${write[0]}\n${write[1].replace(/^(?=.*\n)/gm, '+')}*** End Patch`;
    const item = (cmd && {
      type: 'function_call',
      call_id: `call_${id}`,
      name: 'exec_command',
      arguments: JSON.stringify({ cmd, login: false }),
    }) ||
      (patch && { type: 'custom_tool_call', call_id: `call_${id}`, name: 'apply_patch', input: patch }) || {
        type: 'message',
        role: 'assistant',
        id: `msg_${id}`,
        content: [{ type: 'output_text', text }],
      };
    return [
      { type: 'response.created', response: { id } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id, usage } },
    ];
  },
});

export const google = () => ({
  route: /:streamGenerateContent/,
  read: ({ contents }) =>
    turnIn(contents, {
      isReply: ({ role }) => role === 'model',
      isCall: ({ parts }) => parts.some((part) => part.functionCall),
    }),
  error: ({ status, message }) => ({
    error: { code: status, message, status: status === 429 ? 'RESOURCE_EXHAUSTED' : 'UNAUTHENTICATED' },
  }),
  events({ text, shell, write, read }) {
    const functionCall =
      (shell && { name: 'run_shell_command', args: { command: shell } }) ||
      (write && { name: 'write_file', args: { file_path: write[0], content: write[1] } }) ||
      (read && { name: 'read_file', args: { file_path: read } });
    const usageMetadata = {
      promptTokenCount: 1400,
      cachedContentTokenCount: 400,
      candidatesTokenCount: 50,
      totalTokenCount: 1450,
    };
    return [
      {
        candidates: [
          { content: { role: 'model', parts: [functionCall ? { functionCall } : { text }] }, finishReason: 'STOP' },
        ],
        usageMetadata,
      },
    ];
  },
});

/** `toolCall` gives the name and the arguments of the CLI's own tool for a reply. */
export const chatCompletions = (toolCall) => (cwd) => ({
  route: /\/chat\/completions$/,
  read: anthropic(cwd).read,
  error: ({ message }) => ({ error: { message } }),
  events(reply, id, { model }) {
    const [name, input] = toolCall(reply, (path) => resolve(cwd(), path)) || [];
    const call = { index: 0, id: `call_${id}`, type: 'function', function: { name, arguments: JSON.stringify(input) } };
    const chunk = (more) => ({ id, object: 'chat.completion.chunk', created: 1, model, ...more });
    return [
      chunk({
        choices: [
          { index: 0, delta: { role: 'assistant', ...(name ? { tool_calls: [call] } : { content: reply.text }) } },
        ],
      }),
      chunk({ choices: [{ index: 0, delta: {}, finish_reason: name ? 'tool_calls' : 'stop' }] }),
      chunk({
        choices: [],
        usage: {
          prompt_tokens: 1400,
          completion_tokens: 50,
          total_tokens: 1450,
          prompt_tokens_details: { cached_tokens: 400 },
        },
      }),
      '[DONE]',
    ];
  },
});
