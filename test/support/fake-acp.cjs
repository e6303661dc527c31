// An ACP agent that answers each prompt by the script in its first argument.
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const waiting = new Map();
const heard = (key) => new Promise((resolve) => waiting.set(key, resolve));
const update = (sessionUpdate, more) =>
  send({ method: 'session/update', params: { sessionId: 's', update: { sessionUpdate, ...more } } });
const agent = {
  prompts: 0,
  update,
  say: (text) => update('agent_message_chunk', { content: { type: 'text', text } }),
  done: () => agent.say('\n---RALPH_STATUS---\nEXIT_SIGNAL: true\n---END_RALPH_STATUS---\n'),
  cancelled: () => heard('session/cancel'),
  async ask(toolCall) {
    const options = ['allow_once', 'reject_once'].map((kind) => ({ optionId: kind, name: kind, kind }));
    send({ id: 'ask', method: 'session/request_permission', params: { sessionId: 's', toolCall, options } });
    return (await heard('ask')).outcome.optionId;
  },
};
const answers = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } }),
  'session/new': () => ({ sessionId: 's' }),
  'session/load': () => ({}),
  async 'session/prompt'() {
    agent.prompts++;
    return { stopReason: 'end_turn', ...(await require(process.argv[2])(agent)) };
  },
};
// A script may bring answers of its own, as `script.answers`.
Object.assign(answers, require(process.argv[2]).answers);
require('node:readline')
  .createInterface({ input: process.stdin })
  .on('line', async (line) => {
    const { id, method, params, result } = JSON.parse(line);
    if (!answers[method]) return waiting.get(method ?? id)?.(result);
    try {
      send({ id, result: await answers[method](params) });
    } catch (error) {
      send({ id, error });
    }
  });
