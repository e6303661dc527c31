import type { PromptResponse, SessionUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk/unstable';
import type { Usage } from '../../job/journal/usage.js';
import { addUsage, NO_USAGE } from '../../job/journal/usage.js';
import type { AgentCall } from '../agent.js';
import { count, object, text, toolInput } from '../json.js';

const LONGEST_TEXT = 2 ** 20;
/** Copilot sends these status messages as if the model had said them. */
const COPILOT_ASIDE = /^Info: (Request failed|Operation cancelled)/;

/** Turns an ACP agent's session updates into ralphss events, and collects the final text and the usage of the turn. */
export class Updates {
  /** What the model has said since its last tool call. */
  private reply = '';
  private messageId: string | undefined;
  private unshown = { type: 'text' as 'text' | 'thinking', text: '' };
  private readonly tools = new Map<string, { isOver: boolean }>();
  /** The kind of each tool call, by id, as the agent first announced it. */
  private readonly kinds = new Map<string, ToolCallUpdate['kind']>();
  /** The cost of the whole session in dollars, earlier turns included. */
  private sessionCost: number | undefined;
  contextTokens: number | undefined;

  constructor(private readonly call: Pick<AgentCall, 'onEvent' | 'session'>) {}

  /** Some agents put no line break between two replies, which would hide the markers of the status block. */
  get finalText(): string {
    return this.reply.replace(/(?<=\S)(?=---RALPH_STATUS---)|(?<=---RALPH_STATUS---)(?=[^\s`])/g, '\n');
  }

  take(update: SessionUpdate): void {
    if (update.sessionUpdate === 'usage_update') this.contextTokens = count(update.used) || undefined;
    if (update.sessionUpdate === 'agent_message_chunk' || update.sessionUpdate === 'agent_thought_chunk') {
      const type = update.sessionUpdate === 'agent_message_chunk' ? 'text' : 'thinking';
      const words = update.content.type === 'text' ? update.content.text : '';
      if (COPILOT_ASIDE.test(words)) {
        this.call.onEvent({ type: 'notice', level: 'info', message: words.slice('Info: '.length) });
        return;
      }
      if (type === 'text' && update.messageId && update.messageId !== this.messageId) {
        if (this.reply) this.reply += '\n';
        this.messageId = update.messageId;
      }
      if (type !== this.unshown.type) this.flush();
      this.unshown = { type, text: this.unshown.text + words };
      if (type === 'text') this.reply = (this.reply + words).slice(-LONGEST_TEXT);
      if (words.endsWith('\n\n') || this.unshown.text.length > 3000) this.flush();
    } else if (update.sessionUpdate === 'tool_call') {
      // Some models give every call the same id.
      if (this.tools.get(update.toolCallId)?.isOver)
        for (const seen of [this.tools, this.kinds]) seen.delete(update.toolCallId);
      this.takeTool(update);
    } else if (update.sessionUpdate === 'tool_call_update') this.takeTool(update);
    else if (update.sessionUpdate === 'usage_update' && update.cost?.currency === 'USD' && update.cost.amount > 0) {
      this.sessionCost = update.cost.amount;
      this.call.onEvent({ type: 'usage', usage: { ...NO_USAGE, cost: this.cost } });
    }
  }

  /** An update of a tool call may leave out the fields that have not changed, such as the kind. */
  kindOf({ toolCallId, kind }: ToolCallUpdate): ToolCallUpdate['kind'] {
    return kind ?? this.kinds.get(toolCallId);
  }

  takeTool(tool: ToolCallUpdate): void {
    const { toolCallId: id, status, title, rawInput, content, rawOutput } = tool;
    const kind = this.kindOf(tool);
    // Text that follows the announcement of a tool call counts as the answer, even if the call's result comes later.
    if (!this.kinds.has(id)) this.reply = '';
    this.kinds.set(id, kind);
    const hasInput = Object.keys(object(rawInput)).length > 0;
    // Some agents announce a tool call before they know its input. The event waits for the input.
    if (!this.tools.has(id) && (hasInput || status !== 'pending')) {
      this.flush();
      this.tools.set(id, { isOver: false });
      this.call.onEvent({
        type: 'tool-call',
        id,
        tool: kind ?? 'tool',
        input: hasInput ? toolInput(rawInput) : (title ?? ''),
      });
    }
    const known = this.tools.get(id);
    if (!known || known.isOver || (status !== 'completed' && status !== 'failed')) return;
    known.isOver = true;
    const said = (content ?? [])
      .map((part) => (part.type === 'content' && part.content.type === 'text' ? part.content.text : ''))
      .join('\n');
    this.call.onEvent({ type: 'tool-result', id, ok: status === 'completed', output: said.trim() || text(rawOutput) });
  }

  flush(): void {
    if (this.unshown.text) this.call.onEvent({ ...this.unshown });
    this.unshown.text = '';
  }

  private get cost(): number | undefined {
    if (!this.sessionCost) return undefined;
    const since = this.sessionCost - (this.call.session?.used.cost ?? 0);
    // A total below the earlier total means that this agent counts from zero in each new process.
    return since < -1e-9 ? this.sessionCost : Math.max(0, since);
  }

  usageOf(responses: readonly PromptResponse[]): Usage | undefined {
    const { cost } = this;
    // The SDK does not validate answers, so a response may be null.
    const known = responses.flatMap((response) => (response?.usage ? tokensOf(response.usage) : []));
    if (known.length === 0 && cost === undefined) return undefined;
    return { ...known.reduce(addUsage, NO_USAGE), cost };
  }
}

function tokensOf(usage: NonNullable<PromptResponse['usage']>): Usage {
  const [total, inputTokens, outputTokens] = [
    count(usage.totalTokens),
    count(usage.inputTokens),
    count(usage.outputTokens),
  ];
  const [cachedTokens, written] = [count(usage.cachedReadTokens), count(usage.cachedWriteTokens)];
  // Agents disagree on whether `inputTokens` includes the cached tokens. The total shows which way this agent counts.
  const isCacheCountedApart =
    cachedTokens > inputTokens ||
    (total >= inputTokens + outputTokens + cachedTokens + written &&
      total !== inputTokens + outputTokens + count(usage.thoughtTokens));
  const input = isCacheCountedApart ? inputTokens + written : inputTokens - cachedTokens;
  return { inputTokens: input, cachedTokens, outputTokens: Math.max(outputTokens, total - input - cachedTokens) };
}
